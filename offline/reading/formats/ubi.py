"""OpenSearch User Behavior Insights: the documents of `ubi_queries` and `ubi_events`."""

from typing import Final

import polars as pl

from maywant.offline.reading.formats.nested import Tracker, field, texts
from maywant.offline.reading.import_report import PLACE
from maywant.offline.reading.mapping import EventSource

_HITS: Final = ("query_response_hit_ids", "query_response_object_ids")
_NO_PRODUCTS: Final = ["user", "post", "comment", "video", "page", "article", "category"]
_QUERY: Final = "ubi_query"  # stands in for the action of a query, which has none
_DOCUMENT: Final = texts(
    *("action_name", "query_id", "client_id", "user_id", "user_query", "timestamp"),
    event_attributes=pl.Struct({"object": pl.Struct(texts("object_id", "object_id_type"))}),
    **dict.fromkeys(_HITS, pl.List(pl.String)),
)


def _translate(frame: pl.DataFrame, source: EventSource) -> pl.DataFrame:
    # A dump of search hits wraps each document.
    if "_source" in frame and frame["_source"].count():
        frame = frame.select(*PLACE, "_source").unnest("_source")
    item = field(frame, "event_attributes", "object", "object_id")
    name = field(frame, "action_name").fill_null(pl.when(item.is_null()).then(pl.lit(_QUERY)))
    item = pl.when(
        _is_a_product(field(frame, "event_attributes", "object", "object_id_type"))
    ).then(item)
    hits = [pl.col(key).cast(pl.List(pl.String)) for key in _HITS if key in frame]
    return frame.select(
        *PLACE,
        action=name,
        user_id=field(frame, "user_id"),
        device_id=field(frame, "client_id"),
        timestamp=field(frame, "timestamp"),
        item_id=item,
        query=field(frame, "user_query"),
        query_id=field(frame, "query_id"),
        # Further pages of one search are logged under the same id.
        event_id=pl.when(name == _QUERY).then(field(frame, "query_id")),
        item_ids=pl.coalesce(*hits, pl.lit(None, pl.List(pl.String))),
        precursor=name == "click",
    )


def _is_a_product(kind: pl.Expr) -> pl.Expr:
    """A shop may have its own word, such as "book", but not beside the specification's."""
    kind = kind.str.to_lowercase()
    is_own_word = ~kind.is_in(_NO_PRODUCTS) & ~(kind == "product").any()
    return kind.is_null() | (kind == "product") | is_own_word


UBI: Final = Tracker(
    recognises=lambda names: (
        bool(names & {"event_attributes", "user_query", "_source"})
        or {"action_name", "client_id"} <= names
    ),
    schema=pl.Schema({**_DOCUMENT, "_source": pl.Struct(_DOCUMENT)}),
    actions={
        _QUERY: "search",
        "click": "click",
        "view": "click",
        "add_to_cart": "cart",
        "purchase": "purchase",
        # The browser's copy of a search that ubi_queries has.
        "search": "ignore",
    },
    translate=_translate,
)
