"""Times are microseconds since 1970, UTC."""

import time
from datetime import UTC, datetime, timedelta
from typing import Final

SECOND: Final = 1_000_000
MINUTE: Final = 60 * SECOND
HOUR: Final = 60 * MINUTE
DAY: Final = 24 * HOUR

VISIT: Final = 30 * MINUTE
BUCKET: Final = 15 * MINUTE
DRIFT: Final = MINUTE  # how far another machine's clock may be ahead of ours

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1_000


def micros(moment: datetime) -> int:
    """A time without a zone is taken as UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _TICK


def moment(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def bucket_start(micros: int) -> int:
    """Shop-wide counts at a given time hold the events before this one."""
    return micros - micros % BUCKET
