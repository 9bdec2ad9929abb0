"""Updates to the catalogue, and which of them the shop's files have overtaken."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.keys import keys

# For each field of one item, when it was last set and to what. The time of `item_id` is that of
# the item's first update.
Changes = dict[str, tuple[int, Any]]
ItemChanges = dict[str, Changes]
TEXT_FIELDS = {
    "title": "titles",
    "category": "categories",
    "brand": "brands",
    "image_url": "image_urls",
}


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


def in_force(changes: Changes, *, is_listed: bool, since: int) -> dict[str, Any]:
    """The values that hold over a catalogue file from `since`, which may list the item."""
    return {name: value for name, (time, value) in changes.items() if time > since or not is_listed}


def texts_of(catalogue: Catalogue, product: int) -> dict[str, str | None]:
    row = product if product < len(catalogue) else 0
    return {name: getattr(catalogue.about, column)[row] for name, column in TEXT_FIELDS.items()}


def for_each_variant(catalogue: Catalogue, update: dict[str, Any]) -> list[dict[str, Any]]:
    """A group's id stands for all its variants, and texts belong to the whole product."""
    (key,) = keys([update["item_id"]]).tolist()
    product, variant = catalogue.vocabulary.row(key), catalogue.variants.vocabulary.row(key)
    shared = {k: v for k, v in update.items() if k in TEXT_FIELDS or not variant}
    if not product or not shared:
        return [update]
    siblings = np.flatnonzero(catalogue.variants.product == product).tolist()
    rows = [shared | {"item_id": catalogue.variants.ids[row]} for row in siblings if row != variant]
    return [*rows, update] if variant else rows
