"""A machine's own copy of a database server's controls. Requests read it, even with that down."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from maywant.models.core.errors import UnreachableError
from maywant.models.storage import schema
from maywant.models.storage.database import Database, Lock, in_file

# It is on a local disk, and what a crash loses is copied again.
_OPTIONS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
_SMALL = (schema.releases, schema.rules, schema.approvals, schema.experiments)
_GROWING = (schema.item_updates, schema.deletions, schema.merges)


class Mirror(Database):
    """It lacks `participants`, which only reports read."""

    def __init__(self, source: Database, path: Path, lock: Lock) -> None:
        self._source, self._copy = source, in_file(path, lock, _OPTIONS)
        super().__init__(self._copy._engine, str(path), lock)

    @property
    def source(self) -> Database:
        return self._source

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._source.writing() as connection:
            self.catch_up()  # so that what the writer reads meanwhile is the whole truth
            yield connection
        with suppress(UnreachableError):
            self.catch_up()

    def catch_up(self) -> None:
        if self._source.state() == self.state():
            return
        with self._copy.writing() as copy, self._source.snapshot() as source:
            ours, theirs = (it.execute(schema.state.select()).one() for it in (copy, source))
            revisions = {
                table: (getattr(ours, table.name), getattr(theirs, table.name))
                for table in (*_SMALL, *_GROWING)
            }
            # It is another home's, or has been restored from a backup.
            is_other = ours.home_id != theirs.home_id or any(a > b for a, b in revisions.values())
            for table, (known, newest) in revisions.items():
                if is_other or (known != newest and table in _SMALL):
                    copy.execute(table.delete())
                    _copy_rows(source, copy, table, sa.true())
                elif known != newest:
                    _copy_changes(source, copy, table, known)
            copy.execute(schema.state.update().values(theirs._asdict()))


def _copy_changes(source: sa.Connection, copy: sa.Connection, table: sa.Table, known: int) -> None:
    _copy_rows(source, copy, table, is_new := table.c.revision > known)
    if table is schema.deletions:  # only these take rows away: their shoppers' merges
        deleted = sa.select(table.c.shopper).where(is_new)
        theirs = schema.merges.c.shopper.in_(deleted)
        copy.execute(schema.merges.delete().where(theirs))
        _copy_rows(source, copy, schema.merges, theirs)


def _copy_rows(
    source: sa.Connection, copy: sa.Connection, table: sa.Table, which: sa.ColumnElement[Any]
) -> None:
    for rows in source.execute(table.select().where(which)).partitions():
        copy.execute(table.insert().prefix_with("OR REPLACE"), [row._asdict() for row in rows])
