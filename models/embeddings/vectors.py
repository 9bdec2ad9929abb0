"""What HiGNN learned, and vectors for shoppers, items and queries that it has not seen."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from maywant.models.core.arrays import Array, Matrix, locate, unit
from maywant.models.core.matrices import term_counts

DIMENSIONS: Final = 32


@dataclass(frozen=True)
class Hierarchy:
    """One side of a graph at every level of Algorithm 1."""

    vectors: Matrix  # (nodes, DIMENSIONS) level 1; zero for a node outside the graph
    clusters: Array  # (nodes, levels - 1) the node's row in `cluster_vectors` at each later level
    cluster_vectors: Array  # (clusters of all later levels, DIMENSIONS); row 0 is zero

    def levels(self, rows: Array) -> Array:
        """z^H of section IV-A, as (rows, levels, DIMENSIONS)."""
        upper = self.cluster_vectors.take(self.clusters.take(rows, 0), 0)
        return np.concatenate([self.vectors[rows][:, None], upper], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Centroids:
    """The first clusters of one side, to place a new node in the hierarchy."""

    vectors: Array  # (clusters, DIMENSIONS) means of level-1 vectors
    clusters: Array  # (clusters, levels - 1) as in `Hierarchy.clusters`

    def place(self, vectors: Array) -> Array:
        if not len(self.vectors):
            return np.zeros((len(vectors), self.clusters.shape[1]), np.int32)
        nearest = (vectors @ self.vectors.T).argmax(1)
        placed: Array = self.clusters[nearest] * vectors.any(1, keepdims=True)
        return placed


@dataclass(frozen=True)
class WordVectors:
    """Each word as the mean of the items that it describes, weighted by its rarity."""

    terms: Array  # sorted
    vectors: Array  # (terms, 2 * DIMENSIONS) in the collaborative and the topic space

    def embed(self, terms: Array) -> Array:
        """(texts, words) terms as (texts, 2 * DIMENSIONS)."""
        if not len(self.terms):
            return np.zeros((len(terms), 2 * DIMENSIONS), np.float32)
        places, there = locate(self.terms, terms.ravel())
        vectors = self.vectors[places] * there[:, None]
        return unit_halves(vectors.reshape(*terms.shape, 2 * DIMENSIONS).sum(1))


def cold_start_vectors(words: WordVectors, terms: Array, category_means: Array) -> Array:
    """A product that no graph holds stands where its words do, or else where its category does.

    `terms` is (products, words). `category_means` is zero for a product without a category.
    """
    known = terms * locate(words.terms, terms.ravel())[1].reshape(terms.shape)
    return unit_halves(term_counts(known, words.terms) @ words.vectors + 0.1 * category_means)


def unit_halves(vectors: Array) -> Array:
    return unit(vectors.reshape(len(vectors), 2, DIMENSIONS)).reshape(len(vectors), 2 * DIMENSIONS)


@dataclass(frozen=True)
class Embeddings:
    shoppers: Hierarchy  # of the shopper-item graph: the collaborative space
    items: Hierarchy
    shopper_centroids: Centroids
    item_centroids: Centroids
    topic_vectors: Matrix  # (products, DIMENSIONS) of the query-item graph: the topic space
    words: WordVectors

    def of_items(self, rows: Array) -> Array:
        return np.concatenate([self.items.vectors[rows], self.topic_vectors[rows]], 1)
