"""Clusters each level of the query-item graph, with the products' texts and categories."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.core.arrays import Array, unit
from maywant.models.core.matrices import members, row_shares
from maywant.offline.phrases.meaning import Meaning
from maywant.offline.tables.query_pool import Queries
from maywant.offline.tables.topics.departments import (
    Departments,
    by_majority,
    by_meaning,
    own_departments,
)
from maywant.offline.tables.topics.taxonomy import BRANCHINGS, LEAF_SIZES, best_clustering

_MOST_ROOTS, _MOST_CHILDREN = 20, 12
_AXES, _SAMPLE = 48, 10_000
_TEXT, _PHRASE, _CATEGORY = 1.4, 0.4, 0.8  # beside 1 for the graph's own vector


@dataclass
class TreeClustering:
    """Its methods are called in turn, from the leaves up, with each level's embeddings."""

    products: Array  # the graph's items
    sketches: Array  # of their titles' words
    categories: pl.Series  # of all products
    phrases: Queries
    meaning: Meaning | None
    seed: int
    root_names: list[str] = field(default_factory=list)  # if the top level is departments
    _content: Array = field(init=False)  # of the current level's nodes
    _departments: Departments | None = None

    def leaves(self, vectors: Array) -> Array:
        own = own_departments(self.categories, self.phrases.chosen)
        content = np.hstack([self._texts(), self._category_sketches() * bool(own)])[self.products]
        inputs = unit(np.hstack([vectors, self.sketches, content]))
        clusters = best_clustering(inputs, LEAF_SIZES, self.seed)
        self._content = row_shares(members(clusters)) @ content
        cells = (np.ones(len(clusters), np.float32), (clusters, self.products))
        leaves = sparse.csr_array(cells, (len(self._content), len(self.categories)))
        if len(self._content) <= _MOST_ROOTS:
            return clusters
        if own:
            self._departments = by_majority(leaves, own)
        elif self.meaning and len(self.phrases.texts):
            self._departments = by_meaning(leaves, self.meaning)
        return clusters

    def branches(self, vectors: Array, *, is_last: bool) -> Array | None:
        """None once the top is reached. No branch crosses from one department into another."""
        if self.root_names or (len(vectors) <= _MOST_ROOTS and not self._departments):
            return None
        inputs = unit(np.hstack([vectors / 2, self._content]))
        if not self._departments:
            return self._merged(best_clustering(inputs, BRANCHINGS, self.seed))
        used, groups = np.unique(self._departments.of, return_inverse=True)
        if is_last or np.bincount(groups).max() <= _MOST_CHILDREN:
            self.root_names = [self._departments.names[row] for row in used]
            return groups
        clusters, of = np.zeros(len(groups), np.intp), list[int]()
        for department in used.tolist():
            nodes = np.flatnonzero(self._departments.of == department)
            within = 0 * nodes
            if len(nodes) > BRANCHINGS[0]:
                within = best_clustering(inputs[nodes], BRANCHINGS, self.seed)
            clusters[nodes] = len(of) + within
            of += [department] * (within.max() + 1)
        self._departments = Departments(self._departments.names, np.array(of))
        return self._merged(clusters)

    def _merged(self, clusters: Array) -> Array:
        self._content = row_shares(members(clusters)) @ self._content
        return clusters

    def _texts(self) -> Array:
        """What each product's title means, and its phrases, along the catalogue's main axes."""
        if not self.meaning:
            return np.zeros((len(self.categories), 0), np.float32)
        titles = self.meaning.item_vectors
        sample = unit(titles[:: len(titles) // _SAMPLE + 1].astype(np.float32))
        axes = np.linalg.eigh(np.cov(sample.T))[1][:, -_AXES:].astype(np.float32)
        centre, lengths = sample.mean(0) @ axes, np.linalg.norm(titles, axis=1, keepdims=True)
        own = unit(titles @ axes / np.maximum(lengths, 1) - centre)
        named = unit(self.phrases.chosen.T @ (self.meaning.of_texts(self.phrases.texts) @ axes))
        both: Array = (_TEXT * own + _PHRASE * named).astype(np.float32)
        return both

    def _category_sketches(self) -> Array:
        """Categories with a longer common path lie closer together."""
        levels = self.categories.fill_null("").str.split(" > ")
        random, total = np.random.default_rng(self.seed), np.zeros((len(levels), _AXES // 2), "f")
        for depth in range(1, 5):
            rows = levels.list.head(depth).list.join(">").rank("dense").to_numpy()
            total += random.standard_normal((rows.max() + 1, _AXES // 2), np.float32)[rows]
        return _CATEGORY * unit(total - total.mean(0))
