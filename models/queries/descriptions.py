"""Describes queries by the products that they find, for the pool."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from maywant.models.catalogue.products import Catalogue
from maywant.models.catalogue.search import product_hits
from maywant.models.core.arrays import Array, Matrix, Strings
from maywant.models.core.matrices import members, row_maxima, top_columns
from maywant.models.embeddings.vectors import Embeddings, unit_halves
from maywant.models.queries.pool import TEXT_WORDS, TOP_CATEGORIES, TOP_ITEMS, PoolQueries
from maywant.models.text.postings import FULL
from maywant.models.text.query_reading import literal
from maywant.models.text.terms import terms_of


def holding_every_word(catalogue: Catalogue, query: str) -> Array:
    """Products in stock that hold every word of the query, as typed."""
    probe = literal(query, catalogue.lexicon)
    cover = product_hits(catalogue, probe, catalogue.variants.in_stock).cover
    return np.flatnonzero((cover.min(0) == FULL) & catalogue.offers.in_stock)


def found_by_title(catalogue: Catalogue, query: str) -> Array:
    """Of the products that hold every word, those with the shortest titles."""
    rows = holding_every_word(catalogue, query)
    shortest = np.argsort(catalogue.lexicon.texts.shape[rows, 0], kind="stable")
    found: Array = np.sort(rows[shortest[: 4 * TOP_ITEMS]])
    return found


def describe_queries(
    texts: Sequence[str], chosen: sparse.csr_array, catalogue: Catalogue, embeddings: Embeddings
) -> PoolQueries:
    """`chosen` is (texts, products): how often each query led to each product."""
    products = np.unique(np.append([0], chosen.indices))
    weights = chosen[:, products].astype(np.float32)
    labels, columns = np.unique(catalogue.about.category[products], return_inverse=True)
    in_category = members(columns).T * (labels > 0)
    on_sale = sparse.diags_array(catalogue.offers.in_stock[products].astype(np.float32))
    return PoolQueries(
        texts=Strings.of(texts),
        words=np.array([terms_of(text, TEXT_WORDS) for text in texts], np.uint32),
        categories=labels[top_columns((weights @ in_category).tocsr(), TOP_CATEGORIES)],
        items=products[top_columns((weights @ on_sale).tocsr(), TOP_ITEMS)].astype(np.int32),
        vectors=Matrix(unit_halves(weights @ embeddings.of_items(products))),
        focus=(row_maxima(weights) / np.maximum(weights.sum(1), 1e-9)).astype(np.float32),
    )
