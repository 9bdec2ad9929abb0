"""Counts each caller's requests by the minute, in one worker."""

import time
from collections import Counter

from starlette.exceptions import HTTPException

from maywant.service.monitoring import metrics


class RateLimit:
    def __init__(self, per_minute: int, setting: str) -> None:
        self._most, self._setting = per_minute, setting
        self._counts, self._until = Counter[str](), 0.0

    def spend(self, caller: str) -> None:
        if (now := time.monotonic()) >= self._until:
            self._counts, self._until = Counter(), now + 60
        self._counts[caller] += 1
        if self._counts[caller] > self._most:
            metrics.SHED.labels("rate").inc()
            cause = f"Over {self._most:,} requests in a minute ({self._setting})."
            raise HTTPException(429, cause, {"Retry-After": str(int(self._until - now) + 1)})
