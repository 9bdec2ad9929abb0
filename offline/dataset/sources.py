"""One account of what happened, from the shop's files, our log and the controls."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import polars as pl

from maywant.models.catalogue.updates import ItemChanges, in_force
from maywant.models.controls.identities import Identities, account, deleted_at, is_deleted
from maywant.models.core import clock
from maywant.models.core.actions import ACTIONS
from maywant.models.core.keys import keys
from maywant.models.storage.event_log import CARD, ROWS
from maywant.models.text.normalization import query_key
from maywant.offline.reading.schema import EVENTS, ITEMS, ShopData

_SAME_EVENT_WITHIN = clock.MINUTE
_COLUMNS = [name for name in EVENTS if name != "timestamp"] + ["time", "shopper"]


@dataclass(frozen=True)
class Sources:
    items: pl.DataFrame
    events: pl.DataFrame  # EVENTS, with `time` in microseconds and the `shopper`'s key
    users: pl.DataFrame  # with the `shopper`'s key
    cards: pl.DataFrame  # as the log has them
    position: int
    catalogue_since: int
    future_events: int  # left out: dated more than a day ahead

    def before(self, time: int) -> "Sources":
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
) -> Sources:
    log, identities = ROWS.to_frame() if log is None else log, identities or Identities()
    files = with_keys(data.events, "user_id", "shopper").with_columns(
        time=pl.col("timestamp").dt.epoch("us")
    )
    deletion = deleted_at(identities.deletions)
    files = files.filter((pl.col("time") > deletion).fill_null(True))
    kept = log.remove(is_deleted(identities.deletions))
    logged = kept.filter(pl.col("action") != CARD).with_columns(
        pl.col("action").cast(pl.Enum(ACTIONS))
    )
    events = _combined(files.select(_COLUMNS), logged.select(_COLUMNS))
    in_time = events.remove(pl.col("time") > clock.now() + clock.DAY)
    owner = account(identities.merges).alias("shopper")
    return Sources(
        items=_updated(data.items, updates, catalogue_since),
        events=in_time.with_columns(owner, pl.when(owner == pl.col("shopper")).then("user_id")),
        users=with_keys(data.users, "user_id", "shopper").filter(deletion.is_null()),
        cards=kept.filter(pl.col("action") == CARD).with_columns(owner),
        position=log.select(pl.col("position").max().fill_null(0)).item(),
        catalogue_since=catalogue_since,
        future_events=len(events) - len(in_time),
    )


def _combined(files: pl.DataFrame, logged: pl.DataFrame) -> pl.DataFrame:
    """For the time and the actions that the files cover they win, but not over a card's events."""
    if logged.is_empty():
        return files
    logged = logged.filter(pl.col("event_id").is_first_distinct())
    spans = files.group_by("action").agg(start=pl.col("time").min(), end=pl.col("time").max())
    covered = pl.col("time").is_between("start", "end").fill_null(False)
    in_files = pl.col("event_id").is_in(files["event_id"].drop_nulls().implode())
    logged = (
        logged.join(spans, on="action", how="left", maintain_order="left")
        .filter(pl.col("request_id").is_not_null() | ~(covered | in_files))
        .select(_COLUMNS)
    )
    from_cards = logged.drop_nulls("request_id")
    files = files.join(from_cards, on="event_id", how="anti")
    return pl.concat([_without_matches(files, from_cards), logged])


def _without_matches(files: pl.DataFrame, logged: pl.DataFrame) -> pl.DataFrame:
    """Without the row nearest in time to each logged event, if it is otherwise the same."""
    same = ["shopper", "action", "item_id", "spelling"]

    def comparable(events: pl.DataFrame) -> pl.DataFrame:
        spelling = pl.col("query").map_elements(query_key, pl.UInt64).fill_null(0)
        return events.with_columns(pl.col("item_id").fill_null(""), spelling=spelling).sort("time")

    numbered = files.with_row_index("row")
    theirs = numbered.join(logged, on=["shopper", "action"], how="semi")
    matches = comparable(logged).join_asof(
        comparable(theirs).select(*same, "time", "row"),
        on="time",
        by=same,
        strategy="nearest",
        tolerance=_SAME_EVENT_WITHIN,
        check_sortedness=False,
    )
    return numbered.join(matches, on="row", how="anti").drop("row")


def _updated(items: pl.DataFrame, updates: Iterable[ItemChanges], since: int) -> pl.DataFrame:
    """The catalogue with the updates that the shop's files have not overtaken."""
    for page in updates:
        changed = pl.col("item_id").is_in(list(page))
        listed = {row["item_id"]: row for row in items.filter(changed).iter_rows(named=True)}
        rows = [
            listed.get(name, {}) | in_force(changes, is_listed=name in listed, since=since)
            for name, changes in page.items()
        ]
        items = pl.concat([items.remove(changed), pl.DataFrame(rows, schema=ITEMS)])
    return items
