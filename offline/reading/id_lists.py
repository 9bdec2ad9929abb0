"""A file that lists shoppers, for whom something is to be exported."""

from pathlib import Path

import polars as pl

from maywant.models.core.errors import DataError
from maywant.offline.reading import values
from maywant.offline.reading.columns import own_columns, without_stray_rows
from maywant.offline.reading.discovery import DELIMITED, WORKBOOK, suffix
from maywant.offline.reading.import_report import ImportReport, quoted
from maywant.offline.reading.loading import File
from maywant.offline.reading.mapping import UserSource
from maywant.offline.reading.names import known_names, squeeze

_NAMES = ("userid", "email", "emailaddress", "customeremail", "customerid")


def read_shopper_ids(path: Path, encoding: str) -> list[str]:
    """Each once, in the file's order. A file of one column needs no header."""
    source, report = UserSource(encoding=encoding), ImportReport(0)
    frame = File(path, path.name, source, is_mapped=False).read()
    names = {squeeze(name): name for name in own_columns(frame)}
    column = next((names[name] for name in _NAMES if name in names), None)
    if column is None and len(names) == 1:
        (column,) = names.values()
        if suffix(path) in (*DELIMITED, WORKBOOK) and squeeze(column) not in known_names(source):
            source = source.model_copy(update={"header": False})
            frame, column = File(path, path.name, source).read(), "1"
    if column is None or frame[column].dtype.is_nested():
        found = ", ".join(map(quoted, names.values())) or "none"
        raise DataError(f"{path.name} needs a column named user_id or email. It has {found}.")
    frame = without_stray_rows(report.enter(path.name, "users", frame), source, report)
    frame = frame.with_columns(values.shopper_ids(frame[column]).alias("user_id"))
    ids = values.without_broken_ids(frame, "user_id", report).select(pl.col("user_id").drop_nulls())
    return ids["user_id"].unique(maintain_order=True).to_list()
