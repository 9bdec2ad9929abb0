"""The array shapes that tables are made of. All of them can be memory-mapped."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Ragged:
    """Lists of different lengths, stored end to end."""

    offsets: Array
    values: Array

    @classmethod
    def grouped(cls, sorted_rows: Array, values: Array, size: int) -> Self:
        """`size` lists, where `values[n]` belongs to list `sorted_rows[n]`."""
        return cls(np.searchsorted(sorted_rows, np.arange(size + 1)), values)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]


NOT_STORED: Final = {"stored": False}  # the metadata of a field that exists only in memory


@dataclass(frozen=True)
class Strings:
    """A list of texts."""

    utf8: Ragged
    written: Mapping[int, str] = field(default_factory=dict, metadata=NOT_STORED)

    @classmethod
    def of(cls, texts: Iterable[str | None]) -> Self:
        encoded = [(text or "").encode() for text in texts]
        offsets = np.cumsum([0, *map(len, encoded)])
        return cls(Ragged(offsets, np.frombuffer(b"".join(encoded), np.uint8)))

    def __len__(self) -> int:
        return max(len(self.utf8), max(self.written, default=-1) + 1)

    def __getitem__(self, row: int) -> str:
        if row in self.written:
            return self.written[row]
        offset = self.utf8.offsets.item
        return self.utf8.values[offset(row) : offset(row + 1)].tobytes().decode()

    def to_list(self) -> list[str]:
        return [self[row] for row in range(len(self))]

    def with_rows(self, rows: Array, texts: Strings) -> Strings:
        new = zip(rows.tolist(), texts.to_list(), strict=True)
        return Strings(self.utf8, {**self.written, **dict(new)})


@dataclass(frozen=True)
class Matrix:
    """Rows too many to copy. Those that are replaced or added lie beside the mapped ones."""

    mapped: Array
    written: Array | None = None
    places: Array | None = None  # for each row, its place in `written`, or -1

    def __len__(self) -> int:
        return len(self.mapped if self.places is None else self.places)

    def __getitem__(self, rows: Array) -> Array:
        if self.written is None or self.places is None:
            return self.mapped.take(rows, 0)
        places = self.places[rows]
        is_written = places >= 0
        found: Array = self.mapped.take(np.where(is_written, 0, rows), 0)
        found[is_written] = self.written[places[is_written]]
        return found

    def whole(self) -> Array:
        return self.mapped if self.places is None else self[np.arange(len(self))]

    def with_rows(self, rows: Array, values: Array) -> Matrix:
        written = self.mapped[:0] if self.written is None else self.written
        places = np.full(len(self), -1, np.int32) if self.places is None else self.places
        places = with_rows(places, rows, len(written) + np.arange(len(rows)))
        return Matrix(self.mapped, np.concatenate([written, values]), places)


def with_rows(column: Array, rows: Array, values: Array) -> Array:
    """A copy with `values` at `rows`, which may go on from its end."""
    size = max(len(column), int(rows.max(initial=0)) + 1)
    copy = np.zeros((size, *column.shape[1:]), column.dtype)
    copy[: len(column)] = column
    copy[rows] = values
    return copy


def or_unknown(rows: Array, size: int) -> Array:
    """Rows that are newer than a table of `size` become its row 0."""
    known: Array = rows * (rows < size)
    return known


def locate(sorted_values: Array, wanted: Array) -> tuple[Array, Array]:
    """Where each wanted value would be in `sorted_values`, and whether it is there."""
    if not len(sorted_values):
        return np.zeros(len(wanted), np.intp), np.zeros(len(wanted), bool)
    places = np.minimum(sorted_values.searchsorted(wanted), len(sorted_values) - 1)
    return places, sorted_values[places] == wanted


def distinct(rows: Array, size: int) -> tuple[Array, Array]:
    """The distinct `rows` (all below `size`) and each one's place among them, without a sort."""
    scratch = np.empty(size, np.intp)
    order = np.arange(len(rows))
    scratch[rows] = order
    found = rows[scratch[rows] == order]
    scratch[found] = order[: len(found)]
    return found, scratch[rows]


def in_order_once(rows: Array) -> Array:
    """As `np.unique`, which takes several times longer on a few hundred rows."""
    rows = np.sort(rows)
    found: Array = np.concatenate([rows[:1], rows[1:][rows[1:] != rows[:-1]]])
    return found


def softmax(logits: Array) -> Array:
    weights: Array = np.exp(logits - logits.max())
    return weights / float(weights.sum())


def sums_at(sorted_rows: Array, rows: Array, weights: Array) -> Array:
    """For each of `sorted_rows`, the sum of the weights given for it."""
    places, there = locate(sorted_rows, rows)
    return np.bincount(places, weights * there, len(sorted_rows))[: len(sorted_rows)]


def largest(scores: Array, count: int) -> Array:
    """The places of the `count` largest scores, in no order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.argpartition(scores, -count)[-count:]


def unit(vectors: Array) -> Array:
    """Each vector at length one; zero stays zero."""
    length = np.sqrt((vectors * vectors).sum(-1, keepdims=True))
    scaled: Array = vectors / np.maximum(length, 1e-12)
    return scaled


def as_columns(size: int, features: Iterable[Any]) -> Array:
    """Scalars, (size,) and (n, size) arrays side by side as one (size, features) matrix."""
    parts = list(features)
    heights = [len(part) if getattr(part, "ndim", 0) == 2 else 1 for part in parts]
    matrix = np.empty((sum(heights), size), np.float32)
    top = 0
    for part, height in zip(parts, heights, strict=True):
        matrix[top : top + height] = part
        top += height
    return np.ascontiguousarray(matrix.T)
