"""What is known of one shopper at one instant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from maywant.models.core.actions import SHOWN
from maywant.models.core.arrays import Array, Ragged, Strings
from maywant.models.core.clock import bucket_start
from maywant.models.core.keys import Vocabulary
from maywant.models.signals.activity import MEMORY, NO_ACTIVITY, SEQUENCE, in_order, joined

PROFILE: Final = 16


@dataclass(frozen=True)
class Shoppers:
    """Every shopper in a release."""

    vocabulary: Vocabulary
    ids: Strings
    activity: Ragged  # oldest first
    profiles: Array  # (shoppers, PROFILE) the users table's columns, hashed

    def first_seen(self, keys: Array) -> Array:
        """The time of each shopper's first event; for a stranger, later than any."""
        rows, offsets = self.vocabulary[keys], self.activity.offsets
        has_events = offsets[rows + 1] > offsets[rows]
        times = np.full(len(keys), np.iinfo(np.int64).max)
        times[has_events] = self.activity.values["time"][offsets[rows[has_events]]]
        return times


@dataclass(frozen=True)
class Shopper:
    key: int
    row: int
    now: int
    profile: Array
    ignored_cards: Array  # the times of the cards shown since the last tap
    # The newest MEMORY actions, newest first.
    age: Array
    action: Array
    item: Array
    variant: Array
    query: Array

    @property
    def recent(self) -> slice:
        return slice(SEQUENCE)

    def settled(self) -> Shopper:
        """With a clock that stands still between item actions and for the length of a bucket."""
        lag = int(min([self.now - bucket_start(self.now), *self.age[self.item > 0][:1]]))
        return replace(self, now=self.now - lag, age=np.maximum(self.age - lag, 0))


def load_history(
    shoppers: Shoppers,
    keys: Sequence[int],
    now: int,
    later: Array = NO_ACTIVITY,
    *,
    exact: bool = True,
) -> Shopper:
    """One shopper, known under `keys`, from the release and from the events that came `later`.

    With `exact`, only what happened strictly before `now` counts.
    """
    rows = [shoppers.vocabulary.row(key) for key in keys] or [0]
    parts = [shoppers.activity[row] for row in rows]
    if exact:
        parts = [part[: part["time"].searchsorted(now)] for part in parts]
        later = later.compress(later["time"] < now)
    activity = parts[0]
    if len(later) or len(rows) > 1:
        activity = in_order(joined([*(part[-MEMORY:] for part in parts), later]))
    activity = activity[: -MEMORY - 1 : -1]
    shown = activity["action"] == SHOWN
    ignored = activity["time"][:0]
    if shown.any():
        since_tap = ~np.logical_or.accumulate(activity["tapped"] & ~shown)
        ignored = activity["time"][shown & since_tap]
        activity = activity.compress(~shown)
    row = next((row for row in rows if row), 0)
    return Shopper(
        key=keys[0] if keys else 0,
        row=row,
        now=now,
        profile=shoppers.profiles[row].astype(np.float32),
        ignored_cards=ignored,
        age=np.maximum(now - activity["time"], 0),
        action=activity["action"].astype(np.intp),
        item=activity["item"].astype(np.intp),
        variant=activity["variant"].astype(np.intp),
        query=activity["query"].copy(),
    )
