"""The events table: every format's rows pass these checks."""

from typing import Final

import polars as pl

from maywant.models.core.actions import UNDOING
from maywant.models.core.errors import DataError
from maywant.models.core.limits import MAX_QUERY_LENGTH
from maywant.models.text.times import TIME
from maywant.offline.reading import links, orders, values
from maywant.offline.reading.actions import with_actions
from maywant.offline.reading.catalogue import CLEANERS, conform, derive_items, sightings
from maywant.offline.reading.formats.ga4 import GA4
from maywant.offline.reading.import_report import PLACE, ImportReport
from maywant.offline.reading.mapping import DESCRIPTIONS, EventSource
from maywant.offline.reading.schema import EVENTS
from maywant.offline.reading.sources import Batch
from maywant.offline.reading.times import with_times

_CLEANERS: Final = {
    **CLEANERS,
    **dict.fromkeys(("user_id", "device_id"), values.shopper_ids),
    **dict.fromkeys(("event_id", "request_id", "query_id"), values.ids),
    "query": values.text,
    "page_title": values.label,
    "item_ids": values.id_lists,
}
_AMOUNTS: Final = ("quantity", "price", "value")
_FEW_ROWS: Final = 10


def check_events(
    batches: list[Batch], max_anonymous_share: float, report: ImportReport
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The events, and the catalogue that they describe."""
    frames, seen, logins = [], [], []
    for batch in batches:
        frame = batch.frame.with_columns(
            clean(batch.frame[name]) for name, clean in _CLEANERS.items() if name in batch.frame
        )
        # Events that we leave out still describe items and tell whose device it is.
        seen.append(_sightings(frame, batch, report))
        logins.append(links.logins(frame))
        frames.append(_typed(frame, batch, report))
    items = derive_items([frame for frame in seen if frame is not None])
    if not frames:
        return pl.DataFrame(schema=EVENTS), items
    events = pl.concat(frames, how="diagonal")
    events = links.with_shoppers(events, pl.concat(logins))
    events = links.with_queries(links.with_page_items(events, items))
    events = _identified(events, max_anonymous_share, report)
    events = _complete(_with_searches(events), report)
    events = orders.purchases(events, report)
    if "event_id" in events:
        same = pl.struct("event_id", _column(events, "item_id").alias("item_id"))
        repeated = pl.col("event_id").is_not_null() & ~same.is_first_distinct()
        events = report.exclude(events, repeated, "an earlier row has the event_id", "event_id")
    events = links.without_precursors(events, report)
    if events.is_empty() and any(batch.frame.height for batch in batches):
        drop = max(report.drops.values(), key=lambda drop: (drop.table == "events", drop.rows))
        raise DataError(
            f"No event is left. Most are like {drop.file}, row {drop.row}: {drop.cause}: "
            f"{drop.example}. Check data.events.format, columns and actions."
        )
    return conform(events, EVENTS), items


def _column(frame: pl.DataFrame, name: str, dtype: pl.DataType | None = None) -> pl.Expr:
    """Columns that the shop lacks stay absent until the end, to cost no memory."""
    return pl.col(name) if name in frame else pl.lit(None, dtype or pl.String)


def _sightings(frame: pl.DataFrame, batch: Batch, report: ImportReport) -> pl.DataFrame | None:
    if not any(name in frame for name in DESCRIPTIONS):
        return None
    given = (name for name in ("price", "quantity") if name in frame)
    numbers = [values.parse_numbers(frame, name, batch.source, report) for name in given]
    return sightings(frame.with_columns(numbers), by_name=batch.tracker is GA4)


def _typed(frame: pl.DataFrame, batch: Batch, report: ImportReport) -> pl.DataFrame:
    source = batch.source
    assert isinstance(source, EventSource)
    frame = with_actions(frame, source, batch.tracker, report)
    if batch.tracker:
        frame = frame.with_columns(tracked=True)
    if "listed" in frame:
        cause = "a list of items, with no sign of which one was acted on"
        frame = report.exclude(frame, pl.col("listed").all().over(PLACE), cause, "action")
        frame = frame.remove("listed")
    for name in ("timestamp", "search_timestamp"):
        if name in frame:
            frame = with_times(frame, name, source, report)
    frame = frame.with_columns(
        values.numbers(frame, name, source, report) for name in _AMOUNTS if name in frame
    )
    quantity, price, value = (_column(frame, name, pl.Float64()) for name in _AMOUNTS)
    if ("quantity" in frame or "value" in frame) and "cancelled" not in frame:
        undone = pl.col("action").is_in(list(UNDOING)) & ((quantity <= 0) | (value < 0))
        show = "quantity" if "quantity" in frame else "value"
        frame = report.exclude(frame, undone, "a return, or a quantity of zero", show)
    if "price" in frame:
        revenue = pl.when(action="purchase").then(price * quantity.fill_null(1))
        frame = frame.with_columns(value=pl.coalesce(value, revenue.round(6)))
    return frame.drop(*DESCRIPTIONS, "quantity", "listed", strict=False)


def _identified(events: pl.DataFrame, max_share: float, report: ImportReport) -> pl.DataFrame:
    anonymous = _column(events, "user_id").is_null() & (pl.col("action") != "shown")
    lost = events.filter(anonymous)
    for action, count in lost["action"].value_counts(sort=True).iter_rows():
        total = (events["action"] == action).sum()
        if count > max_share * total and (count >= _FEW_ROWS or lost.height == events.height):
            fix = (
                f"{count:,} of {total:,} such events have none, so the rest would mislead. Map "
                "data.events.columns.device_id, or raise data.max_anonymous_share."
            )
            raise report.error(lost.filter(action=action), "no user_id", "action", fix)
    events = report.exclude(events, anonymous, "no user_id", "action")
    for name in ("user_id", "item_id", "event_id", "request_id"):
        if name in events:
            events = values.without_broken_ids(events, name, report)
    return events


def _with_searches(events: pl.DataFrame) -> pl.DataFrame:
    """Split the rows that hold both a search and its click."""
    if "search_timestamp" not in events or "query" not in events:
        return events
    both = pl.col("search_timestamp").is_not_null() & pl.col("query").is_not_null()
    both &= pl.col("action") != "search"
    searches = (
        events.filter(both)
        .unique(["user_id", "query", "search_timestamp"], keep="first", maintain_order=True)
        .drop("item_id", "event_id", "value", strict=False)
        .with_columns(action=pl.lit("search", EVENTS["action"]), timestamp="search_timestamp")
    )
    clicks = events.remove(both & _column(events, "item_id").is_null())
    if "item_ids" in clicks:
        clicks = clicks.with_columns(pl.when(~both).then("item_ids"))
    return pl.concat([searches, clicks], how="diagonal")


def _complete(events: pl.DataFrame, report: ImportReport) -> pl.DataFrame:
    """Leave out the events that lack what their action needs."""
    is_search, is_shown = pl.col("action") == "search", pl.col("action") == "shown"
    no_time = _column(events, "timestamp", TIME).is_null() & ~is_shown
    events = report.reject(events, no_time, "no timestamp", "action")
    no_card = is_shown & _column(events, "request_id").is_null()
    events = report.reject(events, no_card, "no request_id", "action")
    no_item = _column(events, "item_id").is_null() & ~is_search & ~is_shown
    if "tracked" in events:  # trackers send these routinely
        events = report.exclude(events, no_item & pl.col("tracked"), "names no item", "action")
    events = report.reject(events, no_item, "no item_id", "action")
    query = _column(events, "query")
    cause = f"a query of over {MAX_QUERY_LENGTH:,} characters"
    events = report.exclude(events, query.str.len_chars() > MAX_QUERY_LENGTH, cause, "query")
    cause = "a search whose query is empty or withheld"
    return report.exclude(events, is_search & query.is_null(), cause, "action")
