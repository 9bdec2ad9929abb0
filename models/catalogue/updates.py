"""Updates to the catalogue, and which of them the shop's files have overtaken."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from maywant.models.api.fields import ItemUpdate
from maywant.models.catalogue.indexing import PRODUCT_FIELDS, stored_attributes
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.core.keys import key
from maywant.models.text.markup import plain_text

# For each field of one item, when it was last set and to what. The time of `item_id` is that of
# the item's first update.
Changes = dict[str, tuple[int, Any]]
ItemChanges = dict[str, Changes]
# A field of our own: True where an update added the item, and False where it was deleted. Once a
# file lists an added item it is None, with that file's time, and the item leaves with the file.
PRESENT: Final = "present"
VECTOR: Final = "vector"  # another of our own: `TextVectors.stored` for the item's new text


def as_row(update: ItemUpdate) -> dict[str, Any]:
    """Its fields as the items table holds them."""
    row = update.model_dump(exclude_unset=True)
    if update.description:
        row["description"] = plain_text(update.description)
    if update.attributes is not None:
        row["attributes"] = stored_attributes(update.attributes)
    return row


def with_rows_applied(
    before: ItemChanges, rows: Iterable[Mapping[str, Any]], now: int
) -> ItemChanges:
    """All the changes so far to the items that `rows` name."""
    after: ItemChanges = {}
    for row in rows:
        item_id = row["item_id"]
        own = after.get(item_id) or before.get(item_id) or {"item_id": (now, item_id)}
        given = {name: (now, value) for name, value in row.items() if name != "item_id"}
        after[item_id] = own | given
    return after


def in_force(changes: Changes, *, is_listed: bool, since: int) -> dict[str, Any] | None:
    """The values that hold over a catalogue file from `since`. None if the item is not on offer."""
    if is_listed:
        values = {name: value for name, (time, value) in changes.items() if time > since}
        return None if values.get(PRESENT) is False else values
    time, present = changes.get(PRESENT, (0, False))
    is_added = present or (present is None and time > since)
    return {name: value for name, (_, value) in changes.items()} if is_added else None


def was_added(changes: Changes) -> bool:
    return changes.get(PRESENT, (0, None))[1] is True


@dataclass(frozen=True)
class Baseline:
    """The catalogue file behind a release."""

    listed: Array  # by variant
    since: int

    def has(self, variant: int) -> bool:
        return 0 < variant < len(self.listed)

    def in_force(self, variant: int, changes: Changes) -> dict[str, Any] | None:
        is_listed = self.has(variant) and self.listed.item(variant)
        return in_force(changes, is_listed=is_listed, since=self.since)

    def had_it_stayed(self, variant: int, changes: Changes) -> dict[str, Any]:
        return self.in_force(variant, changes | {PRESENT: (0, True)}) or {}


def for_each_variant(catalogue: Catalogue, update: dict[str, Any]) -> list[dict[str, Any]]:
    """A group's id stands for all its variants, and some fields belong to the whole product."""
    name, variants = key(update["item_id"]), catalogue.variants
    product, variant = catalogue.vocabulary.row(name), variants.vocabulary.row(name)
    is_a_group = product and not variant
    shared = update if is_a_group else {k: v for k, v in update.items() if k in PRODUCT_FIELDS}
    product = product or catalogue.vocabulary.row(key(update.get("group_id")))
    if not product or not shared:
        return [update]
    siblings = np.flatnonzero(variants.product == product).tolist()
    ids = [variants.ids[row] for row in siblings if row != variant]
    rows = [shared | {"item_id": item_id} for item_id in ids if item_id]
    return rows if is_a_group else [*rows, update]


def rows_for(catalogue: Catalogue, updates: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """One row for each variant. Only a row that says what an unknown item is adds it."""
    titled_groups = {it.get("group_id") for it in updates if it.get("title")} - {None}
    has_titles = len(catalogue.about.titles.utf8.values) > 0

    def adds(update: dict[str, Any]) -> bool:
        group = update.get("group_id")
        is_a_variant = group in titled_groups or catalogue.vocabulary.row(key(group))
        is_described = update.get("title") or is_a_variant or not has_titles
        return bool(is_described) and listed_variant(catalogue, update["item_id"]) is None

    marked = (update | {PRESENT: True} if adds(update) else update for update in updates)
    return [row for update in marked for row in for_each_variant(catalogue, update)]


def listed_variant(catalogue: Catalogue, item_id: str) -> int | None:
    """The id's own variant or, for a group, the one that stands for it."""
    variant = catalogue.variants.vocabulary.row(key(item_id))
    variant = variant or catalogue.offers.variant.item(catalogue.vocabulary.row(key(item_id)))
    return variant if catalogue.variants.listed[variant] else None
