"""Adds a worker's feed up to the shop-wide trends."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from threading import Lock

import numpy as np

from maywant.models.artifacts import Artifacts
from maywant.models.core.arrays import Array
from maywant.models.core.clock import bucket_start
from maywant.models.live.trends import Trends
from maywant.models.queries.admission import Policy
from maywant.models.signals.activity import PACKED_FEED, time_of, unpack
from maywant.service.events.batches import feed_events, feed_texts
from maywant.service.events.feed import Feed


@dataclass(frozen=True)
class _Progress:
    """The feed, counted up to the start of some bucket."""

    trends: Trends
    position: int
    revision: int  # of the feed
    until: int = 0
    open: Array = field(default_factory=lambda: np.zeros(0, PACKED_FEED))  # events not counted yet
    texts: Mapping[int, str] = field(default_factory=dict)  # of their queries
    unknown_items: Array = field(default_factory=lambda: np.zeros(0, np.uint64))


class CounterAggregator:
    """One release's trends at any time. Counts only go forward, so it keeps some earlier ones."""

    def __init__(self, feed: Feed, included: int, kept: int = 1) -> None:
        """The release has the feed up to the position `included`."""
        self._feed, self._included, self._most = feed, included, kept
        self._kept: list[_Progress] = []  # the last used last
        self._lock = Lock()

    def at(self, now: int, artifacts: Artifacts, policy: Policy) -> Trends:
        until = bucket_start(now)
        with self._lock:
            start = self._latest_before(until, artifacts, policy)
            progress = self._with_new_events(start)
            if progress is not start or until != start.until:
                progress = _counted(progress, until, artifacts)
            self._keep(progress)
            return progress.trends

    def _latest_before(self, until: int, artifacts: Artifacts, policy: Policy) -> _Progress:
        catalogue, revision = artifacts.catalogue, self._feed.revision
        for kept in sorted(self._kept, key=lambda it: -it.until):
            if (
                kept.until <= until
                and (kept.revision, kept.trends.newcomers.policy) == (revision, policy)
                and kept.trends.fits(catalogue)
                # An item may have joined the catalogue after its first events were passed over.
                and not catalogue.vocabulary[kept.unknown_items].any()
            ):
                return kept
        return _Progress(Trends.at_release(artifacts, policy), self._included, revision)

    def _with_new_events(self, progress: _Progress) -> _Progress:
        if not (new := self._feed.after(progress.position)):
            return progress
        events = b"".join([progress.open.tobytes(), *(feed_events(data) for _, data in new)])
        texts = dict(progress.texts)
        for _, data in new:
            texts.update(feed_texts(data))
        return replace(
            progress, open=np.frombuffer(events, PACKED_FEED), texts=texts, position=new[-1][0]
        )

    def _keep(self, progress: _Progress) -> None:
        """The earliest stays longest, since every later time can be reached from it."""
        others = [it for it in self._kept if it.until != progress.until]
        if len(others) >= self._most:
            earliest = min(it.until for it in others)
            del others[next((n for n, it in enumerate(others) if it.until != earliest), 0)]
        self._kept = [*others, progress]


def _counted(progress: _Progress, until: int, artifacts: Artifacts) -> _Progress:
    closed = time_of(progress.open) < until
    if not closed.any() and until <= progress.trends.counts.until:
        return replace(progress, until=until)
    events, still_open = progress.open.compress(closed), progress.open.compress(~closed)
    activity = unpack(events, artifacts.catalogue)
    needed = set(np.unique(still_open["query"]).tolist())
    return replace(
        progress,
        trends=progress.trends.advanced(artifacts, activity, progress.texts, until),
        until=until,
        open=still_open,
        texts={key: text for key, text in progress.texts.items() if key in needed},
        unknown_items=np.union1d(progress.unknown_items, events["item"][activity["item"] == 0]),
    )
