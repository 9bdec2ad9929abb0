"""Events as rows of the log, and rows as the bytes that a store keeps."""

import secrets
import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, Final

import numpy as np
import orjson
from xxhash import xxh3_128_digest

from maywant.models.api.requests import Event
from maywant.models.core import clock
from maywant.models.core.actions import ACTIONS, SHOWN, UNDOING, Action
from maywant.models.core.arrays import Array
from maywant.models.core.keys import key
from maywant.models.core.pseudonyms import Pseudonyms
from maywant.models.signals.activity import MEMORY, PACKED_FEED, stamp
from maywant.models.text.normalization import query_key
from maywant.service.store.interface import Batch

Row = dict[str, Any]  # some of event_log.ROWS

_CODES = {action: code for code, action in enumerate(ACTIONS) if action not in UNDOING.values()}
_EVENT = struct.Struct("<qQQ")
GENERATED_ID: Final = r"^[0-9a-f]{24}-\d+$"
_BYTES_A_ROW = 1_000  # larger rows take more of the journal's limit
_MOST_TALLIES = 100_000
_query_key = lru_cache(maxsize=10_000)(query_key)


def new_request_id(shopper: int) -> str:
    """It starts with the shopper's key, so that a `shown` event needs nothing else."""
    return f"{shopper:016x}{secrets.token_hex(8)}"


def _owner(request_id: str) -> int:
    try:
        return int.from_bytes(bytes.fromhex(request_id)[:8]) if len(request_id) == 32 else 0
    except ValueError:
        return 0


def is_ahead(event: Event, now: int) -> bool:
    """As when a local time is sent as UTC."""
    return event.timestamp is not None and clock.micros(event.timestamp) > now + clock.DRIFT


def rows_of(events: Sequence[Event], now: int, pseudonyms: Pseudonyms) -> list[Row]:
    """Events without a time, or dated after `now`, keep their order just before it."""
    return [
        {
            "shopper": key(user_id) or _owner(event.request_id or ""),
            "user_id": user_id,
            "action": _action(event),
            "time": _time(event, now, place),
            "item_id": event.item_id,
            "query": event.query,
            "event_id": event.event_id,
            "request_id": event.request_id,
            "value": event.value,
            "quantity": event.quantity,
            "item_ids": event.item_ids,
        }
        for place, event in enumerate(events, -len(events))
        for user_id in [pseudonyms(event.user_id)]
    ]


def from_a_browser(row: Row) -> Row:
    """Anyone can say that they bought something, or use an id that the backend has yet to send."""
    name = row["event_id"] and f"{row['shopper']:x}:{row['event_id']}"
    return row | {"event_id": name, "unverified": row["action"] in ("purchase", "return") or None}


def _time(event: Event, now: int, place: int) -> int:
    if event.timestamp and (given := clock.micros(event.timestamp)) <= now + clock.DRIFT:
        return given
    return max(now + place, 0)


def _action(event: Event) -> Action:
    is_undone = (event.quantity is not None and event.quantity <= 0) or (event.value or 0) < 0
    return UNDOING.get(event.action, event.action) if is_undone else event.action


def packed_history(rows: Iterable[Row]) -> bytes:
    return b"".join(packed_event(row) for row in rows if row["action"] in _CODES)


def packed_event(row: Row) -> bytes:
    action = _CODES[row["action"]]
    tapped = row["request_id"] is not None and action != SHOWN
    return _EVENT.pack(
        stamp(row["time"], action, tapped), key(row["item_id"]), _query_key(row["query"])
    )


def retry_key(row: Row) -> bytes | None:
    """The lines of an order may share an id."""
    if not (name := row.get("event_id")):
        return None
    return xxh3_128_digest(name.encode(), key(row.get("item_id")))


class Allowance:
    """About MEMORY events of one shopper's day go to the feed, so a robot crowds out nobody."""

    def __init__(self) -> None:
        self._spent: Counter[tuple[int, int]] = Counter()

    def covers(self, row: Row) -> bool:
        return self._spent.get((row["shopper"], row["time"] // clock.DAY), 0) < MEMORY

    def spend(self, rows: Sequence[Row]) -> None:
        if len(self._spent) > _MOST_TALLIES:
            self._spent = Counter()
        events = (row for row in rows if row["action"] in _CODES)
        self._spent.update((row["shopper"], row["time"] // clock.DAY) for row in events)


def batch_of(rows: Sequence[Row], allowance: Allowance) -> Batch:
    """Cards, returns and removals go to the journal alone."""
    lot = secrets.token_hex(12)
    named = (
        row if row.get("event_id") else row | {"event_id": f"{lot}-{n}"}
        for n, row in enumerate(rows)
    )
    journal = b"\n".join(map(orjson.dumps, named))
    ids = [name for row in rows if (name := retry_key(row))]
    size = max(len(rows), len(journal) // _BYTES_A_ROW)
    return Batch(ids, *live_parts(rows, allowance), journal, size)


def live_parts(rows: Sequence[Row], allowance: Allowance) -> tuple[dict[int, bytes], bytes]:
    histories: dict[int, bytes] = defaultdict(bytes)
    counted, texts = [], {}
    for row in rows:
        if row["action"] in _CODES and (shopper := row["shopper"]):
            event = packed_event(row)
            histories[shopper] += event
            if row["action"] != "shown" and not row.get("unverified") and allowance.covers(row):
                counted.append(event + shopper.to_bytes(8, "little"))
                if query := _query_key(row["query"]):
                    texts[query] = row["query"]
    return histories, pack_feed(b"".join(counted), texts) if counted else b""


def pack_feed(events: bytes, texts: dict[int, str]) -> bytes:
    """The length of the PACKED_FEED events, the events, and their queries' texts as JSON."""
    return len(events).to_bytes(8, "little") + events + orjson.dumps(list(texts.items()))


def feed_events(record: bytes) -> bytes:
    return record[8 : 8 + int.from_bytes(record[:8], "little")]


def feed_texts(record: bytes) -> dict[int, str]:
    return dict(orjson.loads(record[8 + int.from_bytes(record[:8], "little") :]))


def feed_without(record: bytes, shoppers: Collection[int]) -> bytes:
    events: Array = np.frombuffer(feed_events(record), PACKED_FEED)
    kept = events[~np.isin(events["shopper"], np.array(list(shoppers), np.uint64))]
    if len(kept) == len(events):
        return record
    queries = set(kept["query"].tolist())
    return pack_feed(kept.tobytes(), {k: v for k, v in feed_texts(record).items() if k in queries})
