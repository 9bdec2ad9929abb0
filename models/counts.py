"""Shop-wide counts that fade with time. A shopper counts once a day for each thing counted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final, Self

import numpy as np

from models.activity import ITEM_ACTIONS, SEARCH
from models.arrays import Array, locate
from models.clicks import Clicks
from models.clock import DAY, HOUR
from models.keys import mixed
from models.pool import Pool

SEARCH_HALF_LIVES: Final = np.array([4 * HOUR, 16 * HOUR, 2.6 * DAY, 11 * DAY, 90 * DAY, np.inf])
ITEM_HALF_LIVES: Final = np.array([DAY, 7 * DAY, 64 * DAY, np.inf])
_DAY_SHIFT = 47


def fading(age: Array | int, half_lives: Array) -> Array:
    """What is left of one count at each age and half-life."""
    left: Array = np.exp2(-np.minimum(np.divide.outer(np.maximum(age, 0), half_lives), 60))
    return left.astype(np.float32)


@dataclass(frozen=True)
class Counts:
    until: int
    searches: Array  # (entries, 2, SEARCH_HALF_LIVES): all, and those after another that day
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

    def plus(self, activity: Array, until: int, pool: Pool, products: int) -> "Counts":
        """The counts at `until`, with `activity` (oldest first) added."""
        until = max(until, self.until)
        marker = _Marker(self.marks, activity)
        item, action, query = activity["item"], activity["action"], activity["query"]
        entry = pool.meanings.entries_of(query, item)
        age = until - activity["time"]
        item_fading = fading(until - self.until, ITEM_HALF_LIVES)

        searches = _faded(self.searches, fading(until - self.until, SEARCH_HALF_LIVES), len(pool))
        # A tap takes the day's mark and adds nothing, so the clicks that follow it add nothing.
        searched = marker.first((entry > 0) & (action <= SEARCH), entry, kind=0)
        searched = searched[~activity["tapped"][searched]]
        follow_ups = np.setdiff1d(searched, marker.first(searched, entry * 0, kind=1), True)
        for column, rows in enumerate((searched, follow_ups)):
            _add(searches[:, column], entry[rows], age[rows], SEARCH_HALF_LIVES)

        items = _faded(self.items, item_fading, products)
        acted = marker.first(
            (item > 0) & (action < ITEM_ACTIONS), item * ITEM_ACTIONS + action, kind=2
        )
        cells = item[acted] * ITEM_ACTIONS + action[acted]
        _add(items.reshape(-1, len(ITEM_HALF_LIVES)), cells, age[acted], ITEM_HALF_LIVES)

        chosen = marker.first((item > 0) & (query != 0), query + item.astype(np.uint64), kind=3)
        in_pool = chosen[entry[chosen] > 0]
        rows = np.append(chosen, in_pool)
        subjects = np.append(query[chosen], entry[in_pool].astype(np.uint64))
        clicks = self.clicks.plus(
            item_fading, subjects, item[rows], fading(age[rows], ITEM_HALF_LIVES)
        )
        return Counts(until, searches, items, clicks, marker.all_marks())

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


def _faded(counts: Array, fading: Array, size: int) -> Array:
    faded = np.zeros((size, *counts.shape[1:]), np.float32)
    np.multiply(counts, fading, out=faded[: len(counts)])
    return faded


def _add(counts: Array, rows: Array, ages: Array, half_lives: Array) -> None:
    for column in range(len(half_lives)):
        np.add.at(counts[:, column], rows, fading(ages, half_lives[column]))


class _Marker:
    """Finds the events that are a shopper's first of their kind that day."""

    def __init__(self, marks: Array, activity: Array) -> None:
        self._marks, self._activity = marks, activity
        self._new: list[Array] = []

    def first(self, among: Array, things: Array, kind: int) -> Array:
        rows = among.nonzero()[0] if among.dtype == bool else among
        who = mixed(self._activity["shopper"][rows] + mixed(things[rows]) + kind)
        days = (self._activity["time"][rows] // DAY).astype(np.uint64)
        marks, first = np.unique(days << _DAY_SHIFT | who >> (64 - _DAY_SHIFT), return_index=True)
        fresh = ~locate(self._marks, marks)[1]
        self._new.append(marks[fresh])
        return np.sort(rows[first[fresh]])

    def all_marks(self) -> Array:
        new = np.sort(np.concatenate(self._new))
        return np.insert(self._marks, self._marks.searchsorted(new), new)
