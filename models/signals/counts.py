"""Shop-wide counts that decay with time. A shopper counts once a day for each thing counted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final, Self

import numpy as np

from maywant.models.core.actions import ITEM_ACTIONS, SEARCH
from maywant.models.core.arrays import Array, locate
from maywant.models.core.clock import DAY, HOUR
from maywant.models.core.keys import mixed
from maywant.models.queries.pool import Pool
from maywant.models.signals.clicks import Clicks

SEARCH_HALF_LIVES: Final = np.array([4 * HOUR, 16 * HOUR, 2.6 * DAY, 11 * DAY, 90 * DAY, np.inf])
ITEM_HALF_LIVES: Final = np.array([DAY, 7 * DAY, 64 * DAY, np.inf])
_DAY_SHIFT = 47
_A_SEARCH, _ANY_SEARCH, _AN_ITEM_ACTION, _A_CHOICE = range(4)  # what a mark is for


def decay(age: Array | int, half_lives: Array) -> Array:
    """What is left of one count at each age and half-life."""
    left: Array = np.exp2(-np.minimum(np.divide.outer(np.maximum(age, 0), half_lives), 60))
    return left.astype(np.float32)


@dataclass(frozen=True)
class Counts:
    until: int
    searches: Array  # (pool queries, 2, SEARCH_HALF_LIVES): all, and those after another that day
    items: Array  # (products, ITEM_ACTIONS, ITEM_HALF_LIVES)
    clicks: Clicks  # by ITEM_HALF_LIVES
    marks: Array  # sorted; who has been counted for what on which day

    @classmethod
    def empty(cls) -> Self:
        return cls(
            0,
            np.zeros((0, 2, len(SEARCH_HALF_LIVES)), np.float32),
            np.zeros((0, ITEM_ACTIONS, len(ITEM_HALF_LIVES)), np.float32),
            Clicks.empty(len(ITEM_HALF_LIVES)),
            np.zeros(0, np.uint64),
        )

    def plus(self, activity: Array, until: int, pool: Pool, products: int) -> Counts:
        """The counts at `until`, with `activity` (oldest first) added."""
        until = max(until, self.until)
        counted = _Counted(self.marks, activity)
        rows = pool.mapping.rows_of_events(activity["query"], activity["item"])
        return Counts(
            until,
            self._searches_plus(activity, rows, counted, until, len(pool)),
            self._items_plus(activity, counted, until, products),
            self._clicks_plus(activity, rows, counted, until),
            counted.marks(),
        )

    def _searches_plus(
        self, activity: Array, rows: Array, counted: _Counted, until: int, size: int
    ) -> Array:
        # A tap takes the day's mark and adds nothing, so the clicks that follow it add nothing.
        searched = counted.first((rows > 0) & (activity["action"] <= SEARCH), rows, _A_SEARCH)
        searched = searched[~activity["tapped"][searched]]
        follow_ups = np.setdiff1d(searched, counted.first(searched, rows * 0, _ANY_SEARCH), True)
        searches = _decayed(self.searches, decay(until - self.until, SEARCH_HALF_LIVES), size)
        for column, events in enumerate((searched, follow_ups)):
            ages = until - activity["time"][events]
            _add(searches[:, column], rows[events], ages, SEARCH_HALF_LIVES)
        return searches

    def _items_plus(self, activity: Array, counted: _Counted, until: int, size: int) -> Array:
        item, action = activity["item"], activity["action"]
        cells = item * ITEM_ACTIONS + action
        events = counted.first((item > 0) & (action < ITEM_ACTIONS), cells, _AN_ITEM_ACTION)
        items = _decayed(self.items, decay(until - self.until, ITEM_HALF_LIVES), size)
        ages = until - activity["time"][events]
        _add(items.reshape(-1, len(ITEM_HALF_LIVES)), cells[events], ages, ITEM_HALF_LIVES)
        return items

    def _clicks_plus(self, activity: Array, rows: Array, counted: _Counted, until: int) -> Clicks:
        """Each click counts under its query as typed, and again under its pool query."""
        item, query = activity["item"], activity["query"]
        chosen = counted.first((item > 0) & (query != 0), query + item.astype(np.uint64), _A_CHOICE)
        in_pool = chosen[rows[chosen] > 0]
        events = np.append(chosen, in_pool)
        return self.clicks.plus(
            decay(until - self.until, ITEM_HALF_LIVES),
            np.append(query[chosen], rows[in_pool].astype(np.uint64)),
            item[events],
            decay(until - activity["time"][events], ITEM_HALF_LIVES),
        )

    @cached_property
    def search_totals(self) -> Array:
        """(2, half-lives)"""
        return _totals(self.searches)

    @cached_property
    def item_totals(self) -> Array:
        """(ITEM_ACTIONS, half-lives)"""
        return _totals(self.items)

    def recent_marks(self) -> Array:
        """The marks that events after `until` can still meet."""
        yesterday = np.uint64(max(self.until // DAY - 1, 0) << _DAY_SHIFT)
        return self.marks[self.marks.searchsorted(yesterday) :]


def _totals(counts: Array) -> Array:
    flat = counts.reshape(len(counts), -1)
    totals: Array = (np.ones(len(flat), np.float32) @ flat).reshape(counts.shape[1:])
    return totals


def _decayed(counts: Array, decay: Array, size: int) -> Array:
    decayed = np.zeros((size, *counts.shape[1:]), np.float32)
    np.multiply(counts, decay, out=decayed[: len(counts)])
    return decayed


def _add(counts: Array, rows: Array, ages: Array, half_lives: Array) -> None:
    for column in range(len(half_lives)):
        np.add.at(counts[:, column], rows, decay(ages, half_lives[column]))


class _Counted:
    """Finds the events that are a shopper's first of their kind that day."""

    def __init__(self, marks: Array, activity: Array) -> None:
        self._marks, self._activity = marks, activity
        self._new: list[Array] = []

    def first(self, among: Array, subjects: Array, kind: int) -> Array:
        rows = among.nonzero()[0] if among.dtype == bool else among
        who = mixed(self._activity["shopper"][rows] + mixed(subjects[rows]) + kind)
        days = (self._activity["time"][rows] // DAY).astype(np.uint64)
        marks, first = np.unique(days << _DAY_SHIFT | who >> (64 - _DAY_SHIFT), return_index=True)
        fresh = ~locate(self._marks, marks)[1]
        self._new.append(marks[fresh])
        return np.sort(rows[first[fresh]])

    def marks(self) -> Array:
        new = np.sort(np.concatenate(self._new))
        return np.insert(self._marks, self._marks.searchsorted(new), new)
