"""The event log: Parquet files under HOME that the service writes and the trainer reads.

A file is named after the journal positions that it holds. A row is an event or a served card.
"""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import polars as pl

from maywant.models.core.errors import HomeError
from maywant.models.storage.documents import check_format
from maywant.models.storage.files import replacing
from maywant.models.storage.home import Home

FORMAT: Final = 2  # 1 had neither `quantity` nor `unverified`
CARD: Final = "card"
ROWS: Final = pl.Schema(
    {
        "position": pl.Int64(),
        "shopper": pl.UInt64(),
        "user_id": pl.String(),
        "action": pl.String(),
        "time": pl.Int64(),
        "item_id": pl.String(),
        "query": pl.String(),
        "event_id": pl.String(),
        "request_id": pl.String(),
        "value": pl.Float64(),
        "quantity": pl.Float64(),
        "item_ids": pl.List(pl.String),
        "unverified": pl.Boolean(),  # an order that only a browser reported
        # Of a card:
        "queries": pl.List(pl.String),
        "probabilities": pl.List(pl.Float64),
        "explored": pl.Boolean(),
        "release": pl.String(),
        "experiment": pl.String(),
        "arm": pl.String(),
        "show": pl.Boolean(),
    }
)
_NAME = re.compile(r"v(\d+)-(\d+)-(\d+)\.parquet")
_MERGE_AT = 16
_LARGE_BYTES = 4 * 2**20
_ROWS_A_GROUP = 10_000  # a rewrite holds a few groups in memory at a time


def is_older(time: int | pl.Expr) -> pl.Expr:
    """A position is the time of arrival, to within a few microseconds."""
    return pl.col("position") <= time


@dataclass(frozen=True)
class _Part:
    first: int
    last: int
    version: int
    path: Path


@contextmanager
def _scanning(parts: Sequence[_Part]) -> Iterator[pl.LazyFrame]:
    paths = [part.path for part in parts]
    try:
        yield (
            pl.scan_parquet(paths, glob=False, schema=ROWS, missing_columns="insert")
            if paths
            else pl.LazyFrame(schema=ROWS)
        )
    except pl.exceptions.PolarsError, OSError:
        for path in paths:
            try:
                pl.read_parquet(path, glob=False)
            except (pl.exceptions.PolarsError, OSError) as error:
                raise HomeError(f"{path} is damaged. Restore it or move it away: {error}") from None
        raise


@dataclass(frozen=True)
class EventLog:
    home: Home

    def position(self) -> int:
        """The last journal position that is safely here."""
        return max((part.last for part in self._parts()), default=0)

    @contextmanager
    def reading(self, after: int = 0) -> Iterator[pl.LazyFrame]:
        """The files that reach past a position. They stay in place until the block ends."""
        with (
            self.home.lock("log"),
            _scanning([part for part in self._parts() if part.last >= after]) as rows,
        ):
            yield rows

    def files(self) -> list[Path]:
        return [part.path for part in self._parts()]

    def append(self, rows: pl.DataFrame, first: int, last: int) -> None:
        with self.home.lock("log"):
            self._write(rows.lazy(), first, last)
            self._merge_small_files()
            self._remove_leftovers()

    def remove(self, unwanted: pl.Expr) -> None:
        """Rewrite the files that hold unwanted rows. An emptied file still marks its positions."""
        with self.home.lock("log"):
            self._remove_leftovers()
            for part in self._parts():
                with _scanning([part]) as rows:
                    if rows.filter(unwanted).head(1).collect().height:
                        self._write(rows.remove(unwanted), part.first, part.last)
            self._remove_leftovers()

    def _write(self, rows: pl.LazyFrame, first: int, last: int) -> None:
        with replacing(self.home.log_folder / f"v{FORMAT}-{first:017}-{last:017}.parquet") as draft:
            # Through Python, a full disk is an OSError like any other.
            rows.sink_parquet(buffer := io.BytesIO(), row_group_size=_ROWS_A_GROUP)
            draft.write_bytes(buffer.getbuffer())

    def _parts(self) -> list[_Part]:
        """In order. A file that a newer one covers is left out: a crash kept it from going."""
        parts = []
        for path in self.home.log_folder.glob("*"):
            if named := _NAME.fullmatch(path.name):
                version, first, last = map(int, named.groups())
                check_format(version, FORMAT, path)
                parts.append(_Part(first, last, version, path))
        kept: list[_Part] = []
        for part in sorted(parts, key=lambda part: (part.first, -part.last, -part.version)):
            if not kept or part.last > kept[-1].last:
                kept.append(part)
        return kept

    def _merge_small_files(self) -> None:
        small: list[_Part] = []
        for part in self._parts():
            small = [*small, part] if part.path.stat().st_size < _LARGE_BYTES else []
        if len(small) >= _MERGE_AT:
            with _scanning(small) as rows:
                self._write(rows, small[0].first, small[-1].last)

    def _remove_leftovers(self) -> None:
        for path in set(self.home.log_folder.glob("*")) - {part.path for part in self._parts()}:
            if _NAME.fullmatch(path.name) or path.suffix == ".draft":
                path.unlink()
