"""A file's column of times, with the rows that cannot be read."""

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
        fix = 'Set data.events.date_format, such as "%d/%m/%Y" or "%m/%d/%Y".'
        raise report.error(frame[error.rows], str(error), name, fix) from None
    column = pl.col(name)
    given = column if frame[name].dtype.is_temporal() else as_id(column)
    frame = frame.with_columns(_time=parsed)
    if parsed.null_count() > frame[name].null_count():
        fix = (
            f"It must be a time from 1970 to 2199 that exists in {source.timezone}. If it is, set "
            'data.events.date_format, such as "%d/%m/%y %H:%M", "%s" or "excel".'
        )
        if "%Z" in (source.date_format or ""):
            fix = f"%Z reads only UTC and the names of data.events.timezone, now {source.timezone}."
        unread = given.is_not_null() & pl.col("_time").is_null()
        frame = report.reject(frame, unread, f"{name} cannot be read", name, fix)
    return frame.drop(name).rename({"_time": name})
