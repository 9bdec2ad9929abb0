"""A file's column of times, with the rows that cannot be read."""

from datetime import UTC, datetime

import polars as pl

from maywant.models.text.times import AmbiguousDatesError, parse_times
from maywant.offline.reading.import_report import ImportReport
from maywant.offline.reading.mapping import Source
from maywant.offline.reading.values import as_id


def with_times(
    frame: pl.DataFrame, name: str, source: Source, report: ImportReport
) -> pl.DataFrame:
    """`frame` with `name` in UTC, less the rows whose time is there but cannot be read."""
    try:
        parsed = parse_times(frame[name], source.timezone, source.date_format)
    except AmbiguousDatesError as error:
        fix = f'Set data.{source.table}.date_format, such as "%d/%m/%Y" or "%m/%d/%Y".'
        raise report.error(frame[error.rows], str(error), name, fix) from None
    column = pl.col(name)
    given = column if frame[name].dtype.is_temporal() else as_id(column)
    frame = frame.with_columns(_time=parsed)
    if parsed.null_count() > frame[name].null_count():
        fix = (
            f"It must be a time from 1970 to 2199 that exists in {source.timezone}. If it is, set "
            f'data.{source.table}.date_format, such as "%d/%m/%y %H:%M", "%s" or "excel".'
        )
        if "%Z" in (source.date_format or ""):
            fix = f"%Z reads only UTC and the names of data.events.timezone, now {source.timezone}."
        unread = given.is_not_null() & pl.col("_time").is_null()
        frame = report.reject(frame, unread, f"{name} cannot be read", name, fix)
    return frame.drop(name).rename({"_time": name})


def is_running(first_day: pl.Expr, last_day: pl.Expr) -> pl.Expr:
    """Whether a sale holds today. Either day may be missing."""
    today = datetime.now(UTC).date()
    return (first_day <= today).fill_null(True) & (last_day >= today).fill_null(True)
