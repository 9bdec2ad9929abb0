"""The product export of Magento 2 and Adobe Commerce."""

import re
from typing import Final

import polars as pl

from maywant.offline.reading.attributes import named_values
from maywant.offline.reading.platforms.families import Families
from maywant.offline.reading.platforms.sheet import NOT_ON_SALE, Export, Sheet

_SETTINGS = {"has_options", "required_options", "quantity_and_stock_status", "is_returnable"}
_PAIRS = pl.List(pl.Struct({"name": pl.String, "value": pl.String}))


def _products(sheet: Sheet) -> pl.DataFrame:
    sku = sheet.text("sku")
    is_a_view = sheet.text("store_view_code").is_not_null()
    sheet.leave_out(is_a_view & ~is_a_view.all().over(sku), "a store view's translation", sku)
    family = Families(sheet, sku, _parent(sheet, sku))

    is_disabled = sheet.word("product_online").is_in(["0", "2"])
    is_unseen = sheet.word("visibility").is_in(["not visible individually", "1"])
    is_hidden = is_disabled | (is_unseen & family.parents(is_disabled | is_unseen).fill_null(True))

    def as_shown(cells: pl.Expr) -> pl.Expr:
        """Shoppers see a variant on its parent's page."""
        return pl.coalesce(family.parents(cells), cells)

    attributes = family.attributes(_attributes(sheet))
    makers = pl.element().filter(pl.element().struct.field("name").is_in(["manufacturer", "brand"]))
    picture = sheet.text("base_image", "small_image", "thumbnail_image").replace(
        "no_selection", None
    )
    columns = {
        "item_id": sku,
        "group_id": family.group,
        "title": as_shown(sheet.text("name")),
        "category": as_shown(_categories(sheet)),
        "brand": attributes.list.eval(makers.struct.field("value")).list.first(),
        "price": _price(sheet),
        "in_stock": _in_stock(sheet),
        "image_url": family.inherited(picture.str.replace("^/", "/media/catalog/product/")),
        "url": "/" + as_shown(sheet.text("url_key")) + ".html",
        "description": as_shown(sheet.text("description", "short_description")),
        "attributes": attributes,
    }
    family.leave_out_parents()
    sheet.leave_out(is_hidden, NOT_ON_SALE, sku)
    return sheet.select(**columns)


def _parent(sheet: Sheet, sku: pl.Expr) -> pl.Expr:
    """A configurable product lists its variants: `sku=A,size=S|sku=B,size=M`."""
    rows = zip(sheet.series(sku), sheet.series(sheet.text("configurable_variations")), strict=True)
    parents = {
        child: parent
        for parent, listed in rows
        for child in re.findall(r"(?:^|\|)sku=([^,|]+)", listed or "")
    }
    return sku.replace_strict(parents, default=None, return_dtype=pl.String)


def _categories(sheet: Sheet) -> pl.Expr:
    cells = sheet.text("categories")
    ours = {text: _paths(text) for text in sheet.series(cells).drop_nulls().unique()}
    return cells.replace_strict(ours, default=None, return_dtype=pl.String)


def _paths(text: str) -> str | None:
    """Each path starts at a root, such as "Default Category", which shoppers never see."""
    paths = (re.split(r"(?<!\\)/", path)[1:] for path in re.split(r",(?! )", text))
    joined = " | ".join(" > ".join(levels) for levels in paths if levels)
    return joined.replace("\\/", "/").replace(",", "\\,") or None


def _attributes(sheet: Sheet) -> pl.Expr:
    rows = [
        [
            {"name": name, "value": value.replace('"', "")}
            for name, value in named_values(text or " ")
            if name not in _SETTINGS
        ]
        for text in sheet.series(sheet.text("additional_attributes"))
    ]
    return sheet.kept(pl.Series(rows, dtype=_PAIRS))


def _price(sheet: Sheet) -> pl.Expr:
    """A bundle's special price is a percentage."""
    price, special = sheet.number("price"), sheet.number("special_price")
    special = (
        pl.when(sheet.word("product_type") == "bundle")
        .then(price * special / 100)
        .otherwise(special)
    )
    # Dates are in the exporter's locale.
    is_running = sheet.is_running("special_price_from_date", "special_price_to_date", "created_at")
    return (
        pl.when(is_running & ((special < price) | price.is_null())).then(special).otherwise(price)
    )


def _in_stock(sheet: Sheet) -> pl.Expr:
    is_counted = sheet.word("product_type").is_in(["simple", "virtual"])
    may_be_ordered = sheet.word("allow_backorders").is_in(["1", "2"])
    has_run_out = (sheet.number("qty") <= 0).fill_null(False) & is_counted & ~may_be_ordered
    is_untracked = sheet.word("manage_stock") == "0"
    return is_untracked | ((sheet.word("is_in_stock") != "0") & ~has_run_out)


PRODUCTS: Final = Export(
    "magento",
    "items",
    ["sku", "producttype", "storeviewcode attributesetcode productonline"],
    _products,
)
