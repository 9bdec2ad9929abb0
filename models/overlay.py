"""Keeps a release up to date with the catalogue's updates, at a cost that goes by what changed."""

from dataclasses import dataclass
from typing import Any, Self

from models.catalogue import Catalogue
from models.controls import ItemChanges
from models.keys import keys
from models.knowledge import Knowledge
from models.updates import TEXT_FIELDS, texts_of, with_updates


@dataclass(frozen=True)
class Overlay:
    """Prices and stock are written over the last ones. New texts are indexed all together."""

    since: int
    changes: ItemChanges
    priced: Knowledge  # the release, with the prices and stock of its own items
    described: ItemChanges  # of the items that are new, or whose texts are
    knowledge: Knowledge

    @classmethod
    def of(cls, release: Knowledge, since: int) -> Self:
        return cls(since, {}, release, {}, release)

    def up_to(self, changes: ItemChanges) -> "Overlay":
        """`changes` are all so far, and share with the earlier ones what has not changed."""
        fresh = {name: new for name, new in changes.items() if new is not self.changes.get(name)}
        catalogue, offers, described = self.priced.catalogue, {}, dict(self.described)
        variants = catalogue.variants.vocabulary[keys(fresh)].tolist()
        for (name, given), variant in zip(fresh.items(), variants, strict=True):
            if not variant or name in described or _alters_texts(catalogue, variant, given):
                described[name] = given
            else:
                offers[name] = {field: given[field] for field in given.keys() - TEXT_FIELDS}
        priced = with_updates(self.priced, offers, self.since)
        if len(offers) < len(fresh):
            knowledge = with_updates(priced, described, self.since)
        else:
            knowledge = with_updates(self.knowledge, offers, self.since) if described else priced
        return Overlay(self.since, changes, priced, described, knowledge)


def _alters_texts(catalogue: Catalogue, variant: int, given: dict[str, tuple[int, Any]]) -> bool:
    if not (fields := given.keys() & TEXT_FIELDS):
        return False
    texts = texts_of(catalogue, catalogue.variants.product.item(variant))
    return any((given[field][1] or "") != texts[field] for field in fields)
