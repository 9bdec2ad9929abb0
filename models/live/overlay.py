"""Keeps a release up to date with the catalogue's updates, at a cost that goes by what changed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.updates import (
    TEXT_FIELDS,
    Baseline,
    Changes,
    ItemChanges,
    texts_of,
)
from maywant.models.core.keys import keys
from maywant.models.live.patching import with_updates


@dataclass(frozen=True)
class Overlay:
    """Prices and stock are written over the last ones. New texts are indexed all together."""

    baseline: Baseline
    priced: Artifacts  # the release, with the prices and stock of its own items
    described: ItemChanges  # of the items that are new, or whose texts are
    artifacts: Artifacts

    @classmethod
    def of(cls, release: Artifacts, since: int) -> Self:
        return cls(Baseline(release.catalogue.variants.listed, since), release, {}, release)

    def with_changes(self, pages: Iterable[ItemChanges]) -> "Overlay":
        """Each page has all the changes so far to some items. Only new texts are kept of it."""
        priced, artifacts, described = self.priced, self.artifacts, dict(self.described)
        has_new_texts = False
        for page in pages:
            offers, texts = self._sorted_out(page, described)
            described |= texts
            has_new_texts |= bool(texts)
            priced = with_updates(priced, offers, self.baseline)
            if described and not has_new_texts:
                artifacts = with_updates(artifacts, offers, self.baseline)
        if has_new_texts or not described:
            # Every worker then gives new products the same rows, and later ones come last.
            in_order = sorted(described.items(), key=lambda item: item[1]["item_id"])
            artifacts = with_updates(priced, dict(in_order), self.baseline)
        return Overlay(self.baseline, priced, described, artifacts)

    def _sorted_out(
        self, page: ItemChanges, described: ItemChanges
    ) -> tuple[ItemChanges, ItemChanges]:
        """The changes that leave the release's texts as they are, and the others."""
        variants = self.priced.catalogue.variants.vocabulary[keys(page)].tolist()
        offers, texts = {}, {}
        for (name, changes), variant in zip(page.items(), variants, strict=True):
            if name in described or self._alters_texts(variant, changes):
                texts[name] = changes
            else:
                offers[name] = {field: changes[field] for field in changes.keys() - TEXT_FIELDS}
        return offers, texts

    def _alters_texts(self, variant: int, changes: Changes) -> bool:
        if variant and not changes.keys() & TEXT_FIELDS:
            return False
        if (values := self.baseline.in_force(variant, changes)) is None or not variant:
            return values is not None
        catalogue = self.priced.catalogue
        texts = texts_of(catalogue, catalogue.variants.product.item(variant))
        return any(values[name] != texts[name] for name in values.keys() & TEXT_FIELDS)
