"""The BigQuery export of Google Analytics 4."""

from typing import Final

import polars as pl

from maywant.offline.reading.formats.nested import Tracker, field, has, one_row_each, texts
from maywant.offline.reading.import_report import PLACE, ROW, ImportReport, quoted
from maywant.offline.reading.mapping import EventSource
from maywant.offline.reading.values import as_id

_LEVELS: Final = ("item_category", *(f"item_category{level}" for level in range(2, 6)))
_ITEM: Final = texts(
    "item_id",
    "item_name",
    "item_brand",
    "price",
    "quantity",
    "item_revenue",
    "price_in_usd",
    *_LEVELS,
)
_BUNDLE: Final = 3  # items that one tap may put in the cart
_VALUE: Final = texts("string_value", "int_value")


def _translate(frame: pl.DataFrame, source: EventSource) -> pl.DataFrame:
    frame = frame.with_columns(
        query=_parameter(frame, "search_term"),
        page_title=_parameter(frame, "page_title"),
        currency=_parameter(frame, "currency"),
    ).drop("event_params", strict=False)
    frame = one_row_each(frame, "items")
    name, device = field(frame, "event_name"), field(frame, "user_pseudo_id")
    order = as_id(field(frame, "ecommerce", "transaction_id"))
    item = as_id(field(frame, "items", "item_id"))
    return frame.select(
        *PLACE,
        action=name,
        user_id=field(frame, "user_id"),
        device_id=device,
        timestamp=field(frame, "event_timestamp"),
        # GA4 asks for an id or a name.
        item_id=pl.coalesce(item, as_id(field(frame, "items", "item_name"))),
        query=pl.col("query"),
        # Reloading the confirmation page sends the purchase again.
        event_id=pl.when(name == "purchase").then(pl.format("{}/{}/{}", device, order, "line")),
        value=pl.when(name == "purchase").then(field(frame, "items", "item_revenue")),
        quantity=field(frame, "items", "quantity"),
        price=field(frame, "items", "price"),
        title=field(frame, "items", "item_name"),
        brand=field(frame, "items", "item_brand"),
        category=_category(frame),
        listed=_is_only_listed(name, field(frame, "items", "quantity")),
        page_title=pl.col("page_title"),
        precursor=name.is_in(["select_item", "search"]),
        currency=pl.col("currency"),
        dollars=field(frame, "items", "price_in_usd"),
        breadcrumb=pl.when(_is_a_breadcrumb(top := field(frame, "items", _LEVELS[0]))).then(top),
    )


def _settle(frame: pl.DataFrame, report: ImportReport) -> pl.DataFrame:
    if len(rewritten := frame.drop_nulls("breadcrumb").head(1)):
        theirs, ours = map(quoted, rewritten.select("breadcrumb", "category").row(0))
        report.warnings.append(f"Categories such as {theirs} are read as paths: {ours}.")
    return _in_one_currency(frame, report).drop("currency", "dollars", "breadcrumb")


def _in_one_currency(frame: pl.DataFrame, report: ImportReport) -> pl.DataFrame:
    """Amounts are in each shopper's currency. GA4's own rates bring them to the commonest."""
    currency = pl.col("currency").str.to_uppercase()
    price, value, dollars = (
        pl.col(it).cast(pl.Float64, strict=False) for it in ("price", "value", "dollars")
    )
    used = frame.filter(price > 0).select(currency).drop_nulls()["currency"]
    if used.n_unique() < 2:
        return frame
    main = used.mode().sort()[0]
    report.warnings.append(
        f"Amounts in {used.n_unique()} currencies were converted to {quoted(main)}."
    )
    rate = (price / dollars).filter(currency == main, dollars > 0).median() * dollars / price
    converted = {"price": price, "value": value}
    return frame.with_columns(
        pl.when(currency != main)
        .then((amount * rate).fill_nan(None).round(2).cast(pl.String))
        .otherwise(name)
        .alias(name)
        for name, amount in converted.items()
    )


def _parameter(frame: pl.DataFrame, key: str) -> pl.Expr:
    entry = getattr(frame.schema.get("event_params"), "inner", None)
    value = pl.element().filter(pl.element().struct.field("key") == key).struct.field("value")
    # A search for 501 arrives as an integer.
    kinds = [value.struct.field(k).cast(pl.String) for k in _VALUE if has(entry, "value", k)]
    if not kinds:
        return pl.lit(None, pl.String)
    return pl.col("event_params").list.eval(pl.coalesce(kinds)).list.first()


def _is_only_listed(name: pl.Expr, quantity: pl.Expr) -> pl.Expr:
    """Some shops attach the whole page's items. Only a quantity then marks the one acted on.

    The export may put 1 where none was given, so in a longer list of quantities 1 marks nothing.
    """
    is_filled_in = (quantity.count().over(ROW) == pl.len().over(ROW)) & (
        pl.len().over(ROW) > _BUNDLE
    )
    counted = quantity.is_not_null() & ~(
        is_filled_in & (quantity.cast(pl.Float64, strict=False) == 1)
    )
    is_view = name.is_in(["view_item", "select_item"])
    subject = counted & (~is_view | (counted.cast(pl.Int32).sum().over(ROW) == 1))
    return (pl.len().over(ROW) > 1) & (name != "purchase") & ~subject


def _category(frame: pl.DataFrame) -> pl.Expr:
    top, *lower = (as_id(field(frame, "items", level)) for level in _LEVELS)
    path = top.str.replace(r"^Home/(.+)/$", "${1}").str.strip_suffix("/")
    crumbs = pl.when(_is_a_breadcrumb(top)).then(path.str.replace_all(r"(\S)/(\S)", "${1} > ${2}"))
    return pl.concat_str(crumbs.otherwise(top), *lower, separator=" > ", ignore_nulls=True)


def _is_a_breadcrumb(category: pl.Expr) -> pl.Expr:
    """Shops that came from Universal Analytics send one: Home/Apparel/Hats/."""
    return category.str.ends_with("/")


GA4: Final = Tracker(
    recognises=lambda names: {"event_name", "event_timestamp", "event_params"} <= names,
    schema=pl.Schema(
        texts(
            *("event_name", "event_timestamp", "user_id", "user_pseudo_id"),
            event_params=pl.List(pl.Struct(texts("key", value=pl.Struct(_VALUE)))),
            ecommerce=pl.Struct(texts("transaction_id")),
            items=pl.List(pl.Struct(_ITEM)),
        )
    ),
    actions={
        "view_item": "click",
        "select_item": "click",
        "add_to_wishlist": "favorite",
        "add_to_cart": "cart",
        "purchase": "purchase",
        "view_search_results": "search",
        "search": "search",
        # Sent by enhanced measurement for links that leave the site.
        "click": "ignore",
    },
    translate=_translate,
    settle=_settle,
)
