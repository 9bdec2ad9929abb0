"""An inverted index: for each term, the rows that hold it."""

from array import array
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Final, NamedTuple, Self

import numpy as np

from maywant.models.core.arrays import NOT_STORED, Array, Ragged, locate, with_rows

FULL: Final = 100  # the weight of a term that surely describes its row
_GROWTH = 4  # a layer is merged into the one before until that is this many times larger


class Posting(NamedTuple):
    place: int  # of the term among those asked for
    rows: Array
    weights: Array


@dataclass(frozen=True)
class Layer:
    terms: Array  # sorted
    rows: Ragged
    weights: Array  # beside `rows.values`

    @classmethod
    def of(cls, terms: Array, rows: Array, weights: Array) -> Self:
        """A row holds a term once."""
        order = np.argsort(terms, kind="stable")
        terms = terms[order].astype(np.uint64)
        starts = np.flatnonzero(np.append(len(terms) > 0, terms[1:] != terms[:-1]))
        lists = Ragged(np.append(starts, len(terms)), rows[order].astype(np.int32))
        return cls(terms[starts], lists, weights[order].astype(np.uint8))

    def __len__(self) -> int:
        return len(self.weights)

    def find(self, terms: Array) -> Iterator[Posting]:
        places, there = locate(self.terms, terms)
        found, offsets = places[there], self.rows.offsets
        spans = offsets[found].tolist(), offsets[found + 1].tolist()
        for place, start, end in zip(there.nonzero()[0].tolist(), *spans, strict=True):
            yield Posting(place, self.rows.values[start:end], self.weights[start:end])


class LayerBuilder:
    def __init__(self) -> None:
        self._terms, self._runs = array("Q"), array("i")

    def add(self, row: int, terms: Collection[int], weight: int = FULL) -> None:
        if terms:
            self._terms.extend(terms)
            self._runs.extend((row, weight, len(terms)))

    def built(self) -> Layer:
        rows, weights, lengths = np.array(self._runs, np.int32).reshape(-1, 3).T
        terms = np.frombuffer(self._terms, np.uint64)
        return Layer.of(terms, rows.repeat(lengths), weights.astype(np.uint8).repeat(lengths))


@dataclass(frozen=True)
class Postings:
    """Rows that change go to layers of growing size, so a change never sorts all the others."""

    trained: Layer
    later: tuple[Layer, ...] = field(default=(), metadata=NOT_STORED)
    # For each row, the layer that has its present terms; 0 is `trained`.
    holders: Array | None = field(default=None, metadata=NOT_STORED)

    def find(self, terms: Array) -> Iterator[Posting]:
        """Perhaps several for one term, which then share no row."""
        for number, layer in enumerate((self.trained, *self.later)):
            for found in layer.find(terms) if len(layer) else ():
                if self.holders is None:
                    yield found
                elif (holds := self.holders[found.rows] == number).any():
                    yield Posting(found.place, found.rows[holds], found.weights[holds])

    def rows(self, terms: Collection[int]) -> Array:
        """Those that hold any of them, some perhaps twice."""
        found = self.find(np.fromiter(terms, np.uint64))
        return np.concatenate([np.zeros(0, np.int32), *(it.rows for it in found)])

    def with_rows(self, rows: Array, layer: Layer, size: int) -> Postings:
        """`layer` has all the terms of `rows`, and there are then `size` rows."""
        before = np.zeros(size, np.uint8) if self.holders is None else self.holders
        later = [*self.later, layer]
        holders = with_rows(before, rows, np.array(len(later)))
        while len(later) > 1 and len(later[-2]) <= _GROWTH * len(later[-1]):
            number = len(later) - 1
            parts = [_cells(later[n - 1], holders, n) for n in (number, number + 1)]
            later[-2:] = [Layer.of(*map(np.concatenate, zip(*parts, strict=True)))]
            holders[holders > number] = number
        return Postings(self.trained, tuple(later), holders)


def _cells(layer: Layer, holders: Array, number: int) -> tuple[Array, Array, Array]:
    holds = holders[layer.rows.values] == number
    terms = layer.terms.repeat(np.diff(layer.rows.offsets))
    return terms[holds], layer.rows.values[holds], layer.weights[holds]
