"""Keeps the releases in use loaded, and swaps them without a request noticing."""

import math
import time
from threading import RLock

from maywant.models.controls.in_force import Controls
from maywant.models.core.errors import HomeError, UnreachableError
from maywant.models.releases.manifest import manifest_of
from maywant.models.releases.release import Release
from maywant.models.storage.home import Home
from maywant.service.events.feed import Feed
from maywant.service.monitoring.logs import log, log_error
from maywant.service.serving.served import Served

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1.0, 120.0


class Releases:
    active: Served

    def __init__(self, home: Home, controls: Controls, feed: Feed, blocked: list[str]) -> None:
        self._home, self._controls, self._feed = home, controls, feed
        self._blocked, self._lock = blocked, RLock()
        self._retry_at, self._retry_pause = math.inf, _FIRST_RETRY_SECONDS
        self._seen: object = None
        self.loaded: dict[str, Served] = {}
        self.problems: dict[str, str] = {}  # why a release is not served
        self._refused: dict[str, str] = {}  # since the last try
        self.oldest_position = 0  # every release that could be activated includes this much

    def follow(self) -> None:
        """Serve what the registry names or, if that is unusable, the last one that is not."""
        experiment = self._controls.current().experiment
        in_test = experiment.releases if experiment else set()
        with self._lock:
            registry = self._home.registry()
            is_new = (registry, in_test) != self._seen
            if not is_new and time.monotonic() < self._retry_at:
                return
            # A disk may have been slow or full, or the files may have been restored since.
            pause = min(2 * self._retry_pause, _LONGEST_RETRY_SECONDS)
            self._retry_at, self._retry_pause = math.inf, _FIRST_RETRY_SECONDS if is_new else pause
            self._refused = {}
            active = next(filter(None, map(self.get, reversed(registry.activations))), None)
            if active is None and not self.loaded:
                raise HomeError(" ".join(self._refused.values()) or "There is no release.")
            if active is not None and active is not getattr(self, "active", None):
                self.active = active
                log("serving", release=active.release.id)
            in_use = filter(None, [self.active, *map(self.get, in_test)])
            self.loaded = {served.release.id: served for served in in_use}
            self.oldest_position = min(
                (self._position(it.id) for it in registry.releases), default=0
            )
            if self._home.bucket:
                self._home.drop_folders(but=[*self.loaded, *(it.id for it in registry.releases)])
            self._seen, self.problems = (registry, in_test), self._refused

    def get(self, release: str) -> Served | None:
        if served := self.loaded.get(release):
            return served
        with self._lock:
            if release not in self.loaded and release not in self._refused:
                try:
                    with self._home.release(release) as folder:
                        loaded = Release.load(folder)
                    served = Served(loaded, self._feed, self._controls.items, self._blocked)
                    served.refresh(self._controls.current())
                    self.loaded = self.loaded | {release: served}
                    self.problems = {k: v for k, v in self.problems.items() if k != release}
                except UnreachableError as error:
                    log_error("fetch release failed", error)  # `problems` is for anyone to read
                    self._refuse(release, f"Release {release} cannot be fetched from the storage.")
                except HomeError as error:
                    self._refuse(release, str(error))
                except Exception as error:  # faiss and ONNX Runtime have errors of their own
                    self._refuse(release, f"Release {release} cannot be loaded: {error}")
            return self.loaded.get(release)

    def _refuse(self, release: str, reason: str) -> None:
        if self.problems.get(release) != reason:
            log("release refused", release=release, error=reason)
        self._refused = self._refused | {release: reason}
        self.problems = self.problems | {release: reason}
        self._retry_at = time.monotonic() + self._retry_pause

    def _position(self, release: str) -> int:
        try:
            return manifest_of(self._home, release).position
        except UnreachableError:
            return self.oldest_position
        except HomeError:
            return self.active.release.manifest.position
