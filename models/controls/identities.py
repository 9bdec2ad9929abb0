"""Merges and deletions. They grow with the shoppers, so workers look them up and hold none."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Final

import polars as pl
import sqlalchemy as sa

from maywant.models.core import clock
from maywant.models.core.errors import MaywantError
from maywant.models.storage import schema
from maywant.models.storage.database import Database, frame_of, next_revision, signed, unsigned
from maywant.models.storage.event_log import is_older
from maywant.models.storage.schema import deletions, merges

_MOST_MERGED = 50  # of an account's other ids, the newest; training joins them all
_MERGES = pl.Schema({"shopper": pl.UInt64(), "account": pl.UInt64(), "time": pl.Int64()})
_DELETIONS = pl.Schema({"shopper": pl.UInt64(), "time": pl.Int64()})


class MergeConflictError(MaywantError):
    """On a shared device, going on would join two people's accounts."""


@dataclass(frozen=True)
class Identity:
    keys: list[int]  # all that one person is known under, the account's first
    deleted: dict[int, int]  # those of them that were deleted, and when


NOBODY: Final = Identity([], {})


@dataclass(frozen=True)
class Identities:
    """Every merge and deletion, for work on the whole log."""

    merges: pl.DataFrame = field(default_factory=_MERGES.to_frame)
    deletions: pl.DataFrame = field(default_factory=_DELETIONS.to_frame)


def account(merges: pl.DataFrame) -> pl.Expr:
    """The key that each row's shopper has logged in to, or else their own."""
    return pl.coalesce(_by_shopper(merges, "account"), "shopper")


def deleted_at(deletions: pl.DataFrame) -> pl.Expr:
    return _by_shopper(deletions, "time")


def is_deleted(deletions: pl.DataFrame) -> pl.Expr:
    """For the rows of the log."""
    return is_older(deleted_at(deletions)).fill_null(False)


def _by_shopper(frame: pl.DataFrame, column: str) -> pl.Expr:
    kind = frame[column].dtype
    if frame.is_empty():
        return pl.lit(None, kind)
    return pl.col("shopper").replace_strict(
        frame["shopper"], frame[column], default=None, return_dtype=kind
    )


def _account_of(shopper: Any) -> sa.ColumnElement[int]:
    own = merges.alias()
    merged_into = sa.select(own.c.account).where(own.c.shopper == shopper)
    return sa.func.coalesce(merged_into.scalar_subquery(), shopper)


def _identity_query() -> sa.Select[int, int, int]:
    account = _account_of(sa.bindparam("shopper"))
    others = sa.select(*merges.c["shopper", "time"]).where(merges.c.account == account)
    newest = others.order_by(merges.c.time.desc()).limit(sa.bindparam("most")).subquery()
    keys = sa.union_all(sa.select(newest), sa.select(account, sa.literal(0))).subquery()
    known = keys.outerjoin(deletions, deletions.c.shopper == keys.c.shopper)
    return sa.select(keys.c.time, keys.c.shopper, deletions.c.time).select_from(known)


_IDENTITY = _identity_query()


@dataclass(frozen=True)
class IdentityTable:
    database: Database

    def of(self, shopper: int, *, whole: bool = False) -> Identity:
        """Unless `whole`, with only the newest of the ids that have logged in to the account."""
        most = 2**62 if whole else _MOST_MERGED
        rows = sorted(self.database.look_up(_IDENTITY, shopper=signed(shopper), most=most))
        deleted = {unsigned(key): time for _, key, time in rows if time is not None}
        return Identity([unsigned(key) for _, key, _ in rows], deleted)

    def merge(self, shopper: int, into: int) -> None:
        shopper = signed(shopper)
        with self.database.writing() as connection:
            both = sa.select(_account_of(shopper), _account_of(signed(into)))
            own, wanted = connection.execute(both).one()
            if own == wanted:
                return
            if own != shopper:
                raise MergeConflictError("it belongs to another account already.")
            change = {"account": wanted, "revision": next_revision(connection, merges)}
            connection.execute(merges.update().filter_by(account=shopper).values(change))
            connection.execute(merges.insert().values(shopper=shopper, time=clock.now(), **change))

    def delete(self, shopper: int, time: int) -> None:
        """With every id that is merged with theirs."""
        with self.database.writing() as connection:
            keys = [signed(key) for key in self.of(shopper, whole=True).keys]
            theirs = [{"key": key} for key in keys]
            for table in (merges, deletions):
                connection.execute(
                    table.delete().where(table.c.shopper == sa.bindparam("key")), theirs
                )
            took_part = schema.participants.c.account == sa.bindparam("key")
            connection.execute(schema.participants.delete().where(took_part), theirs)
            deletion = {"time": time, "revision": next_revision(connection, deletions)}
            rows = [deletion | {"shopper": key, "erased": False} for key in keys]
            connection.execute(deletions.insert(), rows)

    def mark_erased(self, shoppers: Iterable[int]) -> None:
        one = deletions.update().where(deletions.c.shopper == sa.bindparam("key"))
        with self.database.writing() as connection:
            done = one.values(erased=True, revision=next_revision(connection, deletions))
            connection.execute(done, [{"key": signed(it)} for it in shoppers])

    def unerased(self) -> pl.DataFrame:
        """The deletions whose shoppers may still be in the store or the log."""
        return self._few_deletions(deletions.c.erased == sa.false())

    def deleted_since(self, time: int) -> pl.DataFrame:
        return self._few_deletions(deletions.c.time >= time)

    def deleted_after(self, revision: int) -> pl.DataFrame:
        return self._few_deletions(deletions.c.revision > revision)

    def everyone(self) -> Identities:
        merged = sa.select(*merges.c[tuple(_MERGES)])
        deleted = sa.select(*deletions.c[tuple(_DELETIONS)])
        pages = self.database.pages
        return Identities(frame_of(pages(merged), _MERGES), frame_of(pages(deleted), _DELETIONS))

    def _few_deletions(self, which: sa.ColumnElement[bool]) -> pl.DataFrame:
        rows = self.database.rows(sa.select(*deletions.c["shopper", "time"]).where(which))
        return frame_of([rows], _DELETIONS)
