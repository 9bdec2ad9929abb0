"""The mapping's `keep` and `drop`: rows by a column's value, whatever its case."""

import polars as pl

from maywant.models.core.errors import DataError
from maywant.offline.reading.import_report import ImportReport, quoted
from maywant.offline.reading.loading import File
from maywant.offline.reading.names import squeeze


def wanted_rows(frame: pl.DataFrame, file: File, report: ImportReport) -> pl.DataFrame:
    source, columns = file.source, {squeeze(name): name for name in frame.columns}
    for setting, filters in (("keep", source.keep), ("drop", source.drop)):
        for name, listed in filters.items():
            place = f"data.{source.table}.{setting}"
            column = columns.get(squeeze(name))
            if column is None or frame[column].dtype.is_nested():
                raise DataError(
                    f"{file.name} has no plain column {quoted(name)}, which {place} names."
                )
            cells = frame[column].cast(pl.String).fill_null("").str.strip_chars().str.to_lowercase()
            is_listed = cells.is_in([str(value).strip().lower() for value in listed])
            unwanted = pl.lit(is_listed if setting == "drop" else ~is_listed)
            frame = report.exclude(frame, unwanted, f"its {column}, by {place}", column)
    return frame
