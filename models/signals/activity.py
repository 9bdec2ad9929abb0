"""Events as arrays: packed for the store, and in a release's rows for the models."""

from typing import Any, Final

import numpy as np

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array

ACTION_WEIGHTS: Final = np.array([1, 2, 2, 3, 0, 0], np.float32)

SEQUENCE: Final = 100  # actions that the ranker and the meta-paths read
MEMORY: Final = 2_000  # actions behind a shopper's totals

ACTIVITY: Final = np.dtype(
    [
        ("time", "<i8"),
        ("shopper", "<u8"),  # key
        ("query", "<u8"),  # key
        ("item", "<i4"),  # the product's row
        ("variant", "<i4"),  # row; 0 where the event named a whole group
        ("action", "u1"),
        ("tapped", "?"),  # caused by one of our cards
    ],
    align=True,
)
NO_ACTIVITY: Final = np.zeros(0, ACTIVITY)

# An event in the store. `stamp` is the time, then one bit for "tapped" and three for the action.
_EVENT = [("stamp", "<i8"), ("item", "<u8"), ("query", "<u8")]
PACKED: Final = np.dtype(_EVENT)
PACKED_HISTORY: Final = np.dtype([*_EVENT, ("position", "<i8")])
PACKED_FEED: Final = np.dtype([*_EVENT, ("shopper", "<u8")])


def stamp(time: Any, action: Any, tapped: Any) -> Any:
    """For numbers or arrays."""
    return time << 4 | tapped << 3 | action


def time_of(packed: Array) -> Array:
    times: Array = packed["stamp"] >> 4
    return times


def unpack(packed: Array, catalogue: Catalogue) -> Array:
    activity = np.zeros(len(packed), ACTIVITY)
    activity["time"] = time_of(packed)
    activity["tapped"] = packed["stamp"] & 8
    activity["action"] = packed["stamp"] & 7
    activity["query"] = packed["query"]
    activity["item"] = catalogue.vocabulary[packed["item"]]
    activity["variant"] = catalogue.variants.vocabulary[packed["item"]]
    if packed.dtype == PACKED_FEED:
        activity["shopper"] = packed["shopper"]
    return activity


def joined(parts: list[Array]) -> Array:
    """Several arrays of activity as one. NumPy copies records much faster as plain bytes."""
    return np.frombuffer(b"".join(part.data for part in parts), ACTIVITY)


def in_order(activity: Array) -> Array:
    """Oldest first. Ties go by content, so that the order of arrival never matters."""
    times = activity["time"]
    if (times[1:] > times[:-1]).all():
        return activity
    names = ("variant", "tapped", "query", "item", "action", "time")
    return activity.take(np.lexsort([activity[name] for name in names]))
