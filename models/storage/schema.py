"""The tables of the home's database. Times are microseconds, and shoppers are signed keys."""

from typing import Final

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Integer, MetaData, Table, Text

FORMAT: Final = 1
METADATA: Final = MetaData()


def _key(name: str) -> Column[int]:
    # Only as INTEGER does SQLite keep the rows themselves in the key's order.
    kind = BigInteger().with_variant(Integer, "sqlite")
    return Column(name, kind, primary_key=True, autoincrement=False)


# One row. A revision grows with each change, so a worker sees at a glance what to read again.
state = Table(
    "state",
    METADATA,
    Column("format", Integer, nullable=False),
    Column("home_id", Text, nullable=False),
    Column("releases", BigInteger, nullable=False, default=0),
    Column("merges", BigInteger, nullable=False, default=0),
    Column("rules", BigInteger, nullable=False, default=0),
    Column("approvals", BigInteger, nullable=False, default=0),
    Column("experiments", BigInteger, nullable=False, default=0),
    Column("item_updates", BigInteger, nullable=False, default=0),
    Column("deletions", BigInteger, nullable=False, default=0),
)

releases = Table(
    "releases",
    METADATA,
    _key("number"),
    Column("id", Text, nullable=False),
    Column("trained_at", BigInteger, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("activation", Integer),  # its place in the order of activations
)

rules = Table(
    "rules",
    METADATA,
    Column("name", Text, primary_key=True),
    Column("rule", Text, nullable=False),  # JSON
    Column("revision", BigInteger, nullable=False),
)

approvals = Table("approvals", METADATA, _key("key"), Column("query", Text, nullable=False))

experiments = Table(
    "experiments",
    METADATA,
    Column("name", Text, primary_key=True),
    Column("experiment", Text, nullable=False),  # JSON
    Column("started", BigInteger, nullable=False, unique=True),
    Column("stopped", BigInteger),
    Column("settled", Boolean, nullable=False, default=False),  # `participants` has all its rows
)

# What each shopper did in a stopped test. The log changes with merges and retention; this does not.
participants = Table(
    "participants",
    METADATA,
    Column("account", BigInteger, primary_key=True),
    Column("experiment", BigInteger, primary_key=True),  # by its start
    Column("arm", Text, nullable=False),
    Column("switched", Boolean, nullable=False),
    *(
        Column(name, BigInteger, nullable=False)
        for name in ("first", "last", "shown", "tapped", "impressions", "clicks", "unpriced")
    ),
    Column("revenue", sa.Double, nullable=False),
)

item_updates = Table(
    "item_updates",
    METADATA,
    _key("revision"),
    Column("item_id", Text, nullable=False, unique=True),
    Column("changes", Text, nullable=False),  # JSON
)

merges = Table(
    "merges",
    METADATA,
    _key("shopper"),
    Column("account", BigInteger, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False, default=0, index=True),
    sa.Index("merges_by_account", "account", "time"),
)

deletions = Table(
    "deletions",
    METADATA,
    _key("shopper"),
    Column("time", BigInteger, nullable=False, index=True),
    Column("revision", BigInteger, nullable=False, index=True),
    Column("erased", Boolean, nullable=False, index=True),  # from the store and the log
)
