"""The store for production: Redis 7 or later, or Valkey."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import numpy as np
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from maywant.models.core.errors import SettingsError, StoreError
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

# A read can be answered from the release, so it gives up early. A write cannot.
_READ_SECONDS, _WRITE_SECONDS = 0.07, 3.0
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


class RedisStore(Store):
    def __init__(self, url: str, prefix: str) -> None:
        self._quick, self._patient = _client(url, _READ_SECONDS), _client(url, _WRITE_SECONDS)
        self._prefix = f"{prefix}:".encode()
        self._state, self._journal, self._feed, self._releases, *self._ids = (
            self._prefix + name
            for name in (b"state", b"journal", b"feed", b"releases", b"ids", b"older-ids")
        )
        self._append = self._patient.register_script(
            files(__package__).joinpath("append.lua").read_text()
        )
        self._acknowledge = self._patient.register_script(_ACKNOWLEDGE)
        self._seal = self._patient.register_script(_SEAL)
        self._failed: set[object] = set()

    @contextmanager
    def _reaching(self, client: Any, *, is_probe: bool = False) -> Iterator[Any]:
        """After a failure, calls fail at once until a probe succeeds: none queue on a hung Redis.

        A read that was merely late says little, so it does not stop the writes.
        """
        if client in self._failed and not is_probe:
            raise StoreError("Redis cannot be reached.")
        try:
            yield client
        except redis.ResponseError as error:
            raise StoreError(f"Redis refuses: {error}") from None
        except redis.RedisError as error:
            self._failed |= {client, self._quick}
            raise StoreError(f"Redis cannot be reached: {error}") from None
        if is_probe:
            self._failed = set()

    def _history_keys(self, shoppers: Collection[int]) -> list[bytes]:
        return [b"%sh:%016x" % (self._prefix, shopper) for shopper in shoppers]

    def _index_key(self, release: str) -> bytes:
        return b"%sindex:%s" % (self._prefix, release.encode())

    def append(self, batch: Batch, bounds: Bounds) -> set[bytes]:
        keys = [self._state, self._journal, self._feed, *self._ids]
        values = [batch.journal, batch.feed, bounds.floor, bounds.obsolete, bounds.journal_limit]
        values += [bounds.retry_ids, batch.size, RETRY_SECONDS, HISTORY_SECONDS]
        values += [MEMORY, MOST_EVENTS, EVENT_BYTES, *batch.histories.values(), *batch.ids]
        with self._reaching(self._patient):
            known = self._append(keys + self._history_keys(batch.histories), values)
        if known is None:
            raise StoreError(JOURNAL_FULL)
        return set(known)

    def histories(self, shoppers: Sequence[int], *, patient: bool = False) -> bytes:
        with self._reaching(self._patient if patient else self._quick) as client:
            return b"".join(filter(None, client.mget(self._history_keys(shoppers))))

    def forget(self, shoppers: Sequence[int]) -> None:
        with self._reaching(self._patient) as client:
            client.delete(*self._history_keys(shoppers))

    def _records(self, key: bytes, after: int, header: int) -> list[Record]:
        with self._reaching(self._patient) as client:
            found = client.zrange(key, f"({after}", "+inf", byscore=True, offset=0, num=PAGE)
        return [(int.from_bytes(record[:8], "little"), record[header:]) for record in found]

    def feed(self, after: int) -> list[Record]:
        return self._records(self._feed, after, header=8)

    def replace_feed(self, position: int, data: bytes) -> None:
        with self._reaching(self._patient) as client, client.pipeline() as together:
            together.zremrangebyscore(self._feed, position, position)
            together.zadd(self._feed, {position.to_bytes(8, "little") + data: position}).execute()

    def journal(self, after: int) -> list[Record]:
        return self._records(self._journal, after, header=16)

    def acknowledge(self, position: int) -> None:
        with self._reaching(self._patient):
            self._acknowledge([self._state, self._journal], [position])

    def tidy(self, feed_up_to: int, releases: Collection[str]) -> None:
        with self._reaching(self._patient) as client:
            client.zremrangebyscore(self._feed, "-inf", feed_up_to)
            published = {name.decode() for name in client.smembers(self._releases)}
            for release in published.difference(releases):
                with client.pipeline() as together:
                    together.unlink(self._index_key(release))
                    together.srem(self._releases, release).execute()

    def risks(self) -> list[str]:
        with self._reaching(self._patient) as client:
            try:
                info = client.info()
            except redis.ResponseError:  # a managed Redis may keep this to itself
                return []
        risks = []
        if info.get("maxmemory_policy", "noeviction") != "noeviction":
            risks.append("Redis may evict our keys. Set `maxmemory-policy noeviction`.")
        if not info.get("aof_enabled", True):
            risks.append("A crash of Redis loses the newest events. Set `appendonly yes`.")
        return risks

    def state(self) -> State:
        with self._reaching(self._patient, is_probe=True) as client:
            version, epoch, acknowledged, waiting = client.hmget(
                self._state, ["format", "epoch", "acknowledged", "waiting"]
            )
        check_format(int(version or FORMAT), FORMAT, "The data in Redis")
        return State(epoch.decode() if epoch else None, int(acknowledged or 0), int(waiting or 0))

    def begin_epoch(self, name: str) -> None:
        with self._reaching(self._patient) as client:
            client.hset(self._state, mapping={"format": FORMAT, "epoch": name})

    def claim(self, home_id: str) -> bool:
        with self._reaching(self._patient) as client:
            client.hsetnx(self._state, "home", home_id)
            return bool(client.hget(self._state, "home") == home_id.encode())

    def publish(self, release: str, index: Index) -> None:
        key = self._index_key(release)
        with self._reaching(self._patient) as client:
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
        with self._reaching(self._quick) as client:
            *found, complete = client.execute_command(
                "HMGET", self._index_key(release), *nodes, _COMPLETE
            )
        return [data or b"" for data in found] if complete else index.read(nodes)

    def close(self) -> None:
        self._quick.close()
        self._patient.close()


def _client(url: str, seconds: float) -> Any:
    try:
        return redis.Redis.from_url(
            url,
            socket_timeout=seconds,
            socket_connect_timeout=seconds,
            # A repeated append could store events twice; the caller's event ids make that safe.
            retry=Retry(NoBackoff(), 0),
            protocol=2,
        )
    except ValueError as error:
        raise SettingsError(f"redis_url: {error}") from None
