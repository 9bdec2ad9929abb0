"""A request's reads from Redis. They give up early, since the release can answer instead."""

from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, LifoQueue
from threading import Lock
from typing import Any, Final

import redis

READ_SECONDS: Final = 0.07
_CONNECTIONS = 8
_LATE_IN_A_ROW = 3  # one late answer may be our own machine's doing


class QuickReads:
    """Only `reconnect` opens connections, so no request waits for DNS, TLS or a log-in."""

    def __init__(self, pool: redis.ConnectionPool) -> None:
        self._pool, self._lock = pool, Lock()
        self._idle: LifoQueue[Any] = LifoQueue()
        self._open: set[Any] = set()
        self._late = 0

    def reconnect(self) -> None:
        """Raises RedisError."""
        with self._lock:
            while len(self._open) < _CONNECTIONS:
                connection = self._pool.connection_class(**self._pool.connection_kwargs)
                connection.connect()
                self._open.add(connection)
                self._idle.put(connection)
            self._late = 0

    def ask(self, *commands: Sequence[Any]) -> list[Any]:
        """The answers, in one round trip. Raises RedisError."""
        while self._open and self._late < _LATE_IN_A_ROW:
            try:
                connection = self._idle.get(timeout=READ_SECONDS)
            except Empty:
                break
            # Redis may have closed an idle one, and the others need not be dead.
            with suppress(redis.ConnectionError):
                return self._ask_on(connection, commands)
        raise redis.ConnectionError("no connection is open")

    def _ask_on(self, connection: Any, commands: Sequence[Sequence[Any]]) -> list[Any]:
        try:
            connection.send_packed_command(connection.pack_commands(commands))
            if not connection.can_read(READ_SECONDS):
                self._late += 1
                raise redis.TimeoutError("the answer is late")
            answers = [connection.read_response() for _ in commands]
        except BaseException:
            self._drop(connection)
            raise
        self._late = 0
        if connection in self._open:
            self._idle.put(connection)
        return answers

    def _drop(self, connection: Any) -> None:
        self._open.discard(connection)
        connection.disconnect()

    def disconnect(self) -> None:
        self._open = set()
        with suppress(Empty):
            while True:
                self._drop(self._idle.get_nowait())
