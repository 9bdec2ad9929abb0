"""The default store: one SQLite file, shared by the workers of one machine."""

import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, LifoQueue
from threading import Lock
from typing import Any

import numpy as np
from filelock import FileLock

from maywant.models.core.errors import StoreError
from maywant.models.signals.activity import PACKED_HISTORY
from maywant.models.storage.documents import check_format
from maywant.service.store.interface import (
    EVENT_BYTES,
    FORMAT,
    HISTORY_SECONDS,
    JOURNAL_FULL,
    MOST_EVENTS,
    PAGE,
    RETRY_SECONDS,
    Batch,
    Bounds,
    Record,
    State,
    Store,
    trimmed,
    with_position,
)

_TABLES = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS state (one PRIMARY KEY, position, waiting, epoch, acknowledged);
INSERT OR IGNORE INTO state VALUES (1, 0, 0, NULL, 0);
CREATE TABLE IF NOT EXISTS journal (position INTEGER PRIMARY KEY, size, data);
CREATE TABLE IF NOT EXISTS feed (position INTEGER PRIMARY KEY, data);
CREATE TABLE IF NOT EXISTS ids (number INTEGER PRIMARY KEY, id UNIQUE, expires);
CREATE TABLE IF NOT EXISTS histories (shopper INTEGER PRIMARY KEY, expires, data);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_OPTIONS = """
-- In WAL mode only FULL syncs each commit, and on macOS only with fullfsync.
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
-- One batch of events changes about as many pages as the default, 1000.
PRAGMA wal_autocheckpoint = 10000;
"""
_SIGN = 2**63  # SQLite's integers are signed
_MOST_VALUES = 900  # in one statement: before SQLite 3.32 the limit is 999
_PATIENCE_SECONDS = 10


class EmbeddedStore(Store):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: LifoQueue[sqlite3.Connection] = LifoQueue()  # the last has the warm cache
        self._thread_turn = Lock()  # so that only other processes have to poll for theirs
        self._process_turn = FileLock(f"{path}-lock", _PATIENCE_SECONDS)
        [(version,)] = self._read("PRAGMA user_version")
        check_format(version, FORMAT, path)
        if not version:
            with self._writing() as database:
                database.executescript(_TABLES)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            try:
                database = self._idle.get_nowait()
            except Empty:
                database = sqlite3.connect(
                    self._path,
                    timeout=_PATIENCE_SECONDS,
                    isolation_level=None,
                    check_same_thread=False,
                )
                database.executescript(_OPTIONS)
            try:
                yield database
            finally:
                self._idle.put(database)
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"{self._path.name}: {error}") from None

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """Before SQLite 3.51.3, a commit during another's checkpoint can corrupt the file."""
        with (
            self._thread_turn,
            self._connection() as database,
            self._process_turn.acquire(poll_interval=0.001),
        ):
            yield database

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._writing() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    def _read(self, query: str, *values: Any) -> list[Any]:
        with self._connection() as database:
            return database.execute(query, values).fetchall()

    def append(self, batch: Batch, bounds: Bounds) -> set[bytes]:
        now, position = int(time.time()), bounds.floor
        with self._transaction() as database:
            if batch.journal:
                if known := {
                    name for (name,) in _unexpired(database, "id FROM ids", "id", batch.ids)
                }:
                    return known
                last, waiting = database.execute("SELECT position, waiting FROM state").fetchone()
                if waiting >= bounds.journal_limit:
                    raise StoreError(JOURNAL_FULL)
                position = max(last + 1, position)
                database.execute(
                    "UPDATE state SET position = ?, waiting = waiting + ?", (position, batch.size)
                )
                database.execute(
                    "INSERT INTO journal VALUES (?, ?, ?)", (position, batch.size, batch.journal)
                )
            if batch.feed:
                database.execute("REPLACE INTO feed VALUES (?, ?)", (position, batch.feed))
            if batch.ids:
                database.executemany(
                    "REPLACE INTO ids (id, expires) VALUES (?, ?)",
                    [(name, now + RETRY_SECONDS) for name in batch.ids],
                )
                database.execute(
                    "DELETE FROM ids WHERE number <= (SELECT max(number) FROM ids) - ?",
                    [bounds.retry_ids],
                )
            old = _histories(database, batch.histories)
            extended = {
                shopper: _extended(old.get(shopper, b""), new, position, bounds.obsolete)
                for shopper, new in batch.histories.items()
            }
            _write_histories(database, extended)
        return set()

    def histories(self, shoppers: Sequence[int], *, patient: bool = False) -> list[bytes]:
        with self._connection() as database:
            found = _histories(database, shoppers)
        return [found.get(shopper, b"") for shopper in shoppers]

    def forget(self, shoppers: Sequence[int]) -> None:
        with self._transaction() as database:
            database.executemany(
                "DELETE FROM histories WHERE shopper = ?", [(key - _SIGN,) for key in shoppers]
            )
        # The write-ahead log still holds the old pages.
        with self._writing() as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def feed(self, after: int) -> list[Record]:
        return self._read(
            "SELECT position, data FROM feed WHERE position > ? ORDER BY 1 LIMIT ?", after, PAGE
        )

    def restore(self, histories: Mapping[int, bytes], feed: Sequence[Record]) -> None:
        with self._transaction() as database:
            _write_histories(database, histories)
            database.executemany("REPLACE INTO feed VALUES (?, ?)", feed)

    def journal(self, after: int) -> list[Record]:
        return self._read(
            "SELECT position, data FROM journal WHERE position > ? ORDER BY 1 LIMIT ?", after, PAGE
        )

    def acknowledge(self, position: int) -> None:
        with self._transaction() as database:
            database.execute(
                "UPDATE state SET acknowledged = :done, position = max(position, :done), waiting ="
                " waiting - (SELECT coalesce(sum(size), 0) FROM journal WHERE position <= :done)",
                {"done": position},
            )
            database.execute("DELETE FROM journal WHERE position <= ?", [position])

    def tidy(self, feed_up_to: int, releases: Collection[str]) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM feed WHERE position <= ?", [feed_up_to])

    def expire(self) -> None:
        with self._transaction() as database:
            for table in ("ids", "histories"):
                database.execute(f"DELETE FROM {table} WHERE expires <= ?", [int(time.time())])

    def state(self) -> State:
        return State(*self._read("SELECT epoch, acknowledged, waiting FROM state")[0])

    def begin_epoch(self, name: str) -> None:
        with self._transaction() as database:
            database.execute("UPDATE state SET epoch = ?", [name])

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


def _unexpired(
    database: sqlite3.Connection, selection: str, column: str, values: Sequence[Any]
) -> Iterator[Any]:
    for start in range(0, len(values), _MOST_VALUES):
        some = values[start : start + _MOST_VALUES]
        query = (
            f"SELECT {selection} WHERE expires > ? AND {column} IN ({','.join('?' * len(some))})"
        )
        yield from database.execute(query, [int(time.time()), *some])


def _histories(database: sqlite3.Connection, shoppers: Collection[int]) -> dict[int, bytes]:
    signed = [key - _SIGN for key in shoppers]
    rows = _unexpired(database, "shopper, data FROM histories", "shopper", signed)
    return {key + _SIGN: data for key, data in rows}


def _write_histories(database: sqlite3.Connection, histories: Mapping[int, bytes]) -> None:
    expires = int(time.time()) + HISTORY_SECONDS
    rows = [(shopper - _SIGN, expires, data) for shopper, data in histories.items()]
    database.executemany("REPLACE INTO histories VALUES (?, ?, ?)", rows)


def _extended(old: bytes, new: bytes, position: int, obsolete: int) -> bytes:
    start = 0
    while (
        start < len(old)
        and int.from_bytes(old[start + EVENT_BYTES : start + EVENT_BYTES + 8], "little") <= obsolete
    ):
        start += EVENT_BYTES + 8
    history = old[start:] + with_position(new, position)
    if len(history) <= MOST_EVENTS * PACKED_HISTORY.itemsize:
        return history
    return trimmed(np.frombuffer(history, PACKED_HISTORY)).tobytes()
