"""The store for production: Redis 7 or later, or Valkey."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import numpy as np
import redis

from maywant.models.core.errors import StoreError
from maywant.models.queries.metapath import Index
from maywant.models.signals.activity import MEMORY
from maywant.models.storage.documents import check_format
from maywant.service.store.interface import (
    EVENT_BYTES,
    FORMAT,
    HISTORY_SECONDS,
    JOURNAL_FULL,
    MOST_EVENTS,
    PAGE,
    RETRY_SECONDS,
    Batch,
    Bounds,
    Record,
    State,
    Store,
)
from maywant.service.store.quick_reads import QuickReads
from maywant.service.store.redis_client import client_for

_REFILLING = "Redis has lost data, and is being refilled from the log. Try again later."
_FIELDS_AT_ONCE = 2_000
_COMPLETE = b"complete"
_ACKNOWLEDGE = """
local rows = 0
for _, record in ipairs(redis.call('ZRANGE', KEYS[2], '-inf', ARGV[1], 'BYSCORE')) do
  rows = rows + struct.unpack('<i8', record, 9)
end
redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', ARGV[1])
redis.call('HINCRBY', KEYS[1], 'waiting', string.format('%d', 0 - rows))
redis.call('HSET', KEYS[1], 'acknowledged', ARGV[1])
if tonumber(redis.call('HGET', KEYS[1], 'position') or 0) < tonumber(ARGV[1]) then
  redis.call('HSET', KEYS[1], 'position', ARGV[1])
end
"""
# The index may have been dropped halfway, and a part must never pass for the whole.
_SEAL = """
if redis.call('HLEN', KEYS[1]) == tonumber(ARGV[1]) then
  redis.call('HSET', KEYS[1], ARGV[2], 1)
  redis.call('SADD', KEYS[2], ARGV[3])
end
"""
# At maxmemory Redis refuses a MULTI, but runs a script whose first write frees memory.
_DROP_INDEX = "redis.call('UNLINK', KEYS[1]) redis.call('SREM', KEYS[2], ARGV[1])"
_PUT_RECORDS = """
for i = 1, #ARGV, 2 do
  redis.call('ZREMRANGEBYSCORE', KEYS[1], ARGV[i], ARGV[i])
  redis.call('ZADD', KEYS[1], ARGV[i], ARGV[i + 1])
end
"""


class RedisStore(Store):
    def __init__(self, url: str, prefix: str) -> None:
        self._client = client_for(url)
        self._quick = QuickReads(self._client.connection_pool)
        self._prefix = f"{prefix}:".encode()
        self._state, self._journal, self._feed, self._releases, *self._ids = (
            self._prefix + name
            for name in (b"state", b"journal", b"feed", b"releases", b"ids", b"older-ids")
        )
        self._append = self._client.register_script(
            files(__package__).joinpath("append.lua").read_text()
        )
        self._acknowledge = self._client.register_script(_ACKNOWLEDGE)
        self._seal = self._client.register_script(_SEAL)
        self._put_records = self._client.register_script(_PUT_RECORDS)
        self._drop_index = self._client.register_script(_DROP_INDEX)
        self._has_failed, self._expected = False, -1

    @contextmanager
    def _reaching(self, *, is_probe: bool = False) -> Iterator[Any]:
        """After a failure, calls fail at once until a probe succeeds, so that none queue."""
        if self._has_failed and not is_probe:
            raise StoreError("Redis cannot be reached.")
        try:
            yield self._client
        except redis.RedisError as error:
            if isinstance(error, redis.ResponseError) and not isinstance(
                error, redis.ReadOnlyError
            ):
                raise StoreError(f"Redis refuses: {error}") from None
            # After a failover, only new connections lead to the new primary.
            self._has_failed = True
            self._quick.disconnect()
            self._client.connection_pool.disconnect(inuse_connections=False)
            raise StoreError(f"Redis cannot be reached: {error}") from None
        if is_probe:
            self._has_failed = False

    def _read(self, *commands: Sequence[Any]) -> list[Any]:
        """A read that fails says little, so it does not stop the writes."""
        try:
            return self._quick.ask(*commands)
        except redis.RedisError as error:
            raise StoreError(f"Redis cannot be reached: {error}") from None

    def _history_keys(self, shoppers: Collection[int]) -> list[bytes]:
        return [b"%sh:%016x" % (self._prefix, shopper) for shopper in shoppers]

    def _index_key(self, release: str) -> bytes:
        return b"%sindex:%s" % (self._prefix, release.encode())

    def append(self, batch: Batch, bounds: Bounds) -> set[bytes]:
        keys = [self._state, self._journal, self._feed, *self._ids]
        values = [batch.journal, batch.feed, bounds.floor, bounds.obsolete, bounds.journal_limit]
        values += [bounds.retry_ids, batch.size, RETRY_SECONDS, HISTORY_SECONDS]
        values += [
            MEMORY,
            MOST_EVENTS,
            EVENT_BYTES,
            self._expected,
            *batch.histories.values(),
            *batch.ids,
        ]
        with self._reaching():
            known = self._append(keys + self._history_keys(batch.histories), values)
        if known is None:
            raise StoreError(JOURNAL_FULL)
        if known == 0:
            raise StoreError(_REFILLING)
        return set(known)

    def histories(self, shoppers: Sequence[int], *, patient: bool = False) -> list[bytes]:
        keys = self._history_keys(shoppers)
        if patient:
            with self._reaching() as client:
                found = client.mget(keys)
        else:
            state = ("HMGET", self._state, "epoch", "acknowledged")
            (epoch, acknowledged), found = self._read(state, ("MGET", *keys))
            if self._expected >= 0 and (not epoch or int(acknowledged or 0) < self._expected):
                raise StoreError(_REFILLING)
        return [history or b"" for history in found]

    def restore(self, histories: Mapping[int, bytes], feed: Sequence[Record]) -> None:
        with self._reaching() as client, client.pipeline(transaction=False) as pipeline:
            for key, data in zip(self._history_keys(histories), histories.values(), strict=True):
                pipeline.set(key, data, ex=HISTORY_SECONDS)
            for start in range(0, len(feed), _FIELDS_AT_ONCE):
                some = feed[start : start + _FIELDS_AT_ONCE]
                pairs = [it for at, data in some for it in (at, at.to_bytes(8, "little") + data)]
                self._put_records([self._feed], pairs, pipeline)
            pipeline.execute()

    def expect(self, acknowledged: int) -> None:
        self._expected = acknowledged

    def forget(self, shoppers: Sequence[int]) -> None:
        with self._reaching() as client:
            client.delete(*self._history_keys(shoppers))

    def _records(self, key: bytes, after: int, header: int) -> list[Record]:
        with self._reaching() as client:
            found = client.zrange(key, f"({after}", "+inf", byscore=True, offset=0, num=PAGE)
        return [(int.from_bytes(record[:8], "little"), record[header:]) for record in found]

    def feed(self, after: int) -> list[Record]:
        return self._records(self._feed, after, header=8)

    def journal(self, after: int) -> list[Record]:
        return self._records(self._journal, after, header=16)

    def acknowledge(self, position: int) -> None:
        with self._reaching():
            self._acknowledge([self._state, self._journal], [position])

    def tidy(self, feed_up_to: int, releases: Collection[str]) -> None:
        with self._reaching() as client:
            client.zremrangebyscore(self._feed, "-inf", feed_up_to)
            published = {name.decode() for name in client.smembers(self._releases)}
            for release in published.difference(releases):
                self._drop_index([self._index_key(release), self._releases], [release])

    def risks(self) -> list[str]:
        with self._reaching() as client:
            try:
                info = client.info()
            except redis.ResponseError:  # a managed Redis may keep this to itself
                return ["Redis's settings cannot be checked. Allow this user `+info`."]
        risks = []
        if info.get("maxmemory_policy", "noeviction") != "noeviction":
            risks.append("Redis may evict our keys. Set `maxmemory-policy noeviction`.")
        if not info.get("aof_enabled", True):
            risks.append("A crash of Redis loses the newest events. Set `appendonly yes`.")
        return risks

    def state(self) -> State:
        with self._reaching(is_probe=True) as client:
            client.hdel(self._state, "nothing")  # a write, which a demoted primary refuses
            self._quick.reconnect()
            version, epoch, acknowledged, waiting = client.hmget(
                self._state, ["format", "epoch", "acknowledged", "waiting"]
            )
        check_format(int(version or FORMAT), FORMAT, "The data in Redis")
        return State(epoch.decode() if epoch else None, int(acknowledged or 0), int(waiting or 0))

    def begin_epoch(self, name: str) -> None:
        with self._reaching() as client:
            client.hset(self._state, mapping={"format": FORMAT, "epoch": name})

    def claim(self, home_id: str) -> bool:
        with self._reaching() as client:
            client.hsetnx(self._state, "home", home_id)
            return bool(client.hget(self._state, "home") == home_id.encode())

    def publish(self, release: str, index: Index) -> None:
        key = self._index_key(release)
        with self._reaching() as client:
            if client.hexists(key, _COMPLETE):
                return
            filled = np.flatnonzero(np.diff(index.lists.offsets)).tolist()
            for start in range(0, len(filled), _FIELDS_AT_ONCE):
                nodes = filled[start : start + _FIELDS_AT_ONCE]
                with client.pipeline() as together:
                    together.hset(key, mapping=dict(zip(nodes, index.read(nodes), strict=True)))
                    together.sadd(self._releases, release).execute()
            self._seal([key, self._releases], [len(filled), _COMPLETE, release])

    def lists(self, release: str, index: Index, nodes: list[int]) -> Sequence[bytes]:
        [(*found, complete)] = self._read(("HMGET", self._index_key(release), *nodes, _COMPLETE))
        return [data or b"" for data in found] if complete else index.read(nodes)

    def close(self) -> None:
        self._quick.disconnect()
        self._client.close()
