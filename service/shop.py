"""One worker's parts, put together, and the chores that run beside its requests."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from threading import Event, Thread

from filelock import Timeout

from models import clock
from models.controls import ControlsFile
from models.errors import StoreError
from models.event_log import EventLog, is_deleted, is_older
from models.home import Home
from models.settings import Settings
from service.archive import Archive
from service.feed import Feed
from service.logs import log, log_error
from service.memory import trim_heaps
from service.recorder import Recorder
from service.releases import Releases
from service.store import open_store
from service.store.embedded import EmbeddedStore
from service.store.interface import State

_TICK_SECONDS, _TRIM_SECONDS, _EXPIRY_SECONDS = 0.25, 5, 3_600


class Shop:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.home, self.settings = home, settings
        self.controls, self.store = ControlsFile(home), open_store(home, settings)
        self.feed = Feed(self.store)
        self.releases = Releases(home, self.controls, self.feed)
        self.archive = Archive(
            home, self.store, self.controls, lambda: self.releases.oldest_position
        )
        self.recorder = Recorder(
            self.store, self.controls, settings.journal_limit, self.archive.obsolete
        )
        self.store_state: State | None = None  # None while it cannot be reached
        self._epoch: str | None = None
        self._expiry_due = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        self._drain_embedded_leftovers()
        self.recorder.logged = EventLog(self.home).position()
        controls = self.controls.current()
        # The store's feed is free of these already, and searching it for each would be slow.
        self.feed.without({k: t for k, t in controls.deleted.items() if k not in controls.unerased})
        self.releases.follow()
        _attempt(self._follow_store)
        stop = Event()
        chores = {
            self._follow_releases: _TICK_SECONDS,
            self._follow_store: _TICK_SECONDS,
            self._refresh_trends: 4 * _TICK_SECONDS,
            self._keep_house: self.settings.drain_seconds,
            trim_heaps: _TRIM_SECONDS,
        }
        self._refresh_trends()
        threads = [
            Thread(target=_repeat, args=(*chore, stop), daemon=True) for chore in chores.items()
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()
            with closing(self.store):
                _attempt(self._last_drain)

    def _last_drain(self) -> None:
        with self.home.lock("drain"):
            self.recorder.flush()
            self.archive.drain()

    def _drain_embedded_leftovers(self) -> None:
        """A home that moves to Redis may have events waiting in its SQLite journal."""
        if self.settings.redis_url and self.home.store_file.exists():
            with self.home.lock("drain"), closing(EmbeddedStore(self.home.store_file)) as store:
                replace(self.archive, store=store).write_journal()

    def _follow_releases(self) -> None:
        self.releases.follow()

    def _follow_store(self) -> None:
        try:
            state = self.store_state = self.store.state()
        except StoreError:
            self.store_state = None
            raise
        if state.epoch is None:
            self.store.claim(self.home.ledger().home_id)
            with self.home.lock("drain"):
                self.archive.drain()
            state = self.store.state()
        self.feed.drop(self.releases.oldest_position)
        if state.epoch != self._epoch:
            self.feed.reload()
            self._epoch = state.epoch
        self.feed.pull()
        self.recorder.flush()
        for name, served in self.releases.loaded.items():
            self.store.publish(name, served.release.knowledge.tables.index)

    def _refresh_trends(self) -> None:
        controls = self.controls.current()
        self.feed.without(controls.deleted)
        for served in self.releases.loaded.values():
            served.refresh(controls)

    def _keep_house(self) -> None:
        """Whichever worker gets the lease does this for all."""
        with suppress(Timeout), self.home.lock("drain").acquire(blocking=False):
            self.archive.drain()
            self.archive.erase()
            # A worker that is late with a swap reads the lists from its release meanwhile.
            self.store.tidy(self.feed.dropped_up_to, self.releases.loaded.keys())
            if time.monotonic() >= self._expiry_due:
                self._expiry_due = time.monotonic() + _EXPIRY_SECONDS
                self._expire()
        self.recorder.logged = EventLog(self.home).position()

    def _expire(self) -> None:
        self.store.expire()
        oldest = clock.now() - round(self.settings.retention_days * clock.DAY)
        # Deleted shoppers too, since a log that was restored from a backup may have them again.
        EventLog(self.home).remove(is_older(oldest) | is_deleted(self.controls.current().deleted))


def _attempt(chore: Callable[[], None], *, failed_before: bool = False) -> bool:
    """Whether it failed. Only a change is logged."""
    name = chore.__name__.strip("_").replace("_", " ")
    try:
        chore()
    except Exception as error:
        if not failed_before:
            log_error(f"{name} failed", error)
        return True
    if failed_before:
        log(f"{name} works again")
    return False


def _repeat(chore: Callable[[], None], seconds: float, stop: Event) -> None:
    failing = False
    while not stop.wait(seconds):
        failing = _attempt(chore, failed_before=failing)
