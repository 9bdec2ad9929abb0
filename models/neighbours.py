"""Everything that needs faiss, which must never share a process with torch."""

import math

import faiss
import numpy as np

from models.arrays import Array
from models.cores import HALF_THE_CORES

_EXACT_UP_TO = 8_000
_PROBED_LISTS = 8
_KMEANS_POINTS = 82_000  # that the centroids are learned from; then all are assigned


def kmeans(vectors: Array, count: int, seed: int) -> Array:
    """Each unit vector's cluster, numbered from 0 with none empty."""
    points = np.ascontiguousarray(vectors, np.float32)
    if count >= len(points):
        return np.arange(len(points))
    faiss.omp_set_num_threads(HALF_THE_CORES)
    model = faiss.Kmeans(
        points.shape[1],
        count,
        niter=6,
        seed=seed,
        spherical=True,
        min_points_per_centroid=1,
        max_points_per_centroid=min(max(_KMEANS_POINTS // count, 1), 40),
    )
    model.train(points)
    return np.unique(model.index.search(points, 1)[1].ravel(), return_inverse=True)[1]


def build(vectors: Array) -> Array:
    """The bytes of an inner-product index over the rows that are not zero."""
    rows = np.flatnonzero(vectors.any(1))
    points = np.ascontiguousarray(vectors[rows], np.float32)
    layout = "IDMap,Flat" if len(rows) <= _EXACT_UP_TO else f"IVF{math.isqrt(len(rows))},Flat"
    index = faiss.index_factory(vectors.shape[1], layout, faiss.METRIC_INNER_PRODUCT)
    if not index.is_trained:
        index.nprobe = _PROBED_LISTS
        index.cp.max_points_per_centroid = 40
        index.train(points)
    index.add_with_ids(points, rows)
    return np.asarray(faiss.serialize_index(index))


class Neighbours:
    def __init__(self, saved: Array) -> None:
        self._saved = saved  # the index reads it in place, so workers share the memory
        self._index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(saved), saved.size))

    def nearest(self, vector: Array, count: int) -> Array:
        if not vector.any():
            return np.zeros(0, np.int64)
        # The setting is per thread, and one search is too small to share out.
        faiss.omp_set_num_threads(1)
        rows = self._index.search(vector[None].astype(np.float32), count)[1][0]
        return np.asarray(rows[rows > 0])
