"""Bounds the work that a worker takes on, so that under overload it still answers in time."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_SMOOTHING = 0.05


class Lane:
    """Requests of one kind take turns, and those that would wait too long are refused at once."""

    def __init__(self, at_once: int, patience: float, least_waiting: int) -> None:
        self._turns, self._at_once = asyncio.Semaphore(at_once), at_once
        self._patience, self._least = patience, at_once + least_waiting
        self._inside = 0  # working or waiting
        self._seconds = 0.01  # that one takes, on a moving average

    @property
    def is_busy(self) -> bool:
        return self._inside >= self._at_once

    @property
    def is_full(self) -> bool:
        wait = self._inside * self._seconds / self._at_once
        return self._inside >= self._least and wait > self._patience

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self._inside += 1
        try:
            async with self._turns:
                began = time.perf_counter()
                yield
                self._seconds += _SMOOTHING * (time.perf_counter() - began - self._seconds)
        finally:
            self._inside -= 1


class Lanes:
    """Probes, metrics and pages have none, so they never wait."""

    def __init__(self, patience: float) -> None:
        # A few answers at once overlap their waits for the store. More only share the one core.
        self.answers = answers = Lane(3, patience, least_waiting=16)
        self._by_name = dict.fromkeys(
            ("suggestions", "completions", "recommendations", "related", "cvr", "topics"), answers
        )
        self._by_name |= {it: Lane(4, patience, least_waiting=16) for it in ("events", "tokens")}
        self._admin = Lane(100, patience, least_waiting=100)

    def of(self, path: str) -> Lane | None:
        if not path.startswith("/v1/"):
            return None
        return self._by_name.get(path.split("/")[2], self._admin)
