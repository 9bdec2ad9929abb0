"""Keeps a release up to date with the catalogue's updates, at a cost that goes by what changed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.updates import TEXT_FIELDS, Changes, ItemChanges, in_force, texts_of
from maywant.models.core.keys import keys
from maywant.models.live.patching import with_updates


@dataclass(frozen=True)
class Overlay:
    """Prices and stock are written over the last ones. New texts are indexed all together."""

    since: int
    priced: Artifacts  # the release, with the prices and stock of its own items
    described: ItemChanges  # of the items that are new, or whose texts are
    artifacts: Artifacts

    @classmethod
    def of(cls, release: Artifacts, since: int) -> Self:
        return cls(since, release, {}, release)

    def with_changes(self, pages: Iterable[ItemChanges]) -> "Overlay":
        """Each page has all the changes so far to some items. Only new texts are kept of it."""
        priced, artifacts, described = self.priced, self.artifacts, dict(self.described)
        has_new_texts = False
        for page in pages:
            offers = self._offers_only(page, described)
            described |= {name: page[name] for name in page.keys() - offers.keys()}
            has_new_texts |= len(offers) < len(page)
            priced = with_updates(priced, offers, self.since)
            if described and not has_new_texts:
                artifacts = with_updates(artifacts, offers, self.since)
        if has_new_texts or not described:
            # Every worker then gives new products the same rows, and later ones come last.
            in_order = sorted(described.items(), key=lambda item: item[1]["item_id"])
            artifacts = with_updates(priced, dict(in_order), self.since)
        return Overlay(self.since, priced, described, artifacts)

    def _offers_only(self, page: ItemChanges, described: ItemChanges) -> ItemChanges:
        """The changes that leave the release's texts as they are."""
        variants = self.priced.catalogue.variants.vocabulary[keys(page)].tolist()
        return {
            name: {field: changes[field] for field in changes.keys() - TEXT_FIELDS}
            for (name, changes), variant in zip(page.items(), variants, strict=True)
            if variant and name not in described and not self._alters_texts(variant, changes)
        }

    def _alters_texts(self, variant: int, changes: Changes) -> bool:
        if not changes.keys() & TEXT_FIELDS:
            return False
        catalogue = self.priced.catalogue
        values = in_force(changes, is_listed=catalogue.variants.listed[variant], since=self.since)
        texts = texts_of(catalogue, catalogue.variants.product.item(variant))
        return any((values[name] or "") != texts[name] for name in values.keys() & TEXT_FIELDS)
