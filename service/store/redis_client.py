"""From `redis_url` to a client, directly or by way of Sentinel."""

import re
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from maywant.models.core.errors import SettingsError

_PATIENCE_SECONDS = 3.0
_SENTINEL_URL = re.compile(r"redis\+sentinel://(.*@)?([^/@]+)/([^/?]+)(/\d+)?")
_SENTINEL_PORT = 26379


def client_for(url: str) -> Any:
    options: dict[str, Any] = {
        "socket_timeout": _PATIENCE_SECONDS,
        "socket_connect_timeout": _PATIENCE_SECONDS,
        # A repeated append could store events twice; the caller's event ids make that safe.
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
    }
    try:
        if url.startswith("redis+sentinel:"):
            return _through_sentinel(url, options)
        return redis.Redis.from_url(url, **options)
    except ValueError as error:
        raise SettingsError(f"redis_url: {error}") from None


def _through_sentinel(url: str, options: dict[str, Any]) -> Any:
    """The user and password are for the sentinels too."""
    if not (found := _SENTINEL_URL.fullmatch(url)):
        raise ValueError("must be like redis+sentinel://HOST:PORT,HOST:PORT/NAME")
    login, hosts, name, database = found.groups("")
    each = [parse_url(f"redis://{login}{host}{database}") for host in hosts.split(",")]
    options |= {key: it for key, it in each[0].items() if key in ("username", "password")}
    addresses = [(it["host"], it.get("port", _SENTINEL_PORT)) for it in each]
    sentinel = Sentinel(addresses, sentinel_kwargs=options)
    return sentinel.master_for(name, db=each[0].get("db", 0), **options)
