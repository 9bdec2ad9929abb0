"""HiGNN's Algorithm 1: embed a bipartite graph, cluster both sides, coarsen it, and repeat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from maywant.models.core.arrays import Array, Matrix, locate, unit
from maywant.models.core.matrices import means, members, row_shares
from maywant.models.embeddings.vectors import DIMENSIONS, Centroids, Hierarchy
from maywant.offline.execution.workers import Workers
from maywant.offline.learning.jobs import GraphJob, GraphResult
from maywant.offline.tables.kmeans import kmeans

MOST_CLUSTERS = 2_048
_FIRST_STEPS, _FURTHER_STEPS, _COARSE_STEPS = 60, 20, 10


@dataclass(frozen=True)
class Graph:
    """Nodes' inputs are sums of trainable feature vectors: one for each word, or for each item."""

    edges: sparse.csr_array  # (left, right) weights; the right side is items
    left_features: sparse.csr_array | None  # None: the mean of the node's neighbours
    right_features: sparse.csr_array
    feature_keys: Array


@dataclass(frozen=True)
class Level:
    left: Array  # Z^l
    right: Array
    left_clusters: Array | None = None  # each node's node in the next level
    right_clusters: Array | None = None


@dataclass
class HiGNN:
    """Learns one graph. It goes on from `state` and updates it, so the spaces stay aligned."""

    workers: Workers
    shared: bool
    alpha: float
    seed: int
    state: dict[str, Array] = field(default_factory=dict)
    effort: float = 1  # the share of its usual further steps that a call takes

    def levels(
        self, graph: Graph, clusterings: Sequence[Callable[[Array], Array | None]]
    ) -> list[Level]:
        """The first level, and one more for each way to cluster items, until one gives None."""
        steps = round(self.effort * _FURTHER_STEPS) if self.state else _FIRST_STEPS
        table = self._table(graph)
        learned = self._learn(
            1, graph.edges, graph.left_features, graph.right_features, table, steps
        )
        order = np.argsort(graph.feature_keys)
        self.state |= {"keys": graph.feature_keys[order], "table": learned.table[order]}
        levels, edges = [], graph.edges
        for level, cluster_items in enumerate(clusterings, 2):
            right_clusters = cluster_items(learned.right)
            if right_clusters is None:
                break
            left_clusters = self.cluster(learned.left)
            levels.append(Level(learned.left, learned.right, left_clusters, right_clusters))
            edges = coarsen(edges, left_clusters, right_clusters)
            left, right = means(learned.left, left_clusters), means(learned.right, right_clusters)
            identity = sparse.eye_array(len(left) + len(right), dtype=np.float32, format="csr")
            inputs = (identity[: len(left)], identity[len(left) :], unit(np.vstack([left, right])))
            learned = self._learn(level, edges, *inputs, _COARSE_STEPS)
        return [*levels, Level(learned.left, learned.right)]

    def cluster(self, vectors: Array) -> Array:
        count = min(max(round(len(vectors) / self.alpha), 1), MOST_CLUSTERS)
        return kmeans(vectors, count, self.seed)

    def _learn(self, level: int, *graph: Any) -> GraphResult:
        prefix = f"{level}."
        weights = {k.removeprefix(prefix): v for k, v in self.state.items() if k.startswith(prefix)}
        job = GraphJob(weights, self.shared, level > 1, self.seed, *graph)
        result: GraphResult = self.workers.with_torch(
            "maywant.offline.learning.graphs:learn", job
        ).result()
        self.state |= {prefix + name: value for name, value in result.weights.items()}
        return result

    def _table(self, graph: Graph) -> Array:
        """Known features keep their vectors; new ones start among those that they appear with."""
        if graph.left_features is None:
            contexts = graph.edges
        else:
            contexts = (
                graph.right_features + row_shares(graph.edges.T.tocsr()) @ graph.left_features
            )
        if not self.state:
            return _spectral(contexts, self.seed)
        places, known = locate(self.state["keys"], graph.feature_keys)
        table = self.state["table"][places] * known[:, None]
        noise = np.random.default_rng(self.seed).normal(0, 1e-3, table.shape).astype(np.float32)
        guessed = unit(contexts.T @ unit(contexts @ table) + noise)
        return np.where(known[:, None], table, guessed)


def coarsen(edges: sparse.csr_array, left: Array, right: Array) -> sparse.csr_array:
    """Eq. 6: the edge between two clusters weighs as much as all edges between their members."""
    return (members(left) @ edges @ members(right).T).tocsr()


def hierarchy(
    vectors: list[Array], clusters: list[Array], rows: Array, size: int
) -> tuple[Hierarchy, Centroids]:
    """One side's levels as a table of `size` rows, of which `rows` are the graph's nodes."""
    first = np.zeros((size, DIMENSIONS), np.float32)
    first[rows] = vectors[0]
    chain = np.zeros((len(vectors[1]) if clusters else 0, len(clusters)), np.int32)
    nodes, offset = np.arange(len(chain)), 1
    for level in range(len(clusters)):
        chain[:, level] = offset + nodes
        offset += len(vectors[level + 1])
        nodes = clusters[level + 1][nodes] if level + 1 < len(clusters) else nodes
    assigned = np.zeros((size, len(clusters)), np.int32)
    centres = first[:0]
    if clusters:
        assigned[rows] = chain[clusters[0]]
        centres = unit(means(vectors[0], clusters[0]))
    upper = np.vstack([np.zeros((1, DIMENSIONS), np.float32), *vectors[1:]])
    return Hierarchy(Matrix(first), assigned, upper), Centroids(centres, chain)


def _spectral(contexts: sparse.csr_array, seed: int) -> Array:
    """The columns' leading singular vectors, by randomised power iteration."""
    scaled = (
        sparse.diags_array(np.maximum(contexts.sum(1), 1e-9) ** -0.5)
        @ contexts
        @ sparse.diags_array((contexts.sum(0) + contexts.sum(0).mean()) ** -0.5)
    ).astype(np.float32)
    random = np.random.default_rng(seed)
    basis = random.standard_normal((scaled.shape[1], DIMENSIONS + 9), np.float32)
    for _ in range(5):
        basis = np.linalg.qr(scaled.T @ (scaled @ basis))[0]
    projected = scaled @ basis
    # The very first only says how common a column is.
    directions = np.linalg.eigh(projected.T @ projected)[1][:, ::-1][:, 1 : DIMENSIONS + 1]
    table = random.normal(0, 1e-4, (scaled.shape[1], DIMENSIONS)).astype(np.float32)
    table[:, : directions.shape[1]] += basis @ directions
    return unit(table)
