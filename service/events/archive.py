"""Moves events between the store and the log, and removes shoppers from both."""

import io
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from maywant.models.controls.identities import is_deleted
from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.errors import StoreError
from maywant.models.signals.activity import PACKED_HISTORY
from maywant.models.storage.event_log import CARD, ROWS, EventLog
from maywant.models.storage.home import Home
from maywant.service.events.batches import Allowance, Row, batch_from_log, feed_without
from maywant.service.monitoring.logs import log
from maywant.service.store.interface import HISTORY_SECONDS, PAGE, Batch, Bounds, Record, Store

_BYTES_A_FILE = 4 * 2**20


def records(read: Callable[[int], list[Record]], after: int) -> Iterator[Record]:
    """All of the store's feed or journal after a position."""
    while True:
        page = read(after)
        yield from page
        if len(page) < PAGE:
            return
        after = page[-1][0]


@dataclass(frozen=True)
class Archive:
    """Call its methods with `Home.lock("drain")` held: that lock is the drainer's lease."""

    home: Home
    store: Store
    controls: Controls
    obsolete: Callable[[], int]  # the position up to which every release has the log

    def drain(self) -> None:
        """Make the store and the log agree."""
        self._catch_up(EventLog(self.home).position())
        self.write_journal()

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
        batches = self._refill(state.acknowledged if state.epoch else 0)
        if batches or not state.epoch:
            self.store.begin_epoch(secrets.token_hex(8))
            log("store filled from the log", batches=batches)
        self.store.acknowledge(logged)

    def _refill(self, after: int) -> int:
        """Give the store the histories and counts that it lacks and no release has yet."""
        after = max(after, self.obsolete(), clock.now() - HISTORY_SECONDS * clock.SECOND)
        there = {position for position, _ in records(self.store.feed, after)}
        with EventLog(self.home).reading(after) as rows:
            wanted = rows.filter(pl.col("position") > after, pl.col("action") != CARD).collect()
        wanted = wanted.remove(is_deleted(self.controls.identities.deleted_since(after)))
        allowance, count = Allowance(), 0
        for (position,), part in wanted.group_by("position", maintain_order=True):
            batch = batch_from_log(events := part.to_dicts(), allowance)
            allowance.spend(events)
            if position not in there and not self._in_histories(batch, position):
                self.store.append(batch, Bounds(position, 0, 0))
                count += 1
        return count

    def _in_histories(self, batch: Batch, position: int) -> bool:
        stored = self.store.histories(list(batch.histories)[:1] or [0], patient=True)
        return position in np.frombuffer(stored, PACKED_HISTORY)["position"]

    def delete(self, shopper: int) -> None:
        """Once on record it holds for every answer, and `erase` is tried until it succeeds."""
        with suppress(StoreError):
            self.drain()
        # Another replica's clock may be ahead of this one.
        time = max(clock.now(), EventLog(self.home).position())
        self.controls.identities.delete(shopper, time)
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
                self.store.replace_feed(position, feed_without(data, shoppers))
        self.store.forget(shoppers)
        EventLog(self.home).remove(is_deleted(deletions))
        self.controls.identities.mark_erased(shoppers)

    def rows_of(self, shoppers: Sequence[int]) -> list[Row]:
        self.drain()
        theirs = pl.col("shopper").is_in(pl.Series(shoppers, dtype=pl.UInt64).implode())
        with EventLog(self.home).reading() as rows:
            return rows.filter(theirs).drop("position", "shopper").collect().to_dicts()
