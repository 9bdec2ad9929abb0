"""The product export that is built into WooCommerce."""

from typing import Final

import polars as pl

from maywant.offline.reading.platforms.families import Families
from maywant.offline.reading.platforms.sheet import (
    NOT_ON_SALE,
    Export,
    Sheet,
    first_link,
    own_sku,
    pairs,
)


def _products(sheet: Sheet) -> pl.DataFrame:
    """A variation names its parent by SKU, or as `id:11`."""
    number, sku = sheet.text("ID"), sheet.text("SKU")
    item = sheet.kept(own_sku(sku, number))
    by_number = sheet.series("id:" + number), sheet.series(item)
    parent = sheet.text("Parent").replace(dict(zip(*by_number, strict=True)))
    family = Families(
        sheet, item, pl.when(sheet.word("Type").str.contains("variation")).then(parent)
    )

    is_unpublished = ~sheet.word("Published").is_in(["", "1", "true", "yes"])
    is_hidden = is_unpublished | (sheet.word("Visibility in catalog") == "hidden")
    is_hidden |= family.parents(is_hidden)
    description = sheet.text("Description", "Short description").str.replace_all(r"\\n", " ")
    columns = {
        "item_id": item,
        "group_id": family.group,
        "title": family.inherited(sheet.text("Name")),
        "category": family.inherited(
            _listed(sheet.text("Categories").replace("Uncategorized", None))
        ),
        "brand": family.inherited(sheet.text("Brands", "Brand")),
        "price": _price(sheet),
        "in_stock": family.inherited(sheet.text("In stock?")),
        "image_url": family.inherited(first_link(sheet.text("Images"))),
        "url": pl.coalesce(
            sheet.text("External URL"), "/?p=" + pl.coalesce(family.parents(number), number)
        ),
        "barcode": sheet.text("GTIN, UPC, EAN, or ISBN"),
        "description": pl.coalesce(family.parents(description), description),
        "attributes": family.attributes(_attributes(sheet)),
        "other_ids": pl.concat_list(number, sku, family.parents(number)),
    }
    family.leave_out_parents()
    sheet.leave_out(is_hidden, NOT_ON_SALE, item)
    return sheet.select(**columns)


def _price(sheet: Sheet) -> pl.Expr:
    is_running = sheet.is_running("Date sale price starts", "Date sale price ends")
    sale = pl.when(is_running).then(sheet.number("Sale price"))
    return pl.coalesce(sale, sheet.number("Regular price"))


def _listed(cells: pl.Expr) -> pl.Expr:
    """Commas part the values. One that belongs to a value has a backslash before it."""
    return cells.str.replace_all(r"([^\\]),\s*", "${1} | ")


def _attributes(sheet: Sheet) -> pl.Expr:
    def values(name: str) -> pl.Expr:
        return _listed(sheet.text(name)).str.replace_all("\\,", ",", literal=True)

    numbers = sheet.numbered(r"attribute(\d+)name")
    named = (
        (sheet.text(f"Attribute {n} name"), values(f"Attribute {n} value(s)")) for n in numbers
    )
    return pairs(*named, ("tags", values("Tags")))


PRODUCTS: Final = Export(
    "woocommerce",
    "items",
    ["type", "name", "regularprice", "published visibilityincatalog parent"],
    _products,
)
