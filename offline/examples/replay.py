"""Meets each case with what a service would have known at its instant."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from maywant.models.artifacts import Artifacts
from maywant.models.context import Context
from maywant.models.core.actions import CLICK
from maywant.models.core.arrays import Array
from maywant.models.core.clock import MINUTE, bucket_start
from maywant.models.core.tasks import Task
from maywant.models.features.contract import FeatureUse
from maywant.models.releases.manifest import MANIFEST, Manifest
from maywant.models.releases.release import Release, calendar_of, load_networks
from maywant.models.signals.activity import NO_ACTIVITY, PACKED, joined, stamp, unpack
from maywant.models.signals.shopper import load_history
from maywant.offline.dataset.corpus import Corpus, packed


@dataclass(frozen=True)
class TimeFold:
    """Tables that were built at `start`, and the events from then until `end`."""

    start: int
    end: int
    folder: Path  # a release, or one in the making
    snapshot: str  # the folder in it that has those tables
    manifest: Manifest  # it names the tables, and the only networks that a replay has
    networks: Path  # the release that holds those
    events: Array  # packed, oldest first
    texts: Mapping[int, str]
    in_histories: bool  # the shoppers table has these events already

    @classmethod
    def of_release(cls, folder: Path, corpus: Corpus, end: int) -> Self:
        manifest = Manifest.read(folder / MANIFEST)
        events = corpus.between(manifest.end, end)
        later = (packed(events), corpus.texts(events))
        return cls(manifest.end, end, folder, "tables", manifest, folder, *later, False)

    def with_networks(self, release: Path, features: Mapping[Task, list[FeatureUse]]) -> TimeFold:
        manifest = self.manifest.model_copy(update={"features": dict(features)})
        return replace(self, manifest=manifest, networks=release)

    def cases(self, cases: pl.DataFrame) -> pl.DataFrame:
        return cases.filter(pl.col("time").is_between(self.start, self.end, closed="left"))


def replay(fold: TimeFold, cases: pl.DataFrame) -> Iterator[tuple[Context, dict[str, Any]]]:
    """`cases` must be oldest first."""
    manifest = fold.manifest
    artifacts = Artifacts.load(fold.folder, manifest.tables, fold.snapshot)
    networks = load_networks(fold.networks, manifest)
    serving = Release("", manifest, artifacts, networks, calendar_of(manifest)).serving()
    activity = unpack(fold.events, artifacts.catalogue)
    times, counted = activity["time"].copy(), 0
    later = NO_ACTIVITY if fold.in_histories else activity
    later = later[np.argsort(later["shopper"], kind="stable")]
    owners = later["shopper"].copy()
    for case in cases.iter_rows(named=True):
        key, now = np.uint64(case["shopper"]), case["time"]
        if (until := bucket_start(now)) > serving.trends.counts.until:
            closed = int(times.searchsorted(until))
            trends = serving.trends.advanced(artifacts, activity[counted:closed], fold.texts, until)
            serving, counted = replace(serving, trends=trends), closed
        own = later[owners.searchsorted(key) : owners.searchsorted(key, "right")]
        if given := case.get("given"):
            chosen = np.zeros(len(given), PACKED)
            chosen["stamp"], chosen["item"] = stamp(now - MINUTE, CLICK, False), given
            own = joined([own, unpack(chosen, artifacts.catalogue)])
        shopper = load_history(artifacts.shoppers, [case["shopper"]], now, own)
        if case.get("anonymous"):
            shopper = replace(load_history(artifacts.shoppers, [], now), key=shopper.key)
        yield serving.with_shopper(shopper), case
