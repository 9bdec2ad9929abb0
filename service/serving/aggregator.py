"""Adds a worker's feed up to the shop-wide trends."""

from threading import RLock

import numpy as np

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.core.clock import bucket_start
from maywant.models.live.trends import Trends
from maywant.models.signals.activity import PACKED_FEED, time_of, unpack
from maywant.service.events.batches import feed_events, feed_texts
from maywant.service.events.feed import Feed


class CounterAggregator:
    """One release's trends, moved forward with a clock. Going back starts from the release."""

    def __init__(self, feed: Feed, included: int, artifacts: Artifacts) -> None:
        """The release has the feed up to the position `included`."""
        self._feed, self._included, self._lock = feed, included, RLock()
        self._restart(artifacts)

    def at(self, now: int, artifacts: Artifacts) -> Trends:
        until = bucket_start(now)
        with self._lock:
            if not self._can_go_on(until, artifacts.catalogue):
                self._restart(artifacts)
            self._take_new_events()
            self._count(until, artifacts)
            return self._trends

    def _restart(self, artifacts: Artifacts) -> None:
        self._trends = Trends.at_release(artifacts)
        self._position, self._revision, self._until = self._included, self._feed.revision, 0
        self._open = np.zeros(0, PACKED_FEED)  # the events whose bucket has not closed
        self._texts: dict[int, str] = {}
        self._unknown_items: Array = np.zeros(0, np.uint64)

    def _can_go_on(self, until: int, catalogue: Catalogue) -> bool:
        if until < self._until or self._revision != self._feed.revision:
            return False
        # An item may have joined the catalogue after its first events were passed over.
        return self._trends.fits(catalogue) and not catalogue.vocabulary[self._unknown_items].any()

    def _take_new_events(self) -> None:
        if new := self._feed.after(self._position):
            events = [self._open.tobytes(), *(feed_events(data) for _, data in new)]
            self._open, self._position = np.frombuffer(b"".join(events), PACKED_FEED), new[-1][0]
            for _, data in new:
                self._texts.update(feed_texts(data))

    def _count(self, until: int, artifacts: Artifacts) -> None:
        self._until, closed = until, time_of(self._open) < until
        if not closed.any() and until <= self._trends.counts.until:
            return
        events, self._open = self._open.compress(closed), self._open.compress(~closed)
        activity = unpack(events, artifacts.catalogue.vocabulary)
        self._unknown_items = np.union1d(self._unknown_items, events["item"][activity["item"] == 0])
        self._trends = self._trends.advanced(artifacts, activity, self._texts, until)
        still_open = set(self._open["query"].tolist())
        self._texts = {key: text for key, text in self._texts.items() if key in still_open}
