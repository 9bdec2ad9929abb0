"""The shop's files and our log may both hold an event. Each must count once."""

import numpy as np
import polars as pl

from maywant.models.core.clock import DAY, MINUTE
from maywant.models.text.normalization import query_key

_SAME_EVENT_WITHIN = MINUTE
_WHOLE_SHARE = 0.5  # of the log's rows, that the files must have to stand for a time
_IDENTITY = pl.struct("event_id", "item_id").hash()  # the lines of an order may share an id
_DAY = (pl.col("time") // DAY).alias("day")


def combined(files: pl.DataFrame, logged: pl.DataFrame) -> pl.DataFrame:
    """For the times and the actions that the files cover they win, but not over a card's events."""
    if logged.is_empty():
        return files
    logged = logged.filter(_IDENTITY.is_first_distinct()).with_columns(_DAY)
    logged = logged.join(_windows(files, logged), ["action", "day"], "left", maintain_order="left")
    inside = pl.col("time").is_between("start", "end").fill_null(False)
    covered = inside & (pl.col("rows") >= _WHOLE_SHARE * inside.sum().over("action", "day"))
    named = files.drop_nulls("event_id").select(_IDENTITY).to_series()
    in_files = _IDENTITY.is_in(named.implode())
    from_a_card = pl.col("request_id").is_not_null()
    kept = logged.filter(from_a_card | ~(covered | in_files))
    same = ["event_id", "item_id"]
    files = files.join(kept.filter(from_a_card), on=same, how="anti", nulls_equal=True)
    maybe_in_files = kept.filter(from_a_card | pl.col("rows").is_not_null()).select(files.columns)
    return pl.concat([_without_matches(files, maybe_in_files), kept.select(files.columns)])


def _windows(files: pl.DataFrame, logged: pl.DataFrame) -> pl.DataFrame:
    """For each action and day, the files' `rows` and the time that they may cover.

    It goes day by day, so that a stray row claims no more than its own instant.
    """
    time, day = pl.col("time"), pl.col("day")
    in_files = files.group_by("action", _DAY).agg(
        rows=pl.len(), first=time.min(), last=time.max(), dates_only=(time % DAY == 0).all()
    )
    in_log = logged.group_by("action", "day").agg(logged=pl.len())
    days = in_files.drop_nulls("day").join(in_log, ["action", "day"], "left").sort("day")
    is_whole = pl.col("rows") >= _WHOLE_SHARE * pl.col("logged").fill_null(0)

    def goes_on(step: int) -> pl.Expr:
        return (is_whole.shift(-step) & (day.shift(-step) == day + step)).over("action")

    lasts_all_day = goes_on(1) | (pl.col("dates_only") & (day < day.max().over("action")))
    return days.select(
        "action",
        "day",
        "rows",
        start=pl.when(goes_on(-1)).then(day * DAY).otherwise("first"),
        end=pl.when(lasts_all_day).then((day + 1) * DAY).otherwise("last"),
    )


def _without_matches(files: pl.DataFrame, logged: pl.DataFrame) -> pl.DataFrame:
    """Without the row nearest in time to each logged event, if it is otherwise the same."""
    same = ["shopper", "action", "item_id", "spelling"]

    def comparable(events: pl.DataFrame) -> pl.DataFrame:
        typed = events["query"].drop_nulls().unique()
        keys = np.fromiter(map(query_key, typed), np.uint64)
        spelling = pl.col("query").replace_strict(typed, keys, default=0).cast(pl.UInt64)
        return events.with_columns(pl.col("item_id").fill_null(""), spelling=spelling).sort("time")

    numbered = files.with_row_index("row")
    theirs = numbered.join(logged, on=["shopper", "action"], how="semi")
    matches = comparable(logged).join_asof(
        comparable(theirs).select(*same, "time", "row"),
        on="time",
        by=same,
        strategy="nearest",
        tolerance=_SAME_EVENT_WITHIN,
        check_sortedness=False,
    )
    return numbered.join(matches, on="row", how="anti").drop("row")
