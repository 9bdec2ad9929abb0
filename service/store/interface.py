"""What a store must do. It holds bytes: what they mean is decided above this interface."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from maywant.models.queries.metapath import Index
from maywant.models.signals.activity import MEMORY, PACKED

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
    journal: bytes  # for the log; empty if the log has it already
    size: int  # how much of the journal's limit it takes


@dataclass(frozen=True)
class Bounds:
    floor: int  # the least position that the batch may get; without a journal, the one it gets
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
    def histories(self, shoppers: Sequence[int], *, patient: bool = False) -> bytes:
        """It gives up early, as suits a request, unless it is `patient`."""

    @abstractmethod
    def forget(self, shoppers: Sequence[int]) -> None: ...

    @abstractmethod
    def feed(self, after: int) -> list[Record]:
        """The next PAGE records."""

    @abstractmethod
    def replace_feed(self, position: int, data: bytes) -> None: ...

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
