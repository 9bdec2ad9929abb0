"""Moves events between the store and the log, and removes shoppers from both."""

import io
import secrets
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

import polars as pl

from maywant.models.controls.identities import is_deleted
from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.errors import StoreError, UnreachableError
from maywant.models.experiments.report import settle
from maywant.models.storage.event_log import CARD, ROWS, EventLog
from maywant.models.storage.home import Home
from maywant.service.events import refill
from maywant.service.events.batches import Row, feed_without
from maywant.service.monitoring.logs import log
from maywant.service.store.embedded import EmbeddedStore
from maywant.service.store.interface import (
    HISTORY_SECONDS,
    Record,
    Store,
    records,
)

_BYTES_A_FILE = 4 * 2**20


@dataclass(frozen=True)
class Archive:
    """Call its methods with `Home.lease("drain")` held."""

    home: Home
    store: Store
    controls: Controls
    obsolete: Callable[[], int]  # the position up to which every release has the log

    def drain(self) -> None:
        """Make the store and the log agree."""
        self._catch_up(EventLog(self.home).position())
        self.write_journal()

    def drain_and_settle(self) -> None:
        """A test that has stopped gets its final result, once the log has all its events."""
        began = clock.now()
        self.drain()
        settle(EventLog(self.home), self.controls, logged_until=began)

    def write_journal(self) -> None:
        """Write, sync, and only then acknowledge. What a crash left unacknowledged is skipped."""
        event_log, started = EventLog(self.home), clock.now()
        while taken := self._next_records():
            logged = event_log.position()
            if fresh := [record for record in taken if record[0] > logged]:
                event_log.append(self._rows(fresh), fresh[0][0], fresh[-1][0])
            self.store.acknowledge(taken[-1][0])
            if taken[-1][0] >= started:
                return

    def _next_records(self) -> list[Record]:
        taken, size = [], 0
        for record in records(self.store.journal, 0):
            taken.append(record)
            if (size := size + len(record[1])) > _BYTES_A_FILE:
                break
        return taken

    def _rows(self, taken: list[Record]) -> pl.DataFrame:
        lines = b"\n".join(
            data.replace(b'{"shopper"', b'{"position":%d,"shopper"' % position)
            for position, data in taken
        )
        rows = pl.read_ndjson(io.BytesIO(lines), schema=ROWS)
        return rows.remove(is_deleted(self.controls.identities.deleted_since(taken[0][0])))

    def _catch_up(self, logged: int) -> None:
        """A store that is behind the log is new, was emptied, or came back from an older copy."""
        state = self.store.state()
        if state.epoch and state.acknowledged >= logged:
            return
        after = state.acknowledged if state.epoch else 0
        after = max(after, self.obsolete(), clock.now() - HISTORY_SECONDS * clock.SECOND)
        with EventLog(self.home).reading(after) as rows:
            wanted = rows.filter(pl.col("position") > after, pl.col("action") != CARD)
            events = wanted.select(refill.COLUMNS).collect()
        events = events.remove(is_deleted(self.controls.identities.deleted_since(after)))
        added = refill.refill(self.store, events, after)
        if added or not state.epoch:
            self.store.begin_epoch(secrets.token_hex(8))
            log("store filled from the log", histories=added)
        self.store.acknowledge(logged)

    def delete(self, shopper: int) -> None:
        """Once on record it holds for every answer, and `erase` is tried until it succeeds."""
        logged = 0
        with suppress(StoreError, UnreachableError):
            self.drain()
        with suppress(UnreachableError):
            logged = EventLog(self.home).position()
        # Another replica's clock may be ahead of this one.
        self.controls.identities.delete(shopper, max(clock.now(), logged))
        self.erase()

    def erase(self) -> None:
        """Remove from the store and the log the shoppers whose deletion is unfinished."""
        deletions = self.controls.identities.unerased()
        if not (shoppers := deletions["shopper"].to_list()):
            return
        self.drain()
        needles = [shopper.to_bytes(8, "little") for shopper in shoppers]
        for position, data in records(self.store.feed, 0):
            if any(needle in data for needle in needles):
                self.store.restore({}, [(position, feed_without(data, shoppers))])
        self.store.forget(shoppers)
        EventLog(self.home).remove(is_deleted(deletions), of=shoppers)
        self.controls.identities.mark_erased(shoppers)

    def rows_of(self, shoppers: Sequence[int]) -> list[Row]:
        self.drain()
        theirs = pl.col("shopper").is_in(pl.Series(shoppers, dtype=pl.UInt64).implode())
        with EventLog(self.home).reading(of=shoppers) as rows:
            return rows.filter(theirs).drop("position", "shopper").collect().to_dicts()


def drain_embedded_leftovers(home: Home, controls: Controls) -> None:
    """A home that moves on may have events waiting in its SQLite journal."""
    if home.store_file.exists():
        with home.lease("drain"), closing(EmbeddedStore(home.store_file)) as store:
            Archive(home, store, controls, lambda: 0).write_journal()
