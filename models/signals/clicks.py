"""Which products shoppers chose under each query."""

from dataclasses import dataclass
from typing import Final, Self

import numpy as np

from maywant.models.core.arrays import Array, locate

_ITEM_BITS: Final = 24  # so a catalogue holds at most 16 million products
_ITEM_MASK: Final = (1 << _ITEM_BITS) - 1


@dataclass(frozen=True)
class Clicks:
    cells: Array  # sorted: the low 40 bits of a subject, then a product
    counts: Array  # (cells, half-lives)

    @classmethod
    def empty(cls, half_lives: int) -> Self:
        return cls(np.zeros(0, np.uint64), np.zeros((0, half_lives), np.float32))

    def plus(self, decay: Array, subjects: Array, items: Array, weights: Array) -> Clicks:
        """These counts decayed, plus new ones. A subject is a query's key or a pool row."""
        cells = subjects.astype(np.uint64) << _ITEM_BITS | items.astype(np.uint64)
        cells, slots = np.unique(cells, return_inverse=True)
        added = np.stack([np.bincount(slots, row, len(cells)) for row in weights.T], axis=1)
        counts = self.counts * decay
        places, there = locate(self.cells, cells)
        counts[places[there]] += added[there]
        gaps = self.cells.searchsorted(cells[~there])
        return Clicks(
            np.insert(self.cells, gaps, cells[~there]), np.insert(counts, gaps, added[~there], 0)
        )

    def under(self, subjects: Array) -> tuple[Array, Array, Array]:
        """Products, their counts, and which of the subjects each belongs to."""
        lowest = subjects.astype(np.uint64) << _ITEM_BITS
        starts = self.cells.searchsorted(lowest)
        lengths = self.cells.searchsorted(lowest | _ITEM_MASK, "right") - starts
        owner = np.arange(len(subjects)).repeat(lengths)
        places = np.arange(len(owner)) + (starts - lengths.cumsum() + lengths)[owner]
        items = (self.cells[places] & _ITEM_MASK).astype(np.intp)
        return items, self.counts.take(places, axis=0), owner

    def strongest(self, most: int) -> Clicks:
        """Each subject's `most` products, recent clicks counting extra."""
        subjects = self.cells >> _ITEM_BITS
        order = np.lexsort((-self.counts.sum(1), subjects))
        kept = np.sort(order[np.arange(len(order)) - subjects.searchsorted(subjects) < most])
        return Clicks(self.cells[kept], self.counts[kept])
