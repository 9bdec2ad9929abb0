"""One JSON object a line on standard error. No line holds a shopper's id or text."""

import sys
import traceback
from datetime import UTC, datetime

import orjson

from maywant.models.core.errors import MaywantError


def log(event: str, **fields: object) -> None:
    line = orjson.dumps({"time": datetime.now(UTC), "event": event, **fields})
    print(line.decode() + "\n", end="", file=sys.stderr, flush=True)


def log_error(event: str, error: BaseException) -> None:
    if isinstance(error, MaywantError | OSError):
        log(event, error=str(error))
    else:
        # Any other message might quote what a shopper typed.
        frames = [f"{it.filename}:{it.lineno}" for it in traceback.extract_tb(error.__traceback__)]
        log(event, error=type(error).__name__, frames=frames)
