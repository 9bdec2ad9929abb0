"""Works out how pool queries stand to products and to each other."""

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import Array, Matrix, unit
from maywant.models.core.clock import DAY
from maywant.models.core.matrices import row_shares, top_cells, top_columns
from maywant.models.embeddings.neighbours import Neighbours
from maywant.models.queries.links import QueryLinks
from maywant.offline.phrases.meaning import Meaning
from maywant.offline.tables.clarity import clarity
from maywant.offline.tables.item_links import strongest_links
from maywant.offline.tables.query_pool import PoolDraft

_NAMES, _NEIGHBOURS, _MOST_SAME, _RESULTS = 6, 24, 200, 30
_SAME_MEANING = 0.85  # a cosine
_SAME_CLICKS, _SAME_PRODUCTS = 0.8, 0.5
_DOUBT = 10  # buyers who did not come back, that every query starts with


def query_links(
    pool: PoolDraft,
    by_item: sparse.csr_array,
    actions: pl.DataFrame,
    catalogue: Catalogue,
    meaning: Meaning | None,
) -> QueryLinks:
    """`by_item` is P(q | i), and `actions` are on items."""
    described = pool.described.T.tocsr()
    # A phrase names a product or does not, so only one that is too broad counts for much less.
    described.data = np.minimum(0.3 + 3 * described.data, 0.9 + 0.05 * described.data)
    is_searched = pool.of_typed.sum(1) > 0
    names = (by_item * is_searched).tocsr().maximum(described).tocsr()
    meanings = _meanings(pool, meaning)
    index = Neighbours.of(meanings, "SQ8")
    same = _same_results(pool) + _same_meaning(meanings, index, is_searched)
    named = (names.T > 0).astype(np.float32).tocsr()
    return QueryLinks(
        strongest_links([names], _NAMES),
        strongest_links([(same + same.T).astype(np.float32)], _MOST_SAME),
        _as_bytes(meanings),
        index,
        _as_bytes(unit(meaning.of_groups(named)) if meaning else meanings),
        clarity(pool.queries.texts, named, catalogue, meaning) if meaning else meanings[:, 0],
        sizes=named.sum(1),
        rebought=_rebought(actions, top_columns(names, 2), names.shape[1]),
    )


def _as_bytes(directions: Array) -> Matrix:
    return Matrix(np.rint(127 * directions / np.abs(directions).max(initial=1e-9)).astype(np.int8))


def _meanings(pool: PoolDraft, meaning: Meaning | None) -> Array:
    if not meaning:
        return np.zeros((len(pool.queries.texts), 1), np.float32)
    return unit(meaning.of_texts(pool.queries.texts) + unit(meaning.of_groups(pool.queries.chosen)))


def _same_meaning(meanings: Array, index: Neighbours, is_searched: Array) -> sparse.csr_array:
    """Between two searched queries their clicks decide: "rally 3" and "rally 4" only look alike."""
    cosines, rows = index.nearest_to_each(meanings, _NEIGHBOURS)
    own, places = np.nonzero(
        (rows > 0) & (cosines >= _SAME_MEANING) & ~(is_searched[:, None] & is_searched[rows])
    )
    return sparse.csr_array((own >= 0, (own, rows[own, places])), (len(meanings),) * 2)


def _same_results(pool: PoolDraft) -> sparse.csr_array:
    """Where clicks are spread alike, or one phrase names half of the other's products."""
    rows, _, columns, shares = top_cells(row_shares(pool.queries.chosen), _RESULTS)
    roots = sparse.csr_array((np.sqrt(shares), (rows, columns)), pool.described.shape)
    named = (pool.described > 0).astype(np.float32)
    return (
        (roots @ roots.T >= _SAME_CLICKS) + (row_shares(named) @ named.T >= _SAME_PRODUCTS)
    ).tocsr()


def _rebought(actions: pl.DataFrame, names: Array, size: int) -> Array:
    bought = actions.filter(pl.col("action") == PURCHASE).select("shopper", "time", "item")
    lines = pl.concat(bought.with_columns(row=it[bought["item"].to_numpy()]) for it in names.T)
    buyers = lines.group_by("shopper", "row").agg(again=pl.max("time") - pl.min("time") > DAY)
    rows, again = buyers["row"].to_numpy(), buyers["again"].to_numpy()
    shares: Array = np.bincount(rows, again, size) / (np.bincount(rows, minlength=size) + _DOUBT)
    return shares.astype(np.float32) * (np.arange(size) > 0)
