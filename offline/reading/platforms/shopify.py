"""Shopify's exports of products and orders, under their older and their newer column names."""

from typing import Final

import polars as pl

from maywant.offline.reading.platforms.sheet import (
    NOT_ON_SALE,
    Export,
    Sheet,
    one_category,
    order_lines,
    own_sku,
    pairs,
)

_OPTIONS = (1, 2, 3)


def _products(sheet: Sheet) -> pl.DataFrame:
    """A row for each variant or further picture. Only a product's first row describes it."""
    handle = sheet.text("Handle", "URL handle")

    def of_product(*names: str) -> pl.Expr:
        return sheet.kept(sheet.text(*names).drop_nulls().first().over(handle))

    title, picture = of_product("Title"), of_product("Image Src", "Product image URL")
    published = of_product("Published", "Published on online store").str.to_lowercase()
    is_hidden = (published == "false") | (of_product("Status").str.to_lowercase() != "active")
    options = [(of_product(f"Option{n} Name"), _option(sheet, n)) for n in _OPTIONS]
    taxonomy = of_product("Product Category", "Standardized Product Type")
    kinds = taxonomy.replace("Uncategorized", None), of_product("Type", "Custom Product Type")
    described = {
        "brand": of_product("Vendor"),
        "description": of_product("Body (HTML)", "Description"),
    }
    tags = of_product("Tags").str.replace_all(r",\s*", "|")
    sku, price = sheet.text("Variant SKU", "SKU"), sheet.number("Variant Price", "Price")

    is_a_variant = pl.coalesce(sku, price, sheet.text("Title", "Option1 Value")).is_not_null()
    sheet.frame = sheet.frame.filter(is_a_variant)
    sheet.leave_out(is_hidden, NOT_ON_SALE, handle)
    chosen = pl.concat_str((it for _, it in options), separator=" / ", ignore_nulls=True)
    chosen = chosen.replace("", None)
    is_one_of_several = (pl.len().over(handle) > 1) & chosen.is_not_null()
    by_options = handle + ":" + chosen.str.replace_all(" / ", ":")
    return sheet.select(
        item_id=own_sku(sku, pl.when(is_one_of_several).then(by_options).otherwise(handle)),
        group_id=handle,
        title=title,
        category=pl.concat_str(map(one_category, kinds), separator=" | ", ignore_nulls=True),
        price=price,
        in_stock=_in_stock(sheet),
        image_url=pl.coalesce(sheet.text("Variant Image", "Variant image URL"), picture),
        url="/products/" + handle,
        barcode=sheet.text("Variant Barcode", "Variant Barcodes", "Barcode"),
        attributes=pairs(*options, ("tags", tags)),
        other_ids=pl.concat_list(
            sheet.text("Variant ID"), sheet.text("ID"), sku, title + " - " + chosen
        ),
        **described,
    )


def _option(sheet: Sheet, number: int) -> pl.Expr:
    return sheet.text(f"Option{number} Value").replace("Default Title", None)


def _in_stock(sheet: Sheet) -> pl.Expr:
    """Shops with several locations export no quantity, so their stock is unknown."""
    tracker = ("Variant Inventory Tracker", "Inventory tracker")
    is_untracked = sheet.text(*tracker).is_null() & sheet.has(*tracker)
    policy = sheet.word("Variant Inventory Policy", "Continue selling when out of stock")
    quantity = sheet.number("Variant Inventory Qty", "Inventory quantity")
    return is_untracked | policy.is_in(["continue", "true"]) | (quantity > 0)


def _orders(sheet: Sheet) -> pl.DataFrame:
    """A row for each line. Only an order's first row has its state."""
    order = sheet.text("Name")

    def of_order(name: str) -> pl.Expr:
        return sheet.text(name).drop_nulls().first().over(order)

    is_undone = (
        of_order("Financial Status").str.to_lowercase().is_in(["refunded", "voided", "expired"])
    )
    is_undone |= of_order("Cancelled at").is_not_null()
    is_undone |= sheet.word("Lineitem fulfillment status") == "restocked"
    price, quantity = sheet.number("Lineitem price"), sheet.number("Lineitem quantity")
    discount = sheet.number("Lineitem discount").fill_null(0)
    return order_lines(
        sheet,
        order,
        of_order("Email"),
        is_undone,
        timestamp=of_order("Created at"),
        item_id=sheet.text("Lineitem sku", "Lineitem name"),
        title=sheet.text("Lineitem name"),
        brand=sheet.text("Vendor"),
        price=price,
        quantity=quantity,
        value=(price * quantity - discount).clip(0).round(6),
    )


PRODUCTS: Final = Export(
    "shopify",
    "items",
    ["handle urlhandle", "title", "variantprice variantsku option1value urlhandle"],
    _products,
)
ORDERS: Final = Export(
    "shopify", "events", ["name", "lineitemname lineitemsku", "lineitemquantity"], _orders
)
