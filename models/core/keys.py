"""Ids as 64-bit keys, which mean the same in every release, and rows, which do not."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest

from maywant.models.core.arrays import Array, locate


def key(text: str | None) -> int:
    """The key of an id. No id has the key 0."""
    return 0 if text is None else xxh3_64_intdigest(text.encode()) or 1


def keys(texts: Iterable[str | None]) -> Array:
    return np.fromiter(map(key, texts), np.uint64)


def mixed(values: Array) -> Array:
    """Integers scrambled over 64 bits (SplitMix64's last step), to combine or sample keys."""
    bits = values.astype(np.uint64)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    scrambled: Array = bits ^ (bits >> 31)
    return scrambled


@dataclass(frozen=True)
class Vocabulary:
    """Keys to rows. Row 0 of every table stands for "unknown" and holds nothing."""

    keys: Array  # sorted
    rows: Array

    @classmethod
    def of(cls, keys: Array, rows: Array) -> Self:
        """Where a key is given twice, its first row counts."""
        distinct, first = np.unique(np.append(np.uint64(0), keys), return_index=True)
        return cls(distinct, np.append([0], rows)[first].astype(np.int32))

    def __getitem__(self, keys: Array) -> Array:
        places, there = locate(self.keys, keys)
        rows: Array = self.rows[places] * there
        return rows

    def row(self, key: int) -> int:
        place = self.keys.searchsorted(np.uint64(key))
        return int(self.rows[place]) if place < len(self.keys) and self.keys[place] == key else 0

    def extended(self, keys: Array, rows: Array) -> Vocabulary:
        """With further keys, none of which is here yet."""
        if not len(keys):
            return self
        order = np.argsort(keys)
        places = self.keys.searchsorted(keys[order])
        return Vocabulary(
            np.insert(self.keys, places, keys[order]), np.insert(self.rows, places, rows[order])
        )

    def without(self, keys: Array) -> Vocabulary:
        if not len(keys):
            return self
        kept = ~np.isin(self.keys, keys)
        return Vocabulary(self.keys[kept], self.rows[kept])
