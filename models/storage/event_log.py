"""The event log: Parquet files of the home that the service writes and the trainer reads.

A file is named after the journal positions that it holds. A row is an event or a served card.
"""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress, groupby
from typing import Final

import numpy as np
import polars as pl

from maywant.models.core.errors import HomeError
from maywant.models.storage import bloom
from maywant.models.storage.documents import check_format
from maywant.models.storage.folders import Files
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
_NAME = re.compile(r"log/v(\d+)-(\d+)-(\d+)\.parquet")
_SHOPPERS = "maywant.shoppers"  # a Bloom filter, in a file's metadata
_MERGE_AT, _FOOTERS_AT_ONCE = 16, 8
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
    name: str
    size: int
    after: int = 0  # an earlier file has its rows up to here


@dataclass(frozen=True)
class EventLog:
    home: Home

    def position(self) -> int:
        """The last journal position that is safely here."""
        return max((part.last for part in self._parts()), default=0)

    @contextmanager
    def reading(self, after: int = 0, of: Collection[int] | None = None) -> Iterator[pl.LazyFrame]:
        """The files that reach past a position, and may hold rows `of` these shoppers.

        They stay in place until the block ends.
        """
        with self.home.lease("log"):
            parts = self._holding(of, [part for part in self._parts() if part.last >= after])
            with _scanning(self.home.files, parts) as rows:
                yield rows

    def names(self) -> list[str]:
        return [part.name for part in self._parts()]

    def append(self, rows: pl.DataFrame, first: int, last: int) -> None:
        with self.home.lease("log"):
            self._write(rows.lazy(), first, last)
            self._merge_small_files()
            self._remove_leftovers()

    def remove(self, unwanted: pl.Expr, of: Collection[int] | None = None) -> None:
        """Rewrite the files that hold unwanted rows, which are all `of` these shoppers."""
        with self.home.lease("log"):
            self._rewrite(self._holding(of, self._parts()), unwanted)

    def expire(self, oldest: int) -> None:
        """Only the file that reaches across that time is read. The last one marks the position."""
        with self.home.lease("log"):
            self._remove_leftovers()
            for part in self._parts()[:-1]:
                if part.last <= oldest:
                    self.home.files.delete(part.name)
            self._rewrite([it for it in self._parts() if it.first <= oldest], is_older(oldest))

    def _rewrite(self, parts: Sequence[_Part], unwanted: pl.Expr) -> None:
        """An emptied file still marks its positions."""
        self._remove_leftovers()
        for part in parts:
            with _scanning(self.home.files, [replace(part, after=0)]) as rows:
                if rows.filter(unwanted).head(1).collect().height:
                    self._write(rows.remove(unwanted), part.first, part.last)
        self._remove_leftovers()

    def _write(self, rows: pl.LazyFrame, first: int, last: int) -> None:
        shoppers = rows.select(pl.col("shopper").drop_nulls().unique()).collect()["shopper"]
        metadata = {_SHOPPERS: bloom.filter_of(shoppers.to_numpy())}
        # Through Python, a full disk is an OSError like any other.
        rows.sink_parquet(buffer := io.BytesIO(), row_group_size=_ROWS_A_GROUP, metadata=metadata)
        self.home.files.write(f"log/v{FORMAT}-{first:017}-{last:017}.parquet", buffer.getvalue())

    def _holding(self, shoppers: Collection[int] | None, parts: list[_Part]) -> list[_Part]:
        if shoppers is None:
            return parts
        files, wanted = self.home.files, np.array([*shoppers], np.uint64)

        def may_hold(part: _Part) -> bool:
            with _naming_damage(files, [part]):
                found = pl.read_parquet_metadata(files.address(part.name), credential_provider=None)
            return _SHOPPERS not in found or bloom.may_hold_any(found[_SHOPPERS], wanted)

        with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as threads:
            return list(compress(parts, threads.map(may_hold, parts)))

    def _parts(self) -> list[_Part]:
        """In order. A file that a newer one covers is left out: a crash kept it from going."""
        return _current(self.home.files.sizes("log"))

    def _merge_small_files(self) -> None:
        small: list[_Part] = []
        for part in self._parts():
            small = [*small, part] if part.size < _LARGE_BYTES else []
        if len(small) >= _MERGE_AT:
            with _scanning(self.home.files, small) as rows:
                self._write(rows, small[0].first, small[-1].last)

    def _remove_leftovers(self) -> None:
        sizes = self.home.files.sizes("log")
        for name in sizes.keys() - {part.name for part in _current(sizes)}:
            if _NAME.fullmatch(name) or name.endswith(".draft"):
                self.home.files.delete(name)


def _current(sizes: dict[str, int]) -> list[_Part]:
    parts = []
    for name, size in sizes.items():
        if named := _NAME.fullmatch(name):
            version, first, last = map(int, named.groups())
            check_format(version, FORMAT, name)
            parts.append(_Part(first, last, version, name, size))
    kept: list[_Part] = []
    for part in sorted(parts, key=lambda part: (part.first, -part.last, -part.version)):
        reached = kept[-1].last if kept else -1
        if part.last > reached:
            # Two overlap if a drainer went on writing after it had lost its lease.
            kept.append(replace(part, after=reached) if part.first <= reached else part)
    return kept


@contextmanager
def _scanning(files: Files, parts: Sequence[_Part]) -> Iterator[pl.LazyFrame]:
    scans = [pl.LazyFrame(schema=ROWS)]
    with _naming_damage(files, parts):
        for after, run in groupby(parts, lambda part: part.after):
            rows = pl.scan_parquet(
                [files.address(part.name) for part in run],
                glob=False,
                schema=ROWS,
                missing_columns="insert",
                credential_provider=None,
            )
            scans.append(rows.remove(is_older(after)) if after else rows)
        yield pl.concat(scans[1:] or scans)


@contextmanager
def _naming_damage(files: Files, parts: Sequence[_Part]) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError, OSError:
        for part in parts:
            try:
                pl.read_parquet(files.read(part.name) or b"")
            except (pl.exceptions.PolarsError, OSError) as error:
                path = files.address(part.name)
                raise HomeError(f"{path} is damaged. Restore it or move it away: {error}") from None
        raise
