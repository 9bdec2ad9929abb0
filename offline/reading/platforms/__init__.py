"""The tables that shop platforms export, told by their columns and translated to ours."""

from collections.abc import Iterable
from typing import Final

from maywant.offline.reading.names import squeeze
from maywant.offline.reading.platforms import magento, prestashop, shopify, snowplow, woocommerce
from maywant.offline.reading.platforms.sheet import Export
from maywant.offline.reading.platforms.woocommerce_orders import ORDERS

EXPORTS: Final = (
    *(shopify.PRODUCTS, shopify.ORDERS, woocommerce.PRODUCTS, ORDERS),
    *(magento.PRODUCTS, prestashop.PRODUCTS, snowplow.INTERACTIONS),
)


def recognised(columns: Iterable[str]) -> Export | None:
    names = set(map(squeeze, columns))
    if "itemid" in names and names & {"action", "title"}:  # our own table, with further columns
        return None
    return next((export for export in EXPORTS if export.fits(names)), None)
