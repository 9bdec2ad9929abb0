"""Segment's e-commerce events, versions 1 and 2, as its storage destinations write them."""

from typing import Any, Final

import orjson
import polars as pl

from maywant.offline.reading.formats.nested import Tracker, field, has, one_row_each, texts
from maywant.offline.reading.import_report import PLACE
from maywant.offline.reading.mapping import EventSource
from maywant.offline.reading.values import as_id

_PRODUCT: Final = (
    "product_id",
    "id",
    "sku",
    "name",
    "category",
    "brand",
    "price",
    "quantity",
    "image_url",
)
_OF_AN_EVENT: Final = ("query", "order_id", *_PRODUCT)
_TYPED_TEXT: Final = (
    "query",
    "text",
    "term",
    "q",
    "keyword",
    "keywords",
)  # in a query that is an object


def _parsed(frame: pl.DataFrame) -> pl.DataFrame:
    """`properties` as a struct. As JSON they can have any shape, in a shop's own events."""
    if frame.schema.get("properties") != pl.String:
        return frame
    given = frame["properties"].drop_nulls().unique()
    dtype = pl.Struct(texts(*_OF_AN_EVENT, products=pl.List(pl.Struct(texts(*_PRODUCT)))))
    tidy = pl.Series([orjson.dumps(_properties(it)).decode() for it in given], dtype=pl.String)
    as_json = pl.col("properties").replace_strict(given, tidy, default=None, return_dtype=pl.String)
    return frame.with_columns(as_json.str.json_decode(dtype))


def _properties(text: str) -> dict[str, Any]:
    try:
        given = orjson.loads(text)
    except orjson.JSONDecodeError:
        given = None
    if not isinstance(given, dict):
        return {}
    if isinstance(query := given.get("query"), dict):
        given["query"] = next((query[name] for name in _TYPED_TEXT if name in query), None)
    listed = given["products"] if isinstance(given.get("products"), list) else []
    products = [_plain(it, _PRODUCT) for it in listed if isinstance(it, dict)]
    return _plain(given, _OF_AN_EVENT) | {"products": products}


def _plain(given: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: str(it) for name in names if type(it := given.get(name)) in (str, int, float)}


def _translate(frame: pl.DataFrame, source: EventSource) -> pl.DataFrame:
    frame = _parsed(frame)
    if has(pl.Struct(frame.schema), "properties", "products"):
        frame = frame.with_columns(pl.col("properties").struct.field("products"))
    frame = one_row_each(frame, "products")

    def product(name: str) -> pl.Expr:
        in_list = pl.col("products").is_not_null() if "products" in frame else pl.lit(False)
        own = field(frame, "properties", name)
        return pl.when(in_list).then(field(frame, "products", name)).otherwise(own)

    name = pl.coalesce(field(frame, "event"), field(frame, "type"))
    keys = ("sku",) if source.columns else ("product_id", "id", "sku")
    # Any event may have an `id` and a `name`: a coupon, a promotion.
    is_product = name.str.contains("(?i)product|order") | product("product_id").is_not_null()
    is_order = name.is_in(["Order Completed", "Completed Order"])
    order = pl.when(is_order).then("order " + as_id(field(frame, "properties", "order_id")))
    message = pl.coalesce(order, as_id(field(frame, "messageId")))
    return frame.select(
        *PLACE,
        action=name,
        user_id=field(frame, "userId"),
        device_id=field(frame, "anonymousId"),
        timestamp=pl.coalesce(field(frame, key) for key in ("timestamp", "receivedAt")),
        item_id=pl.when(is_product).then(pl.coalesce(as_id(product(key)) for key in keys)),
        query=field(frame, "properties", "query"),
        event_id=pl.format("{}/{}", message, "line"),
        quantity=product("quantity"),
        price=product("price"),
        title=product("name"),
        category=product("category"),
        brand=product("brand"),
        image_url=product("image_url"),
        precursor=name.is_in(["Product Clicked", "Clicked Product"]),
    )


SEGMENT: Final = Tracker(
    recognises=lambda names: (
        bool(names & {"userId", "anonymousId"})
        and bool(names & {"properties", "traits", "messageId"})
    ),
    schema=pl.Schema(
        texts(
            *("type", "event", "userId", "anonymousId", "messageId", "timestamp", "receivedAt"),
            "properties",
        )
    ),
    actions={
        "Products Searched": "search",
        "Searched Products": "search",
        "Product Clicked": "click",
        "Clicked Product": "click",
        "Product Viewed": "click",
        "Viewed Product": "click",
        "Product Added to Wishlist": "favorite",
        "Product Added": "cart",
        "Added Product": "cart",
        "Wishlist Product Added to Cart": "cart",
        "Order Completed": "purchase",
        "Completed Order": "purchase",
    },
    translate=_translate,
)
