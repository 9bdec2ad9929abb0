"""The BigQuery export of Google Analytics 4."""

from typing import Final

import polars as pl

from maywant.offline.reading.formats.nested import Tracker, field, has, one_row_each, texts
from maywant.offline.reading.import_report import PLACE, ROW
from maywant.offline.reading.mapping import EventSource
from maywant.offline.reading.values import as_id

_LEVELS: Final = ("item_category", *(f"item_category{level}" for level in range(2, 6)))
_ITEM: Final = texts(
    "item_id", "item_name", "item_brand", "price", "quantity", "item_revenue", *_LEVELS
)
_VALUE: Final = texts("string_value", "int_value")


def _translate(frame: pl.DataFrame, source: EventSource) -> pl.DataFrame:
    frame = frame.with_columns(
        query=_parameter(frame, "search_term"), page_title=_parameter(frame, "page_title")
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
    """Some shops attach the whole page's items. Only a quantity then marks the one acted on."""
    counted = quantity.is_not_null()
    is_view = name.is_in(["view_item", "select_item"])
    subject = counted & (~is_view | (counted.cast(pl.Int32).sum().over(ROW) == 1))
    return (pl.len().over(ROW) > 1) & (name != "purchase") & ~subject


def _category(frame: pl.DataFrame) -> pl.Expr:
    top, *lower = (as_id(field(frame, "items", level)) for level in _LEVELS)
    # Shops that came from Universal Analytics send a breadcrumb: Home/Apparel/Hats/.
    path = top.str.replace(r"^Home/(.+)/$", "${1}").str.strip_suffix("/")
    crumbs = pl.when(top.str.ends_with("/")).then(path.str.replace_all(r"(\S)/(\S)", "${1} > ${2}"))
    return pl.concat_str(crumbs.otherwise(top), *lower, separator=" > ", ignore_nulls=True)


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
)
