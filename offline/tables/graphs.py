"""The two graphs that HiGNN learns, and the embeddings that a release keeps of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.actions import ITEM_ACTIONS
from maywant.models.core.arrays import Array, Matrix, locate, unit
from maywant.models.core.clock import DAY
from maywant.models.core.keys import Vocabulary
from maywant.models.core.matrices import means, members, term_counts
from maywant.models.embeddings.vectors import (
    DIMENSIONS,
    Embeddings,
    WordVectors,
    cold_start_vectors,
)
from maywant.models.queries.pool import TEXT_WORDS
from maywant.models.signals.activity import ACTION_WEIGHTS
from maywant.models.text.terms import WIDTH, terms_of
from maywant.offline.tables.hignn import Graph, Level, hierarchy
from maywant.offline.tables.kmeans import kmeans
from maywant.offline.tables.query_pool import Queries

_MOST_ITEMS_A_SHOPPER = 2_000
_SKETCH = 96
_GROUP_WEIGHT, _ALIKE, _MOST_GROUPS = 0.3, 30, 1_000
_MOST_VISITS, _VISIT_WEIGHT = 20_000, 0.2


@dataclass(frozen=True)
class Placed:
    """A graph, and the rows of the release that its nodes stand for."""

    graph: Graph
    left_rows: Array
    products: Array


def _without_lone_nodes(edges: sparse.csr_array) -> tuple[sparse.csr_array, Array, Array]:
    left = np.diff(edges.indptr).nonzero()[0]
    right = np.bincount(edges.indices, minlength=edges.shape[1]).nonzero()[0]
    return edges[left][:, right].astype(np.float32), left, right


def shopper_graph(events: pl.DataFrame, shoppers: Vocabulary, catalogue: Catalogue) -> Placed:
    events = events.filter(pl.col("item") > 0, pl.col("action") < ITEM_ACTIONS)
    keys, rows = np.unique(events["shopper"].to_numpy(), return_inverse=True)
    cells = (shoppers[keys][rows], events["item"].to_numpy())
    weights = ACTION_WEIGHTS[events["action"].to_numpy()]
    edges = sparse.csr_array((weights, cells), shape=(len(shoppers.keys), len(catalogue)))
    edges.data = np.log2(1 + edges.data)
    # A robot that touches everything weighs no more than a very busy shopper.
    degrees = np.diff(edges.indptr)
    edges.data *= np.minimum(_MOST_ITEMS_A_SHOPPER / np.maximum(degrees, 1), 1).repeat(degrees)
    edges, left, products = _without_lone_nodes(edges)
    identity = sparse.eye_array(len(products), dtype=np.float32, format="csr")
    return Placed(Graph(edges, None, identity, catalogue.keys[products]), left, products)


def visits(events: pl.DataFrame, products: int) -> sparse.csr_array:
    """(visits, products): what was looked at or bought together on one day, the newest days."""
    together = (
        events.filter(pl.col("item") > 0)
        .tail(20 * _MOST_VISITS)
        .group_by("shopper", pl.col("time") // DAY, maintain_order=True)
        .agg(pl.col("item").unique(maintain_order=True))
        .filter(pl.col("item").list.len().is_between(2, 30))
        .tail(_MOST_VISITS)
    )
    cells = together.with_row_index().explode("item")
    weights = np.full(len(cells), _VISIT_WEIGHT, np.float32)
    indices = (cells["index"].to_numpy(), cells["item"].to_numpy())
    return sparse.csr_array((weights, indices), shape=(len(together), products))


def query_graph(
    typed: Queries, phrases: Queries, groups: list[sparse.csr_array], catalogue: Catalogue
) -> Placed:
    """Typed queries, catalogue phrases, categories and other `groups`, against products."""
    clicked = typed.chosen.copy()
    clicked.data = np.log2(1 + clicked.data)
    parts = [clicked, phrases.chosen, _categories(catalogue), *groups]
    edges, left, products = _without_lone_nodes(sparse.vstack(parts, format="csr"))
    texts = typed.texts + phrases.texts
    left_terms = np.zeros((len(left), TEXT_WORDS), np.uint32)
    for node, row in enumerate(left[left < len(texts)]):
        left_terms[node] = terms_of(texts[row], TEXT_WORDS)
    right_terms = catalogue.lexicon.texts.terms[products][:, :WIDTH]
    terms = np.unique(np.concatenate([[np.uint32(0)], left_terms.ravel(), right_terms.ravel()]))
    idf = catalogue.lexicon.texts.idf(terms)
    features = (_bag_of_words(found, terms, idf) for found in (left_terms, right_terms))
    graph = Graph(edges, next(features), next(features), terms.astype(np.uint64))
    return Placed(graph, left, products)


def like_texts(vectors: Array, seed: int) -> sparse.csr_array:
    """(groups, products): clusters of the text vectors, so that each titled product has an edge."""
    titled = np.flatnonzero(vectors.any(1))
    count = min(len(titled) // _ALIKE + 1, _MOST_GROUPS)
    cells = kmeans(unit(vectors[titled].astype(np.float32)), count, seed), titled
    return sparse.csr_array(
        (np.full(len(titled), _GROUP_WEIGHT, "f"), cells), (count, len(vectors))
    )


def _categories(catalogue: Catalogue) -> sparse.csr_array:
    labels, rows = np.unique(catalogue.about.category, return_inverse=True)
    return (_GROUP_WEIGHT * members(rows)[labels > 0]).tocsr()


@dataclass(frozen=True)
class QueryNodes:
    """The query side of the query-item graph."""

    keys: Array
    vectors: Array

    @classmethod
    def of(cls, placed: Placed, vectors: Array, keys: Array) -> Self:
        """`keys` are those of all the queries that the graph was given."""
        nodes = np.flatnonzero(placed.left_rows < len(keys))
        own, first = np.unique(keys[placed.left_rows[nodes]], return_index=True)
        return cls(own, vectors[nodes[first]])

    def rows(self, keys: Array) -> Array:
        places, there = locate(self.keys, keys)
        return scattered(self.vectors[places[there]], there.nonzero()[0], len(keys))


def _bag_of_words(found: Array, terms: Array, idf: Array) -> sparse.csr_array:
    """(texts, terms) tf-idf rows of length one."""
    weights = term_counts(found, terms) * idf
    lengths = np.sqrt((weights * weights).sum(1))
    return (weights / np.maximum(lengths, 1e-9)[:, None]).astype(np.float32).tocsr()


def title_sketches(graph: Graph, seed: int) -> Array:
    """Each item's words at a fixed length, as long as queries really name their items.

    The 32 numbers of an embedding know the kind of product, but blur its brand and series.
    """
    assert graph.left_features is not None
    edges, titles = graph.edges.tocoo(), graph.right_features
    some = slice(None, None, 1 + edges.nnz // 50_000)
    named = (graph.left_features[edges.row[some]] * titles[edges.col[some]]).sum(1) > 0
    is_shared = np.bincount(titles.indices, minlength=titles.shape[1]) > 1
    directions = np.random.default_rng(seed).standard_normal((len(is_shared), _SKETCH), np.float32)
    return unit(titles @ (directions * is_shared[:, None])) * float(2 * named.mean() ** 2)


def embeddings_of(
    levels: list[Level], placed: Placed, topic_vectors: Array, shoppers: int, catalogue: Catalogue
) -> Embeddings:
    """With a vector from its title or category for each product that is in no graph."""
    left = [level.left_clusters for level in levels if level.left_clusters is not None]
    right = [level.right_clusters for level in levels if level.right_clusters is not None]
    by_shopper, shopper_centroids = hierarchy(
        [level.left for level in levels], left, placed.left_rows, shoppers
    )
    by_item, item_centroids = hierarchy(
        [level.right for level in levels], right, placed.products, len(catalogue)
    )
    vectors = np.hstack([by_item.vectors.whole(), topic_vectors])
    word_vectors = _word_vectors(vectors, catalogue)
    labels, categories = np.unique(catalogue.about.category, return_inverse=True)
    by_category = means(vectors, categories) * (labels > 0)[:, None]
    titles = catalogue.lexicon.texts.terms.whole()[:, :WIDTH]
    guessed = cold_start_vectors(word_vectors, titles, by_category[categories])
    halves = vectors.reshape(len(vectors), 2, DIMENSIONS)
    halves = np.where(halves.any(2, keepdims=True), halves, guessed.reshape(halves.shape))
    cold = ~by_item.vectors.whole().any(1)
    by_item.clusters[cold] = item_centroids.place(halves[cold, 0])
    return Embeddings(
        shoppers=replace(by_shopper, vectors=Matrix(by_shopper.vectors.whole().astype(np.float16))),
        items=replace(by_item, vectors=Matrix(halves[:, 0].astype(np.float32))),
        shopper_centroids=shopper_centroids,
        item_centroids=item_centroids,
        topic_vectors=Matrix(halves[:, 1].astype(np.float32)),
        words=word_vectors,
    )


def _word_vectors(vectors: Array, catalogue: Catalogue) -> WordVectors:
    titles = catalogue.lexicon.texts.terms.whole()[:, :WIDTH]
    terms = np.unique(titles[titles > 0])
    holders = term_counts(titles, terms).T
    known = vectors.reshape(len(vectors), 2, DIMENSIONS).any(2).astype(np.float32)
    # The mean of unit vectors is short where they disagree, so a vague word counts for little.
    centres = (holders @ vectors) / ((holders @ known).repeat(DIMENSIONS, 1) + 1)
    idf = catalogue.lexicon.texts.idf(terms)
    return WordVectors(terms, (centres * idf[:, None]).astype(np.float32))


def scattered(vectors: Array, rows: Array, size: int) -> Array:
    table = np.zeros((size, DIMENSIONS), np.float32)
    table[rows] = unit(vectors)
    return table
