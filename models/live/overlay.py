"""Keeps a release up to date with the catalogue's updates, at a cost that goes by what changed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.updates import Baseline, ItemChanges
from maywant.models.core.keys import keys
from maywant.models.live.patching import with_updates


@dataclass(frozen=True)
class Overlay:
    baseline: Baseline
    artifacts: Artifacts

    @classmethod
    def of(cls, release: Artifacts, since: int) -> Self:
        return cls(Baseline(release.catalogue.variants.listed, since), release)

    def with_changes(self, pages: Iterable[ItemChanges]) -> Overlay:
        """Each page has all the changes so far to some items."""
        artifacts, new = self.artifacts, ItemChanges()
        for page in pages:
            variants = artifacts.catalogue.variants.vocabulary[keys(page)].tolist()
            known = {}
            for (name, changes), variant in zip(page.items(), variants, strict=True):
                if variant:
                    known[name] = changes
                elif self.baseline.in_force(0, changes) is not None:
                    new[name] = changes
            artifacts = with_updates(artifacts, known, self.baseline)
        # In the order of their arrival, which a worker that saw them arrive has too.
        in_order = dict(sorted(new.items(), key=lambda item: item[1]["item_id"]))
        return Overlay(self.baseline, with_updates(artifacts, in_order, self.baseline))
