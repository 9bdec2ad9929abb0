"""What a store must do. It holds bytes: what they mean is decided above this interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from maywant.models.core.arrays import Array
from maywant.models.queries.metapath import Index
from maywant.models.signals.activity import MEMORY, PACKED, time_of

FORMAT: Final = 1
# A history that passes this is cut to its newest MEMORY events. The gap makes that rare.
MOST_EVENTS: Final = MEMORY + MEMORY // 10
EVENT_BYTES: Final = PACKED.itemsize
HISTORY_SECONDS: Final = 30 * 24 * 3600
RETRY_SECONDS: Final = 24 * 3600
RETRY_IDS: Final = 1_000_000
PAGE: Final = 200
JOURNAL_FULL: Final = "The journal is full: the event log is not being written. Try again later."

Record = tuple[int, bytes]  # a position, and what was written at it


@dataclass(frozen=True)
class Batch:
    ids: Sequence[bytes]  # of the events that a caller may send again
    histories: Mapping[int, bytes]  # PACKED events by shopper
    feed: bytes  # for the shop-wide counts
    journal: bytes  # for the log; empty to store only the ids
    size: int  # how much of the journal's limit it takes


@dataclass(frozen=True)
class Bounds:
    floor: int  # the least position that the batch may get
    obsolete: int  # history up to this position is in every release, and may go
    journal_limit: int
    retry_ids: int = RETRY_IDS  # so many of the newest ids are known, each for RETRY_SECONDS


@dataclass(frozen=True)
class State:
    epoch: str | None  # what `begin_epoch` set; None in a store that is new or has lost its data
    acknowledged: int  # the position
    waiting: int  # the size of the journal


class Store(ABC):
    """Every method raises StoreError if the store cannot be reached."""

    @abstractmethod
    def append(self, batch: Batch, bounds: Bounds) -> set[bytes]:
        """Write all of the batch at the next position, or nothing if any of its ids is known.

        Returns those ids. Each event goes to its shopper's history as PACKED_HISTORY.
        """

    @abstractmethod
    def histories(self, shoppers: Sequence[int], *, patient: bool = False) -> list[bytes]:
        """One for each shopper. It gives up early, as suits a request, unless it is `patient`."""

    @abstractmethod
    def restore(self, histories: Mapping[int, bytes], feed: Sequence[Record]) -> None:
        """Write whole PACKED_HISTORY histories, and add or replace records of the feed."""

    def expect(self, acknowledged: int) -> None:  # noqa: B027
        """From now on a store that has less has lost data, and takes no request until refilled."""

    @abstractmethod
    def forget(self, shoppers: Sequence[int]) -> None: ...

    @abstractmethod
    def feed(self, after: int) -> list[Record]:
        """The next PAGE records."""

    @abstractmethod
    def journal(self, after: int) -> list[Record]:
        """The next PAGE records."""

    @abstractmethod
    def acknowledge(self, position: int) -> None:
        """The log has the journal up to here."""

    @abstractmethod
    def tidy(self, feed_up_to: int, releases: Collection[str]) -> None:
        """Drop the old end of the feed, and the indexes of other releases."""

    def expire(self) -> None:  # noqa: B027
        """Free the space of what has expired, unless the store does so by itself."""

    def risks(self) -> list[str]:
        """How the store is set up so that it could lose acknowledged events."""
        return []

    @abstractmethod
    def state(self) -> State:
        """Also the probe: a store that has failed is left alone until this succeeds."""

    @abstractmethod
    def begin_epoch(self, name: str) -> None: ...

    def claim(self, home_id: str) -> bool:
        """Whether the store is this home's. Two homes on one would drain each other's events."""
        return True

    def publish(self, release: str, index: Index) -> None:  # noqa: B027
        """Make sure that `lists` can answer for this release."""

    def lists(self, release: str, index: Index, nodes: list[int]) -> Sequence[bytes]:
        return index.read(nodes)

    @abstractmethod
    def close(self) -> None: ...


def trimmed(history: Array) -> Array:
    """PACKED_HISTORY within its cap. append.lua does the same inside Redis."""
    if len(history) <= MOST_EVENTS:
        return history
    kept: Array = history[np.sort(time_of(history).argsort(kind="stable")[-MEMORY:])]
    return kept


def records(read: Callable[[int], list[Record]], after: int) -> Iterator[Record]:
    """All of the store's feed or journal after a position."""
    while True:
        page = read(after)
        yield from page
        if len(page) < PAGE:
            return
        after = page[-1][0]


def with_position(events: bytes, position: int) -> bytes:
    """PACKED events as PACKED_HISTORY."""
    packed = position.to_bytes(8, "little")
    return b"".join(
        [events[at : at + EVENT_BYTES] + packed for at in range(0, len(events), EVENT_BYTES)]
    )
