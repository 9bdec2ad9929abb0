"""Writes events and served cards to the store, each once."""

from collections import deque
from collections.abc import Callable, Sequence
from threading import Lock

from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.limits import MAX_BATCH
from maywant.service.events.batches import Allowance, Row, batch_of, retry_key
from maywant.service.monitoring import metrics
from maywant.service.store.interface import RETRY_IDS, Bounds, Store

_MOST_DEFERRED = 20_000


class Recorder:
    def __init__(
        self, store: Store, controls: Controls, journal_limit: int, obsolete: Callable[[], int]
    ) -> None:
        self._store, self._controls = store, controls
        self._journal_limit, self._obsolete = journal_limit, obsolete
        self._deferred: deque[tuple[int, Row]] = deque(maxlen=_MOST_DEFERRED)
        self._allowance, self._flushing = Allowance(), Lock()
        self.logged = 0  # the log's position: new ones stay above it, even if the clock goes back

    def record(self, rows: Sequence[Row]) -> int:
        """Returns how many rows were stored; the others are retries."""
        fresh: dict[bytes | int, Row] = {}
        for place, row in enumerate(rows):
            fresh.setdefault(retry_key(row) or place, row)
        while new := list(fresh.values()):
            floor, limit = max(clock.now(), self.logged + 1), self._journal_limit
            bounds = Bounds(floor, self._obsolete(), limit, max(limit, RETRY_IDS))
            if not (known := self._store.append(batch_of(new, self._allowance), bounds)):
                self._allowance.spend(new)
                break
            fresh = {name: row for name, row in fresh.items() if name not in known}
        return len(fresh)

    def defer(self, row: Row) -> None:
        """Record it soon. For what nobody was promised, so that a read never waits on a write.

        The row needs an `event_id`: a write that timed out may have happened all the same.
        """
        if len(self._deferred) == _MOST_DEFERRED:
            metrics.DROPPED.inc()
        self._deferred.append((clock.now(), row))

    def flush(self) -> None:
        with self._flushing:
            while count := min(len(self._deferred), MAX_BATCH):
                taken = [self._deferred.popleft() for _ in range(count)]
                try:
                    deleted = dict(self._controls.identities.deleted_since(taken[0][0]).iter_rows())
                    self.record([row for at, row in taken if at > deleted.get(row["shopper"], 0)])
                except BaseException:
                    self._deferred.extendleft(reversed(taken))
                    raise
