"""What one event tells about another: whose it is, which item, which search."""

from datetime import timedelta
from typing import Final

import polars as pl

from maywant.offline.reading.import_report import ImportReport

_PAGE_LOAD: Final = timedelta(seconds=30)
_LOGINS: Final = pl.Schema({"device_id": pl.String(), "user_id": pl.String()})


def logins(events: pl.DataFrame) -> pl.DataFrame:
    if not all(name in events for name in _LOGINS):
        return pl.DataFrame(schema=_LOGINS)
    return events.select(_LOGINS.names()).drop_nulls().unique()


def with_shoppers(events: pl.DataFrame, logins: pl.DataFrame) -> pl.DataFrame:
    """An event without a user_id belongs to its device's only user, or else to the device."""
    if "device_id" not in events:
        return events
    owners = logins.unique().unique("device_id", keep="none")
    owner = _look_up("device_id", owners["device_id"], owners["user_id"])
    given = ["user_id"] if "user_id" in events else []
    return events.with_columns(user_id=pl.coalesce(*given, owner, "device_id"))


def with_page_items(events: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """A view without an item is of the item whose name is the page's title."""
    if "page_title" not in events:
        return events
    named = items.drop_nulls("title").unique("title", keep="first")
    on_page = pl.when(action="click").then(_look_up("page_title", named["title"], named["item_id"]))
    return events.with_columns(item_id=pl.coalesce("item_id", on_page))


def with_queries(events: pl.DataFrame) -> pl.DataFrame:
    if "query_id" not in events:
        return events
    searches = events.drop_nulls(["query_id", "query"]).unique("query_id", keep="first")
    searched = _look_up("query_id", searches["query_id"], searches["query"])
    return events.with_columns(query=pl.coalesce("query", searched))


def without_precursors(events: pl.DataFrame, report: ImportReport) -> pl.DataFrame:
    """A tap on a product and the view of its page are one click."""
    if "precursor" not in events:
        return events
    same = ["user_id", "action", pl.coalesce("item_id", "query")]
    events = events.sort("timestamp", ~pl.col("precursor"), maintain_order=True)
    soon = pl.col("timestamp").shift(-1) - pl.col("timestamp") <= _PAGE_LOAD
    repeated = (pl.col("precursor") & ~pl.col("precursor").shift(-1) & soon).over(same)
    events = events.with_columns(repeated=repeated)
    # Often only the tap knows the query.
    query = pl.when("repeated").then("query").shift(1).over(same)
    events = events.with_columns(query=pl.coalesce("query", query))
    return report.exclude(events, pl.col("repeated"), "repeated by the page it opened", "action")


def _look_up(column: str, keys: pl.Series, found: pl.Series) -> pl.Expr:
    return pl.col(column).replace_strict(keys, found, default=None, return_dtype=pl.String)
