"""Segment's e-commerce events, versions 1 and 2, as its storage destinations write them."""

from typing import Final

import polars as pl

from maywant.offline.reading.formats.nested import Tracker, field, has, one_row_each, texts
from maywant.offline.reading.import_report import PLACE
from maywant.offline.reading.mapping import EventSource
from maywant.offline.reading.values import as_id

_PRODUCT: Final = texts(
    "product_id", "id", "sku", "name", "category", "brand", "price", "quantity", "image_url"
)


def _translate(frame: pl.DataFrame, source: EventSource) -> pl.DataFrame:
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
        precursor=name == "Product Clicked",
    )


SEGMENT: Final = Tracker(
    recognises=lambda names: (
        bool(names & {"userId", "anonymousId"})
        and bool(names & {"properties", "traits", "messageId"})
    ),
    schema=pl.Schema(
        texts(
            *("type", "event", "userId", "anonymousId", "messageId", "timestamp", "receivedAt"),
            properties=pl.Struct(
                texts("query", "order_id", **_PRODUCT, products=pl.List(pl.Struct(_PRODUCT)))
            ),
        )
    ),
    actions={
        "Products Searched": "search",
        "Product Clicked": "click",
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
