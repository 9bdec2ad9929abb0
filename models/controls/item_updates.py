"""The catalogue updates. Each item has one row, however often it has been updated."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
import sqlalchemy as sa

from maywant.models.catalogue.updates import PRESENT, ItemChanges, was_added, with_rows_applied
from maywant.models.core import clock
from maywant.models.storage.database import MOST_VALUES, Database, next_revision
from maywant.models.storage.schema import item_updates


@dataclass(frozen=True)
class ItemUpdateTable:
    database: Database

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Each row has an `item_id`, and the fields that change."""
        with self.database.writing() as connection:
            before = self.of([row["item_id"] for row in rows])
            write_changes(connection, with_rows_applied(before, rows, clock.now()))

    def hand_over(self, item_ids: Sequence[str], since: int) -> None:
        """A catalogue file from `since` lists these, so from now on they come and go with it."""
        if not (item_ids and since):
            return
        with self.database.writing() as connection:
            added = {name: it for name, it in self.of(item_ids).items() if was_added(it)}
            write_changes(connection, {n: it | {PRESENT: (since, None)} for n, it in added.items()})

    def of(self, item_ids: Sequence[str]) -> ItemChanges:
        found: ItemChanges = {}
        for start in range(0, len(item_ids), MOST_VALUES):
            some = item_updates.c.item_id.in_(item_ids[start : start + MOST_VALUES])
            found |= _parsed(self.database.rows(item_updates.select().where(some)))
        return found

    def pages(self, after: int = 0) -> Iterator[ItemChanges]:
        """Of the items that have changed after a revision."""
        query = item_updates.select().where(item_updates.c.revision > after)
        return map(_parsed, self.database.pages(query))


def write_changes(connection: sa.Connection, changes: ItemChanges) -> None:
    if not changes:
        return
    first = next_revision(connection, item_updates, len(changes))
    rows = [
        {"revision": revision, "item_id": item_id, "changes": orjson.dumps(own).decode()}
        for revision, (item_id, own) in enumerate(changes.items(), first)
    ]
    earlier = item_updates.c.item_id == sa.bindparam("id")
    connection.execute(item_updates.delete().where(earlier), [{"id": it} for it in changes])
    connection.execute(item_updates.insert(), rows)


def _parsed(rows: Sequence[Any]) -> ItemChanges:
    return {
        item_id: {name: (time, value) for name, (time, value) in orjson.loads(changes).items()}
        for _, item_id, changes in rows
    }
