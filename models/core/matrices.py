"""Operations on sparse matrices of counts."""

import numpy as np
from scipy import sparse

from maywant.models.core.arrays import Array


def row_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row divided by its sum."""
    shares = matrix.astype(np.float32)
    shares.data /= np.maximum(shares.sum(1), 1e-12).repeat(np.diff(shares.indptr))
    return shares


def top_cells(matrix: sparse.csr_array, count: int) -> tuple[Array, Array, Array, Array]:
    """Rows, ranks, columns and values of each row's largest positive cells, in that order."""
    cells = matrix.sorted_indices().tocoo()
    positive = cells.data > 0
    rows, columns, values = cells.row[positive], cells.col[positive], cells.data[positive]
    # Positive floats sort as their bits do, so one integer sort orders rows, then values.
    descending = ~values.astype(np.float32).view(np.uint32)
    order = np.argsort(rows.astype(np.uint64) << 32 | descending, kind="stable")
    ranks = np.arange(len(rows)) - np.append(0, np.bincount(rows).cumsum())[rows]
    kept = order[ranks < count]
    return rows[kept], ranks[ranks < count], columns[kept], values[kept]


def top_columns(matrix: sparse.csr_array, count: int) -> Array:
    """The columns of each row's largest positive cells, padded with 0."""
    rows, ranks, columns, _ = top_cells(matrix, count)
    top = np.zeros((matrix.shape[0], count), np.int32)
    top[rows, ranks] = columns
    return top


def row_maxima(matrix: sparse.csr_array) -> Array:
    """Each row's largest positive cell, or 0."""
    maxima = np.zeros(matrix.shape[0])
    np.maximum.at(maxima, np.arange(len(maxima)).repeat(np.diff(matrix.indptr)), matrix.data)
    return maxima


def members(clusters: Array, count: int | None = None) -> sparse.csr_array:
    """(clusters, nodes), 1 where a node is in a cluster."""
    shape = (count or int(clusters.max(initial=-1)) + 1, len(clusters))
    return sparse.csr_array((np.ones(shape[1], np.float32), (clusters, np.arange(shape[1]))), shape)


def means(vectors: Array, clusters: Array) -> Array:
    found: Array = row_shares(members(clusters)) @ vectors
    return found


def term_counts(texts: Array, terms: Array) -> sparse.csr_array:
    """(texts, words) terms, padded with 0, as counts of each of the sorted `terms`."""
    rows, places = texts.nonzero()
    cells = (rows, terms.searchsorted(texts[rows, places]))
    return sparse.csr_array((np.ones(len(rows), np.float32), cells), (len(texts), len(terms)))
