"""The meta-path indexes: each node's most probable queries (QR paper, section 3.1)."""

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.core.arrays import Array, Ragged
from maywant.models.core.keys import Vocabulary
from maywant.models.core.matrices import row_shares, top_cells
from maywant.models.queries.metapath import (
    AFTER_ITEM,
    AFTER_QUERY,
    LINK,
    U2I2C2Q,
    U2I2Q,
    U2I2S2Q,
    Index,
    links,
)

_KEPT = {U2I2Q: 24, AFTER_ITEM: 24, AFTER_QUERY: 50, U2I2S2Q: 40, U2I2C2Q: 80}
_AFTER_SMOOTHING = 5


def query_given_item(chosen: sparse.csr_array, shown: sparse.csr_array) -> sparse.csr_array:
    """Eq. 5 as (products, queries). A chosen item was shown, whether or not the log says so."""
    return row_shares(shown.maximum(chosen).T.tocsr())


def query_given_group(
    by_item: sparse.csr_array, groups: Array, popularity: Array
) -> sparse.csr_array:
    """P(q | s) = Σ P(i | s) P(q | i), for scenarios or categories. Group 0 is no group."""
    weights = (popularity + 1) * (groups > 0) * (np.diff(by_item.indptr) > 0)
    members = sparse.csr_array((weights, (groups, np.arange(len(groups)))))
    return (row_shares(members) @ by_item).tocsr()


def query_after(followers: pl.DataFrame, shape: tuple[int, int]) -> sparse.csr_array:
    """The share of a node's shoppers who went on to search each pool query."""
    totals = followers.filter(pl.col("pool_row") == 0).select("node", total="count")
    rows = followers.filter(pl.col("pool_row") > 0).join(totals, on="node")
    shares = (rows["count"] / (rows["total"] + _AFTER_SMOOTHING)).to_numpy()
    return sparse.csr_array((shares, (rows["node"].to_numpy(), rows["pool_row"].to_numpy())), shape)


def build_index(
    by_item: sparse.csr_array,
    followers: pl.DataFrame,
    scenarios: Array,
    categories: Array,
    popularity: Array,
) -> Index:
    products, queries = by_item.shape
    after = query_after(followers, (products + queries, queries))
    labels, category_rows = np.unique(categories, return_inverse=True)
    first_scenario = products + queries
    first_category = first_scenario + int(scenarios.max()) + 1
    tables = {
        U2I2Q: (0, by_item),
        AFTER_ITEM: (0, after[:products]),
        AFTER_QUERY: (products, after[products:]),
        U2I2S2Q: (first_scenario, query_given_group(by_item, scenarios, popularity)),
        U2I2C2Q: (first_category, query_given_group(by_item, category_rows, popularity)),
    }
    nodes, found = [], []
    for path, (first, table) in tables.items():
        rows, _, columns, values = top_cells(table, _KEPT[path])
        nodes.append(first + rows)
        found.append(links(np.full(len(rows), path), columns, values))
    owners = np.concatenate(nodes)
    order = np.argsort(owners, kind="stable")
    lists = Ragged.grouped(
        owners[order], np.concatenate(found)[order], first_category + len(labels)
    )
    return Index(
        Ragged(lists.offsets * LINK.itemsize, lists.values.view(np.uint8)),
        first_query=products,
        first_scenario=first_scenario,
        categories=Vocabulary.of(labels.astype(np.uint64), first_category + np.arange(len(labels))),
    )
