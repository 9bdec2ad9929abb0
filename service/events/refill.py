"""Gives a store what it has lost, from the log. Repeating it adds nothing."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from typing import Final

import numpy as np
import polars as pl

from maywant.models.core import clock
from maywant.models.core.limits import MAX_BATCH
from maywant.models.signals.activity import PACKED_HISTORY
from maywant.service.events.batches import GENERATED_ID, Allowance, live_parts, retry_key
from maywant.service.store.interface import (
    MOST_EVENTS,
    RETRY_IDS,
    RETRY_SECONDS,
    Batch,
    Bounds,
    Record,
    Store,
    records,
    trimmed,
    with_position,
)

COLUMNS: Final = (
    "position",
    "shopper",
    "action",
    "time",
    "item_id",
    "query",
    "event_id",
    "request_id",
    "unverified",
)
_EVENTS_AT_ONCE = 50_000


def refill(store: Store, events: pl.DataFrame, after: int) -> int:
    """`events` are the log's after a position. Returns how many histories it had to write."""
    in_feed = {position for position, _ in records(store.feed, after)}
    allowance, added = Allowance(), 0
    # The events of one request stay together, since a position is there whole or not at all.
    part = (pl.col("position").rank("min") // _EVENTS_AT_ONCE).alias("part")
    for some in events.with_columns(part).partition_by("part", include_key=False):
        histories, feed = _packed(some, allowance)
        stored = store.histories(list(histories), patient=True) if histories else []
        merged = {}
        for (shopper, new), old in zip(histories.items(), stored, strict=True):
            if (both := _merged(old, b"".join(new))) != old:
                merged[shopper] = both
        added += len(merged)
        store.restore(merged, [record for record in feed if record[0] not in in_feed])
    _restore_retry_ids(store, events)
    return added


def _packed(
    events: pl.DataFrame, allowance: Allowance
) -> tuple[dict[int, list[bytes]], list[Record]]:
    histories, feed = defaultdict(list), []
    for position, request in groupby(events.iter_rows(named=True), itemgetter("position")):
        own, record = live_parts(rows := list(request), allowance)
        allowance.spend(rows)
        for shopper, packed in own.items():
            histories[shopper].append(with_position(packed, position))
        if record:
            feed.append((position, record))
    return histories, feed


def _merged(old: bytes, new: bytes) -> bytes:
    if not old and len(new) <= MOST_EVENTS * PACKED_HISTORY.itemsize:
        return new
    stored, logged = (np.frombuffer(it, PACKED_HISTORY) for it in (old, new))
    both = np.append(stored, logged[~np.isin(logged["position"], stored["position"])])
    return trimmed(both[both["position"].argsort(kind="stable")]).tobytes()


def _restore_retry_ids(store: Store, events: pl.DataFrame) -> None:
    is_recent = pl.col("position") > clock.now() - RETRY_SECONDS * clock.SECOND
    named = events.filter(is_recent, ~pl.col("event_id").str.contains(GENERATED_ID)).tail(RETRY_IDS)
    for some in named.select("event_id", "item_id").iter_slices(MAX_BATCH):
        ids = [name for row in some.to_dicts() if (name := retry_key(row))]
        store.append(Batch(ids, {}, b"", b"", 0), Bounds(0, 0, 0))
