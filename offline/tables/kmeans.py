"""Spherical k-means, by faiss."""

import faiss
import numpy as np

from maywant.models.core.arrays import Array
from maywant.offline.execution.cpu import HALF_THE_CORES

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
    clusters: Array = np.unique(model.index.search(points, 1)[1].ravel(), return_inverse=True)[1]
    return clusters
