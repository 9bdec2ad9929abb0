"""The chores that run beside a worker's requests."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from filelock import Timeout

from maywant.models.core import clock
from maywant.models.core.errors import StoreError, UnreachableError
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.sharing import in_use
from maywant.service.events.archive import drain_embedded_leftovers
from maywant.service.store.interface import State
from maywant.service.worker.components import Components
from maywant.service.worker.memory import trim_heaps
from maywant.service.worker.scheduler import attempt, repeating

_TICK_SECONDS, _TRIM_SECONDS, _EXPIRY_SECONDS = 0.25, 5, 3_600


class Maintenance:
    def __init__(self, components: Components) -> None:
        self._components, self._home, self._store = components, components.home, components.store
        self.store_state: State | None = None  # None while it cannot be reached, or is refilled
        self._epoch: str | None = None
        self._expiry_due = 0.0
        # Earlier deletions have left the store's feed already, unless they are unfinished.
        self._deletions_seen = components.controls.current().revisions.deletions

    @contextmanager
    def running(self) -> Iterator[None]:
        components = self._components
        if components.settings.redis_url:
            drain_embedded_leftovers(self._home, components.controls)
        with suppress(UnreachableError):
            components.recorder.logged = EventLog(self._home).position()
        self._expect(components.recorder.logged)
        unerased = components.controls.identities.unerased()
        components.releases.follow()
        attempt(self._follow_store)
        components.feed.without(unerased)
        self._refresh_trends()
        chores = {
            self._follow_releases: _TICK_SECONDS,
            self._follow_store: _TICK_SECONDS,
            self._refresh_trends: 4 * _TICK_SECONDS,
            self._keep_house: components.settings.drain_seconds,
            trim_heaps: _TRIM_SECONDS,
        }
        if self._home.database_url:
            chores[self._follow_database] = _TICK_SECONDS
        try:
            with in_use(self._home), repeating(chores):
                yield
        finally:
            with closing(self._store):
                attempt(self._last_drain)

    def _last_drain(self) -> None:
        with self._home.lease("drain"):
            self._components.recorder.flush()
            self._components.archive.drain()

    def _follow_database(self) -> None:
        self._home.database.catch_up()

    def _follow_releases(self) -> None:
        self._components.releases.follow()

    def _follow_store(self) -> None:
        feed, releases = self._components.feed, self._components.releases
        try:
            state = self.store_state = self._whole_store()
        except StoreError:
            self.store_state = None
            raise
        feed.drop(releases.oldest_position)
        if state.epoch != self._epoch:
            feed.reload()
            self._epoch = state.epoch
        feed.pull()
        self._components.recorder.flush()
        for name, served in releases.loaded.items():
            self._store.publish(name, served.release.artifacts.index)

    def _whole_store(self) -> State:
        """Its state, once it has been given whatever it has lost."""
        state = self._store.state()
        if state.epoch is None or state.acknowledged < self._acknowledged:
            self.store_state = None
            self._store.claim(self._home.database.home_id)
            with self._home.lease("drain"):
                self._components.archive.drain()
            state = self._store.state()
        self._expect(state.acknowledged)
        return state

    def _expect(self, acknowledged: int) -> None:
        self._acknowledged = acknowledged
        self._store.expect(acknowledged)

    def _refresh_trends(self) -> None:
        controls = self._components.controls
        current = controls.current()
        if current.revisions.deletions > self._deletions_seen:
            self._components.feed.without(controls.identities.deleted_after(self._deletions_seen))
            self._deletions_seen = current.revisions.deletions
        for served in self._components.releases.loaded.values():
            served.refresh(current)

    def _keep_house(self) -> None:
        """Whichever worker gets the lease does this for all."""
        components = self._components
        with suppress(Timeout), self._home.lease("drain", wait=False):
            components.archive.drain_and_settle()
            components.archive.erase()
            # A worker that is late with a swap reads the lists from its release meanwhile.
            self._store.tidy(components.feed.dropped_up_to, components.releases.loaded.keys())
        components.recorder.logged = EventLog(self._home).position()
        if time.monotonic() >= self._expiry_due:
            self._expiry_due = time.monotonic() + _EXPIRY_SECONDS
            self._expire()

    def _expire(self) -> None:
        self._store.expire()
        oldest = clock.now() - round(self._components.settings.retention_days * clock.DAY)
        EventLog(self._home).expire(oldest)
