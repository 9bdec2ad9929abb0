"""Nearest neighbours, by faiss, which must never share a process with torch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import faiss
import numpy as np

from maywant.models.core.arrays import Array

_EXACT_UP_TO = 8_000
_PROBED_LISTS = 8


def _index_bytes(vectors: Array, codes: str) -> Array:
    rows = np.flatnonzero(vectors.any(1))
    points = np.ascontiguousarray(vectors[rows], np.float32)
    layout = "IDMap,Flat" if len(rows) <= _EXACT_UP_TO else f"IVF{math.isqrt(len(rows))},{codes}"
    index = faiss.index_factory(vectors.shape[1], layout, faiss.METRIC_INNER_PRODUCT)
    if not index.is_trained:
        index.nprobe = _PROBED_LISTS
        index.cp.max_points_per_centroid = 40
        index.train(points)
    index.add_with_ids(points, rows)
    return np.asarray(faiss.serialize_index(index))


@dataclass(frozen=True)
class Neighbours:
    """An inner-product index over the rows that are not zero."""

    saved: Array  # faiss reads it in place, so workers share the memory

    @classmethod
    def of(cls, vectors: Array, codes: str = "Flat") -> Self:
        """`codes` is faiss's name for how a large index holds its vectors."""
        return cls(_index_bytes(vectors, codes))

    def __post_init__(self) -> None:
        _ = self._index  # a release that faiss cannot read must fail now, not in a request

    @cached_property
    def _index(self) -> Any:
        return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(self.saved), self.saved.size))

    def nearest(self, vector: Array, count: int) -> Array:
        if not vector.any():
            return np.zeros(0, np.int64)
        # The setting is per thread, and one search is too small to share out.
        faiss.omp_set_num_threads(1)
        rows = self._index.search(vector[None].astype(np.float32), count)[1][0]
        return np.asarray(rows[rows > 0])

    def nearest_to_each(self, vectors: Array, count: int) -> tuple[Array, Array]:
        """Inner products and rows, both (vectors, count). Rows below 1 are padding."""
        found: tuple[Array, Array] = self._index.search(vectors.astype(np.float32), count)
        return found
