"""The users table: an id, and features that are numbers or text."""

import polars as pl

from maywant.offline.reading import values
from maywant.offline.reading.catalogue import newest_rows
from maywant.offline.reading.import_report import PLACE, ImportReport, quoted
from maywant.offline.reading.sources import Batch


def check_users(batches: list[Batch], report: ImportReport) -> pl.DataFrame:
    if not batches:
        return pl.DataFrame(schema={"user_id": pl.String})
    users = pl.concat([_typed(batch, report) for batch in batches], how="diagonal_relaxed")
    return newest_rows(users, "user_id", report)


def _typed(batch: Batch, report: ImportReport) -> pl.DataFrame:
    columns = [values.ids(batch.frame["user_id"])]
    for column in batch.frame.drop("user_id", *PLACE):
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            report.warnings.append(f"The users' {quoted(column.name)} is no text or number.")
        elif column.count():
            columns.append(_feature(batch, column, report))
    return batch.frame.select(PLACE).with_columns(columns)


def _feature(batch: Batch, column: pl.Series, report: ImportReport) -> pl.Series:
    if column.dtype.is_numeric():
        return values.parse_numbers(batch.frame, column.name, batch.source, report)
    given = values.ids(column).drop_nulls().str.normalize("NFKC")
    # A leading zero marks a code, such as a postcode.
    if given.str.contains(r"^[+-]?(0|0[.,]\d+|[1-9][\d.,\s]*)([eE][+-]?\d+)?$").all():
        numbers = values.parse_numbers(batch.frame, column.name, batch.source, report)
        if numbers.count() == len(given):
            return numbers
    return values.text(column)
