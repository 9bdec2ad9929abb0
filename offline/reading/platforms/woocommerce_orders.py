"""WooCommerce has no order export of its own. These are the layouts of the usual plug-ins.

Advanced Order Export has a row for each line. WebToffee's and SkyVerge's can have that too, or a
row for each order, whose lines are in numbered columns or packed as `name:Mug|sku:M-7|…`.
"""

from typing import Final

import polars as pl

from maywant.offline.reading.platforms.sheet import Export, Sheet, order_lines

_UNPAID = ["cancelled", "canceled", "refunded", "failed", "trash", "draft", "checkout-draft"]
_UNPAID += ["pending", "pending payment"]
# Our name for each part of a line: its key where it is packed, and its columns otherwise.
_PARTS = {
    "sku": ("sku", "SKU", "item_sku"),
    "variation": ("variation_id", "Variation Id", "item_variation_id"),
    "product": ("product_id", "Product Id", "item_product_id"),
    "name": ("name", "Item Name", "Product Name", "Name"),
    "quantity": ("quantity", "Quantity (- Refund)", "item_quantity", "Quantity"),
    "total": ("total", "Order Line (w/o tax)", "item_total"),
}
_NUMBERED = {
    "sku": "SKU",
    "product": "id",
    "name": "Name",
    "quantity": "Quantity",
    "total": "Total",
}


def _orders(sheet: Sheet) -> pl.DataFrame:
    order = sheet.text("Order Number", "Order ID")

    def of_order(*names: str) -> pl.Expr:
        return sheet.text(*names).drop_nulls().first().over(order)

    lines = sheet.kept(_lines(sheet))
    sheet.frame = sheet.frame.explode(lines.meta.output_name())
    sku, variation, product, name, quantity, total = map(lines.struct.field, _PARTS)
    item = pl.coalesce(sku, variation.replace("0", None), product.replace("0", None), name)
    sheet.frame = sheet.frame.filter(item.is_not_null())
    status = of_order("Order Status", "status").str.to_lowercase().str.strip_prefix("wc-")
    account = of_order("customer_id", "Customer User ID").replace("0", None)
    count = sheet.parsed("quantity", quantity)
    return order_lines(
        sheet,
        order,
        pl.coalesce(of_order("Email (Billing)", "billing_email", "customer_email"), account),
        status.is_in(_UNPAID),
        timestamp=of_order("Order Date", "date"),
        item_id=item,
        title=name,
        price=sheet.number("Item Cost", "item_price"),
        quantity=count,
        value=sheet.parsed("total", total),
    )


def _lines(sheet: Sheet) -> pl.Expr:
    """Each row's list of lines."""
    if numbers := sheet.numbered(r"lineitem(\d+)"):
        return pl.concat_list(_unpacked(sheet.text(f"line_item_{n}")) for n in numbers)
    if sheet.has("line_items"):
        return sheet.text("line_items").str.split(";").list.eval(_unpacked(pl.element()))
    if numbers := sheet.numbered(r"productitem(\d+)name"):
        return pl.concat_list(_in_columns(sheet, n) for n in numbers)
    return pl.concat_list(pl.struct(sheet.text(*it[1:]).alias(ours) for ours, it in _PARTS.items()))


def _unpacked(line: pl.Expr) -> pl.Expr:
    return pl.struct(
        line.str.extract(rf"(?:^|\|){it[0]}:([^|]+)").alias(ours) for ours, it in _PARTS.items()
    )


def _in_columns(sheet: Sheet, number: int) -> pl.Expr:
    parts = (
        sheet.text(f"Product Item {number} {it}").alias(ours) for ours, it in _NUMBERED.items()
    )
    return pl.struct(*parts, variation=sheet.text(f"Variation Item {number} id"))


ORDERS: Final = Export(
    "woocommerce",
    "events",
    [
        "ordernumber orderid",
        "orderstatus status",
        "emailbilling billingemail",
        "sku itemsku itemname lineitem1 lineitems productitem1name",
    ],
    _orders,
)
