"""Which lines of a platform's orders are purchases, each counted once."""

import polars as pl

from maywant.offline.reading.import_report import FILE, ImportReport

_COVERING_SHARE = 0.5  # of a day's order lines


def purchases(events: pl.DataFrame, report: ImportReport) -> pl.DataFrame:
    """The rows of orders are those that have `cancelled`."""
    if "cancelled" not in events:
        return events
    is_a_line, line = pl.col("cancelled").is_not_null(), ("event_id", "item_id")
    # Exports overlap, and only the later one knows of a refund.
    is_outdated = is_a_line & (pl.col(FILE) < pl.col(FILE).max().over(line))
    events = report.exclude(events, is_outdated, "a later file has the order", "event_id")
    events = report.exclude(
        events, pl.col("cancelled"), "refunded, cancelled or unpaid", "event_id"
    )
    # Only a tracker's purchases follow from its clicks, so they win on the days that it covers.
    day = pl.col("timestamp").dt.date()
    tracked = (~is_a_line & (pl.col("action") == "purchase")).sum().over(day)
    is_tracked = is_a_line & (tracked >= _COVERING_SHARE * is_a_line.sum().over(day))
    events = report.exclude(events, is_tracked, "other files hold this day's purchases", "event_id")
    # An order may list an item twice.
    total = pl.when(is_a_line & pl.col("value").is_not_null()).then(
        pl.col("value").sum().over(line)
    )
    return events.with_columns(value=pl.coalesce(total, "value"))
