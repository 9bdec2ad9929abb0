"""One worker's parts, put together."""

from dataclasses import dataclass
from typing import Self

from maywant.models.controls.in_force import Controls
from maywant.models.core.pseudonyms import Pseudonyms
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.service.events.archive import Archive
from maywant.service.events.feed import Feed
from maywant.service.events.recorder import Recorder
from maywant.service.serving.releases import Releases
from maywant.service.store import open_store
from maywant.service.store.interface import Store


@dataclass(frozen=True)
class Components:
    home: Home
    settings: Settings
    controls: Controls
    store: Store
    feed: Feed
    releases: Releases
    archive: Archive
    recorder: Recorder
    pseudonyms: Pseudonyms

    @classmethod
    def of(cls, home: Home, settings: Settings, store: Store | None = None) -> Self:
        controls, store = Controls(home), store or open_store(home, settings)
        feed = Feed(store)
        releases = Releases(home, controls, feed, settings.blocked_queries)
        archive = Archive(home, store, controls, lambda: releases.oldest_position)
        recorder = Recorder(store, controls, settings.journal_limit, archive.obsolete)
        return cls(
            home,
            settings,
            controls,
            store,
            feed,
            releases,
            archive,
            recorder,
            Pseudonyms(home.secret),
        )
