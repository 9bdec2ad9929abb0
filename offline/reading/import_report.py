"""The account of what was read and left out, and the decision when to stop."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Final

import polars as pl

from maywant.models.core.errors import DataError

# Every frame carries these two columns until it is checked.
FILE: Final = "_file"
ROW: Final = "_row"
PLACE: Final = (FILE, ROW)


@dataclass(frozen=True)
class FileRead:
    name: str
    table: str
    rows: int


@dataclass(frozen=True)
class Drop:
    """The rows that one cause took, or took a value from, and the first of them."""

    table: str
    cause: str
    rows: int
    file: str
    row: int
    example: str


def quoted(value: object) -> str:
    """A shop's value, short and free of control characters, for a message."""
    if value is None:
        return "(empty)"
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _first(column: pl.Series) -> object:
    # Python cannot hold every time that Parquet can.
    return column.head(1).cast(pl.String)[0]


@dataclass
class ImportReport:
    max_bad_share: float
    files: list[FileRead] = field(default_factory=list)
    drops: dict[tuple[str, str], Drop] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    proposals: list[str] = field(default_factory=list)
    unread_columns: dict[str, dict[str, None]] = field(default_factory=dict)  # by table, in order
    _bad_rows: Counter[int] = field(default_factory=Counter)

    def enter(self, name: str, table: str, frame: pl.DataFrame) -> pl.DataFrame:
        """Register a file whose rows are numbered in ROW."""
        self.files.append(FileRead(name, table, frame.height))
        if frame.is_empty():
            self.warnings.append(f"{name} holds no rows.")
        return frame.with_columns(pl.repeat(len(self.files) - 1, frame.height).alias(FILE))

    def exclude(self, frame: pl.DataFrame, where: pl.Expr, cause: str, show: str) -> pl.DataFrame:
        """Leave out rows on purpose. `show` is the column that gives the example."""
        hits = frame.filter(where)
        if hits.is_empty():
            return frame
        self._record(hits, cause, show)
        return frame.remove(where)

    def reject(
        self, frame: pl.DataFrame, where: pl.Expr, cause: str, show: str, fix: str = ""
    ) -> pl.DataFrame:
        """Leave out broken rows, and stop if a file has too many."""
        return frame.remove(where) if self.fault(frame, where, cause, show, fix) else frame

    def fault(
        self, frame: pl.DataFrame, where: pl.Expr, cause: str, show: str, fix: str = ""
    ) -> bool:
        """Count broken rows, and stop if a file has too many. Tells whether there were any."""
        hits = frame.filter(where)
        if hits.is_empty():
            return False
        for (index,), own in hits.group_by(FILE, maintain_order=True):
            self._bad_rows[index] += own[ROW].n_unique()
            bad, rows = self._bad_rows[index], self.files[index].rows
            if min(bad, rows) > self.max_bad_share * rows:
                limit = (
                    f"{bad:,} of the file's {rows:,} rows cannot be read, "
                    f"and data.max_bad_share allows {self.max_bad_share:g}."
                )
                raise self.error(own, cause, show, f"{fix} {limit}".strip())
        self._record(hits, cause, show)
        return True

    def error(self, hits: pl.DataFrame, cause: str, show: str, fix: str) -> DataError:
        index, row, value = hits[FILE][0], hits[ROW][0], _first(hits[show])
        return DataError(f"{self.files[index].name}, row {row}: {cause}: {quoted(value)}. {fix}")

    def _record(self, hits: pl.DataFrame, cause: str, show: str) -> None:
        file = self.files[hits[FILE][0]]
        first = Drop(file.table, cause, 0, file.name, hits[ROW][0], quoted(_first(hits[show])))
        drop = self.drops.get((file.table, cause), first)
        rows = drop.rows + hits.select(PLACE).n_unique()
        self.drops[file.table, cause] = replace(drop, rows=rows)
