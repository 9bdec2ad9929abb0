"""A worker's copy of the store's feed."""

from bisect import bisect
from threading import RLock

import polars as pl

from maywant.service.events.batches import feed_without
from maywant.service.store.interface import Record, Store, records

_MOST_BYTES = 48 * 2**20  # about a million events; older ones wait for the next training
_RECORD_OVERHEAD = 130


class Feed:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, RLock()
        self._records: list[Record] = []
        self._bytes = self._position = 0
        self.dropped_up_to = 0
        self.revision = 0  # grows when records change other than at the end

    def pull(self) -> None:
        with self._lock:
            for record in records(self._store.feed, self._position):
                self._records.append(record)
                self._position = record[0]
                self._bytes += len(record[1]) + _RECORD_OVERHEAD
                while self._bytes > _MOST_BYTES:
                    self.drop(self._records[len(self._records) // 10][0])

    def after(self, position: int) -> list[Record]:
        """Without the lock, which a pull from a hung store holds for seconds."""
        held = self._records
        return held[bisect(held, position, key=lambda record: record[0]) :]

    def drop(self, up_to: int) -> None:
        with self._lock:
            if up_to > self.dropped_up_to:
                self._records, self.dropped_up_to = self.after(up_to), up_to
                self._bytes = sum(len(data) + _RECORD_OVERHEAD for _, data in self._records)
                self._position = max(self._position, up_to)

    def reload(self) -> None:
        with self._lock:
            self._records, self._bytes, self._position = [], 0, self.dropped_up_to
            self.pull()
            self.revision += 1

    def without(self, deletions: pl.DataFrame) -> None:
        """Drop those shoppers' events from before their deletion."""
        for shopper, time in deletions.iter_rows():
            needle = shopper.to_bytes(8, "little")
            with self._lock:
                for place, (position, data) in enumerate(self._records):
                    if position <= time and needle in data:
                        self._records[place] = (position, feed_without(data, [shopper]))
                        self.revision += 1
