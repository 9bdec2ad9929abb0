"""The `product_interactions` table of Snowplow's e-commerce models."""

from typing import Final

import polars as pl

from maywant.offline.reading.platforms.sheet import Export, Sheet

_ACTIONS = {
    "product_view": "click",
    "add_to_cart": "cart",
    "remove_from_cart": "remove",
    "transaction": "purchase",
    "refund": "return",
}


def _interactions(sheet: Sheet) -> pl.DataFrame:
    name = sheet.text("ecommerce_action_type")
    sheet.leave_out(~name.is_in(list(_ACTIONS)), "an action that is not used", name)
    return sheet.select(
        action=name.replace(_ACTIONS),
        user_id=sheet.text("user_id", "ecommerce_user_id"),
        device_id=sheet.text("domain_userid"),
        timestamp=sheet.text("derived_tstamp"),
        item_id=sheet.text("product_id"),
        event_id=sheet.text("event_id"),
        title=sheet.text("product_name"),
        category=sheet.text("product_category"),
        brand=sheet.text("product_brand"),
        price=sheet.number("product_price"),
        quantity=sheet.number("product_quantity"),
    )


INTERACTIONS: Final = Export(
    "snowplow", "events", ["ecommerceactiontype", "derivedtstamp", "productid"], _interactions
)
