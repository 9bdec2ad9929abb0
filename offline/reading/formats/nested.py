"""What the formats of nested tracking events share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from maywant.offline.reading.import_report import ImportReport
from maywant.offline.reading.mapping import EventSource


@dataclass(frozen=True)
class Tracker:
    """A format's translation gives the columns of a plain events table, and may add these:

    listed      true for an item that was only on the page, beside the event's subject
    page_title  names the item of an event that has none
    query_id    ties an item action to its search
    precursor   true if another event usually repeats this one: a tap on a link, then the page
    """

    recognises: Callable[[set[str]], bool]  # from a file's top-level names
    schema: pl.Schema
    actions: dict[str, str]
    translate: Callable[[pl.DataFrame, EventSource], pl.DataFrame]
    # What one file cannot decide, for the translations of all.
    settle: Callable[[pl.DataFrame, ImportReport], pl.DataFrame] = lambda frame, _: frame


def texts(*names: str, **others: Any) -> dict[str, Any]:
    """Fields read as text, since senders mix 19 and "19"."""
    return {**dict.fromkeys(names, pl.String()), **others}


def has(dtype: Any, *path: str) -> bool:
    """Whether the field exists. Exports leave out or mistype a field that is always empty."""
    for name in path:
        if not isinstance(dtype, pl.Struct) or name not in dtype.to_schema():
            return False
        dtype = dtype.to_schema()[name]
    return True


def field(frame: pl.DataFrame, *path: str) -> pl.Expr:
    """A nested field as text."""
    if not has(pl.Struct(frame.schema), *path):
        return pl.lit(None, pl.String)
    column = pl.col(path[0])
    for name in path[1:]:
        column = column.struct.field(name)
    return column.cast(pl.String)


def one_row_each(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    """A row per element of the list `name`, numbered in `line`. An empty list keeps its row."""
    if not isinstance(frame.schema.get(name), pl.List):
        return frame.with_columns(line=pl.lit(0))
    numbered = frame.with_columns(line=pl.int_ranges(pl.col(name).list.len()))
    return numbered.explode(name, "line", empty_as_null=True).with_columns(
        pl.col("line").fill_null(0)
    )
