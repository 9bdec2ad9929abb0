"""The topic tree: how many clusters (Eq. 13) and what to call them (Eq. 14-16) in HiGNN."""

import numpy as np
from scipy import sparse

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array, Ragged, Strings, unit
from maywant.models.core.matrices import means, members, row_maxima, term_counts, top_cells
from maywant.models.embeddings.topics import Topics
from maywant.models.embeddings.vectors import DIMENSIONS
from maywant.models.queries.pool import TEXT_WORDS
from maywant.models.text.matching import bm25
from maywant.models.text.terms import WIDTH, bm25_idf, terms_of
from maywant.offline.tables.hignn import Level
from maywant.offline.tables.kmeans import kmeans
from maywant.offline.tables.query_pool import Queries

LEAF_SIZES, BRANCHINGS = (10, 15, 22), (4, 6, 9)
_MOST_LEAVES = 4_096
_NAMED_SHARE = 0.6
_CANDIDATES, _QUERIES, _ITEMS = 12, 8, 24


def calinski_harabasz(vectors: Array, clusters: Array) -> float:
    """Eq. 13."""
    centres, sizes = means(vectors, clusters), np.bincount(clusters)
    between = sizes @ ((centres - vectors.mean(0)) ** 2).sum(1)
    within = ((vectors - centres[clusters]) ** 2).sum()
    return float(
        between / max(within, 1e-12) * (len(vectors) - len(sizes)) / max(len(sizes) - 1, 1)
    )


def best_clustering(vectors: Array, sizes: tuple[int, ...], seed: int) -> Array:
    """Of the k-means clusterings with these mean sizes, the one that scores best by Eq. 13."""
    counts = sorted({min(max(len(vectors) // size, 2), _MOST_LEAVES) for size in sizes})
    tried = [kmeans(vectors, count, seed) for count in counts]
    return (
        tried[0]
        if len(tried) == 1
        else max(tried, key=lambda clusters: calinski_harabasz(vectors, clusters))
    )


def usual_leaves(vectors: Array, seed: int) -> Array:
    """For tables that are only trained on, where the search for k is not worth its time."""
    return best_clustering(vectors, LEAF_SIZES[1:2], seed)


def popularity(linked_tokens: Array, topic_tokens: Array) -> Array:
    """Eq. 15: `linked_tokens` are those of the topic's items that the query leads to."""
    shares: Array = (np.log(linked_tokens) + 1) / np.log(np.maximum(topic_tokens, 2))
    return shares


def log_concentration(relevance: sparse.csr_array, queries: Array, topics: Array) -> Array:
    """The logarithm of Eq. 16, by log-sum-exp. A missing cell of `relevance` is 0."""
    peak, stored = row_maxima(relevance), np.diff(relevance.indptr)
    rows = np.arange(len(peak)).repeat(stored)
    total = np.bincount(rows, np.exp(relevance.data - peak[rows]), len(peak))
    total = total + (1 + relevance.shape[1] - stored) * np.exp(-peak)
    logs: Array = relevance[queries, topics] - (peak + np.log(total))[queries]
    return logs


def representativeness(popular: Array, log_concentrated: Array) -> Array:
    """Eq. 14."""
    scores: Array = np.sqrt(popular) * np.exp(log_concentrated / 2)
    return scores


def build_topics(
    levels: list[Level], products: Array, vectors: Array, labels: Queries, catalogue: Catalogue
) -> Topics:
    """`levels` are the query-item graph's, whose items are `products`; `vectors` cover all."""
    clusterings = [level.right_clusters for level in levels if level.right_clusters is not None]
    own_vectors = np.vstack([np.zeros((1, DIMENSIONS), np.float32), *(z.right for z in levels[1:])])
    of_item = np.zeros(len(catalogue), np.int32)
    parent = np.zeros(len(own_vectors), np.int32)
    under = [sparse.csr_array((1, len(catalogue)), dtype=np.float32)]
    if clusterings:
        centres = unit(means(vectors[products], clusterings[0]))
        outside = np.setdiff1d(np.flatnonzero(vectors.any(1)), products)
        of_item[outside] = [1 + (centres @ vectors[row]).argmax() for row in outside]
        of_item[products] = 1 + clusterings[0]
        under.append(members(of_item)[1:])
    first = 1
    for clusters in clusterings[1:]:
        parent[first : first + len(clusters)] = first + len(clusters) + clusters
        under.append((members(clusters) @ under[-1]).tocsr())
        first += len(clusters)

    described = [_described(level, labels, catalogue) for level in under]
    used, label_rows = np.unique(
        np.concatenate([rows for _, rows, _ in described]), return_inverse=True
    )
    firsts = np.cumsum([0, *(level.shape[0] for level in under)])
    owners = np.concatenate([topics + firsts[n] for n, (topics, *_) in enumerate(described)])
    everything = sparse.vstack(under, format="csr")
    centres = unit(everything @ vectors)
    typical = everything.tocoo()
    typical.data = 2 + np.einsum("nd,nd->n", centres[typical.row], vectors[typical.col])
    topics, _, items, _ = top_cells(typical.tocsr(), _ITEMS)
    size = np.diff(everything.indptr)
    by_parent = 1 + np.lexsort((-size[1:], parent[1:]))
    return Topics(
        of_item=of_item,
        parent=parent,
        children=Ragged.grouped(parent[by_parent], by_parent, len(parent)),
        size=size,
        vectors=centres,
        level_vectors=own_vectors,
        labels=Strings.of(labels.texts[row] for row in used),
        is_named=np.concatenate([named for *_, named in described]),
        described_by=Ragged.grouped(owners, label_rows, len(parent)),
        items=Ragged.grouped(topics, items, len(parent)),
    )


def _described(
    under: sparse.csr_array, labels: Queries, catalogue: Catalogue
) -> tuple[Array, Array, Array]:
    """One level's best queries as (topics, rows of `labels`), and which topics the first names."""
    lengths = np.maximum(catalogue.lexicon.texts.shape[:, 0], 1).astype(np.float32)
    linked = (
        under @ sparse.diags_array(lengths) @ (labels.chosen > 0).T.astype(np.float32)
    ).tocsr()
    topics, _, queries, tokens = top_cells(linked, _CANDIDATES)
    is_named = row_maxima(linked) >= _NAMED_SHARE * (under @ lengths)
    if not len(topics):
        return topics, queries, is_named
    # Eq. 16 favours narrow queries, so only those that cover much of the topic compete for first.
    is_broad = tokens >= 0.7 * row_maxima(linked)[topics]
    tried, rows = np.unique(queries, return_inverse=True)
    relevance = _relevance([labels.texts[row] for row in tried], under, catalogue)
    scores = representativeness(
        popularity(tokens, (under @ lengths)[topics]), log_concentration(relevance, rows, topics)
    )
    order = np.lexsort((-np.where(is_broad, scores, tokens), ~is_broad, topics))
    kept = order[np.arange(len(order)) - topics.searchsorted(topics) < _QUERIES]
    return topics[kept], queries[kept], is_named


def _relevance(texts: list[str], under: sparse.csr_array, catalogue: Catalogue) -> sparse.csr_array:
    """BM25 of each query against each topic's titles taken as one document."""
    asked = np.array([terms_of(text, TEXT_WORDS) for text in texts], np.uint32)
    titles = catalogue.lexicon.texts.terms.whole()[:, :WIDTH]
    terms = np.unique(np.append(titles, asked))
    documents = (under @ term_counts(titles, terms)).tocoo()
    lengths, holding = documents.sum(1), np.bincount(documents.col, minlength=len(terms))
    relative = lengths[documents.row] / max(lengths.mean(), 1)
    documents.data = bm25(
        bm25_idf(holding, under.shape[0])[documents.col], documents.data, relative
    )
    return (term_counts(asked, terms) @ documents.T).tocsr()
