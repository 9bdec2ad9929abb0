"""One account of what happened, from the shop's files, our log and the controls."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import polars as pl

from maywant.models.catalogue.updates import ItemChanges, in_force, was_added
from maywant.models.controls.identities import Identities, account, deleted_at, is_deleted
from maywant.models.core import clock
from maywant.models.core.actions import ACTIONS, UNDOING
from maywant.models.core.keys import keys
from maywant.models.core.pseudonyms import ADDRESS, Pseudonyms
from maywant.models.storage.event_log import CARD, ROWS
from maywant.offline.dataset.overlap import combined
from maywant.offline.reading.schema import EVENTS, ITEMS, ShopData

_COLUMNS = [name for name in EVENTS if name != "timestamp"] + ["time", "shopper", "unverified"]
_FOR_A_TRIAL = Pseudonyms()  # where nothing is kept


@dataclass(frozen=True)
class Sources:
    items: pl.DataFrame
    has_catalogue: bool  # else every item that an event names is on sale
    now_listed: list[str]  # items that an update added, and that the files list now
    events: pl.DataFrame  # EVENTS, with `time` in microseconds, `shopper` and `unverified`
    users: pl.DataFrame  # with the `shopper`'s key
    cards: pl.DataFrame  # as the log has them
    position: int
    catalogue_since: int
    future_events: int  # left out: the files date them in the future
    approved: frozenset[int] = frozenset()  # the keys of the queries that staff have approved

    def before(self, time: int) -> Sources:
        earlier = pl.col("time") < time
        return replace(self, events=self.events.filter(earlier), cards=self.cards.filter(earlier))


def with_keys(frame: pl.DataFrame, column: str, name: str) -> pl.DataFrame:
    """With the key of each id, hashed once for each distinct one."""
    ids = frame[column].unique().drop_nulls()
    key = pl.col(column).replace_strict(ids, keys(ids), default=0, return_dtype=pl.UInt64)
    return frame.with_columns(key.cast(pl.UInt64).alias(name))


def gather(
    data: ShopData,
    log: pl.DataFrame | None = None,
    identities: Identities | None = None,
    updates: Iterable[ItemChanges] = (),
    catalogue_since: int = 0,
    pseudonyms: Pseudonyms = _FOR_A_TRIAL,
) -> Sources:
    log, identities = ROWS.to_frame() if log is None else log, identities or Identities()
    files = data.events.with_columns(
        time=pl.col("timestamp").dt.epoch("us"), unverified=pl.lit(None, pl.Boolean)
    )
    in_time = files.remove(pl.col("time") > clock.now() + clock.DRIFT)
    kept = log.remove(is_deleted(identities.deletions))
    is_ahead = pl.col("time") > pl.col("position") + clock.DRIFT
    kept = kept.with_columns(time=pl.when(is_ahead).then("position").otherwise("time"))
    logged = kept.filter(pl.col("action") != CARD).with_columns(
        pl.col("action").cast(pl.Enum(ACTIONS))
    )
    exported = _by_shopper(in_time, pl.col("time"), identities, pseudonyms)
    events = combined(_teaching(exported), _teaching(logged))
    owner = account(identities.merges).alias("shopper")
    items, now_listed = _updated(data.items, updates, catalogue_since)
    return Sources(
        items=items,
        has_catalogue=not data.items.is_empty(),
        now_listed=now_listed,
        events=events.with_columns(owner, pl.when(owner == pl.col("shopper")).then("user_id")),
        users=_by_shopper(data.users, pl.lit(-1), identities, pseudonyms).unique(
            "shopper", keep="last", maintain_order=True
        ),
        cards=kept.filter(pl.col("action") == CARD).with_columns(owner),
        position=log.select(pl.col("position").max().fill_null(0)).item(),
        catalogue_since=catalogue_since,
        future_events=len(files) - len(in_time),
    )


def _by_shopper(
    rows: pl.DataFrame, time: pl.Expr, identities: Identities, pseudonyms: Pseudonyms
) -> pl.DataFrame:
    """With keys and without addresses. A deletion holds under an address and under its hash."""

    def undeleted(rows: pl.DataFrame) -> pl.DataFrame:
        return with_keys(rows, "user_id", "shopper").remove(
            time <= deleted_at(identities.deletions)
        )

    ids, rows = rows["user_id"].unique(), undeleted(rows)
    if (addresses := ids.filter(ids.str.contains(ADDRESS))).is_empty():
        return rows
    hashed = pl.col("user_id").replace(addresses, [pseudonyms(it) for it in addresses])
    return undeleted(rows.with_columns(hashed))


def _teaching(events: pl.DataFrame) -> pl.DataFrame:
    """Without returns and removals, by either name."""
    action = pl.col("action")
    undone = action.is_in(list(UNDOING)) & (pl.col("value") < 0)
    return events.select(_COLUMNS).remove(undone | action.is_in(list(UNDOING.values())))


def _updated(
    items: pl.DataFrame, updates: Iterable[ItemChanges], since: int
) -> tuple[pl.DataFrame, list[str]]:
    """With the updates that the files have not overtaken; and the added items that they list."""
    now_listed: list[str] = []
    for page in updates:
        changed = pl.col("item_id").is_in(list(page))
        listed = {row["item_id"]: row for row in items.filter(changed).iter_rows(named=True)}
        now_listed += [name for name in listed if was_added(page[name])]
        rows = [
            listed.get(name, {}) | values
            for name, changes in page.items()
            if (values := in_force(changes, is_listed=name in listed, since=since)) is not None
        ]
        items = pl.concat([items.remove(changed), pl.DataFrame(rows, schema=ITEMS)])
    return items, now_listed
