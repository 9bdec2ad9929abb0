"""PrestaShop's export of its product list, and the fuller layout that its importer reads."""

from typing import Final

import polars as pl

from maywant.offline.reading.platforms.sheet import (
    NOT_ON_SALE,
    Export,
    Sheet,
    first_link,
    one_category,
    own_sku,
)

_PRICES = (  # what shoppers pay comes first
    *("Price (tax incl.)", "Price tax included", "Final price", "Price (tax excl.)"),
    *("Price tax excluded", "Price tax excluded or Price tax included", "Base price"),
)


def _products(sheet: Sheet) -> pl.DataFrame:
    number, reference = sheet.text("Product ID", "ID"), sheet.text("Reference")
    item = sheet.kept(own_sku(reference, number))
    has_any, state = sheet.number("Quantity") > 0, sheet.word("Active (0/1)", "Status")
    # In some versions the list's Status is only its warning badge: 1 if sold out, and else 0.
    is_a_badge = ((state == "0") == has_any).all() & sheet.has("Status")
    is_hidden = state.is_in(["0", "false"]) & ~is_a_badge
    sheet.leave_out(is_hidden | (sheet.word("Visibility") == "none"), NOT_ON_SALE, item)
    listed = sheet.text("Categories (x,y,z...)").str.replace_all(r"\s*,\s*", "|")
    categories = pl.coalesce(listed, one_category(sheet.text("Category")))
    may_be_ordered = sheet.word("Action when out of stock", "Out of stock action") == "1"
    is_for_sale = sheet.word("Available for order (0 = No, 1 = Yes)") != "0"
    return sheet.select(
        item_id=item,
        title=sheet.text("Name"),
        # "Home" is the root, in which a shop puts what its front page shows.
        category=categories.str.replace(r"(^|\|)Home(\||$)", "|").str.strip_chars("|"),
        brand=sheet.text("Manufacturer", "Brand"),
        price=_price(sheet),
        in_stock=is_for_sale & (may_be_ordered | has_any),
        image_url=first_link(sheet.text("Image", "Image URLs (x,y,z...)")),
        url="/index.php?controller=product&id_product=" + number,
        barcode=sheet.text("EAN13", "UPC"),
        description=sheet.text("Description", "Summary", "Short description"),
        attributes=_features(sheet),
        other_ids=pl.concat_list(number, reference),
    )


def _price(sheet: Sheet) -> pl.Expr:
    price = sheet.number(*_PRICES)
    reduced = pl.coalesce(
        price - sheet.number("Discount amount").replace(0, None),
        price * (1 - sheet.number("Discount percent") / 100),
        price,
    )
    is_running = sheet.is_running("Discount from (yyyy-mm-dd)", "Discount to (yyyy-mm-dd)")
    return pl.when(is_running).then(reduced.round(6)).otherwise(price)


def _features(sheet: Sheet) -> pl.Expr:
    """As `Height:20 cm:1,Width:…`."""
    cells = sheet.text("Feature(Name:Value:Position)", "Feature(Name:Value:Position:Customized)")
    parts = pl.element().str.extract_groups(r"^\s*(?<name>[^:]+):(?<value>[^:]+)")
    return cells.str.split(",").list.eval(parts)


PRODUCTS: Final = Export(
    "prestashop",
    "items",
    [
        "productid id",
        "name",
        "pricetaxexcl pricetaxexcluded pricetaxincluded finalprice active01",
        "reference categoriesxyz",
    ],
    _products,
)
