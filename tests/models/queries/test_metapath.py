import numpy as np
import polars as pl
import pytest
from scipy import sparse

from maywant.models.queries.metapath import (
    AFTER_ITEM,
    PER_PATH,
    U2I2C2Q,
    U2I2Q,
    U2I2S2Q,
    walk,
    within_path_limits,
)
from maywant.offline.tables.indexes import build_index, query_given_item

# Rows are queries (none, hat, scarf) and columns items (none, 1, 2, 3).
CLICKS = sparse.csr_array(np.array([[0, 0, 0, 0], [0, 3, 1, 0], [0, 1, 1, 2]], np.float32))
NOT_SHOWN = sparse.csr_array(CLICKS.shape, dtype=np.float32)


def test_eq_5_is_a_querys_share_of_an_items_clicks():
    found = query_given_item(CLICKS, NOT_SHOWN).toarray()
    assert found[1:, 1:].tolist() == [[0.75, 0.25], [0.5, 0.5], [0, 1]]


def test_eq_5_counts_shown_results_for_the_items_that_have_them():
    shown = sparse.csr_array(np.array([[0, 0, 0, 0], [0, 10, 0, 0], [0, 30, 0, 0]], np.float32))
    found = query_given_item(CLICKS, shown).toarray()
    assert found[1:, 1:].tolist() == [[0.25, 0.75], [0.5, 0.5], [0, 1]]


def test_eq_6_sums_the_paths_from_each_item():
    followers = pl.DataFrame({"node": [1, 1], "pool_row": [0, 2], "count": [15, 10]})
    index = build_index(
        query_given_item(CLICKS, NOT_SHOWN),
        followers,
        scenarios=np.array([0, 1, 1, 2]),
        categories=np.array([0, 70, 90, 90]),
        popularity=np.array([0, 2, 0, 2]),
    )
    # The shopper consumed items 1 and 2: both in scenario 1, in two categories.
    nodes = np.array([1, 2, index.first_scenario + 1, *index.categories[np.array([70, 90], "u8")]])
    found = walk(nodes, np.array([[1, 1, 2, 1, 1]]), index.read, np.zeros(0, int), pool_size=3)
    scores = found.scores[0][:, np.argsort(found.queries)]
    assert scores[U2I2Q] == pytest.approx([0.75 + 0.5, 0.25 + 0.5])
    # P(i | s) is 3/4 and 1/4, so P(hat | s) = 3/4 * 0.75 + 1/4 * 0.5.
    assert scores[U2I2S2Q] == pytest.approx([2 * 0.6875, 2 * 0.3125])
    assert scores[U2I2C2Q] == pytest.approx([0.75 + 0.125, 0.25 + 0.875])
    assert scores[AFTER_ITEM] == pytest.approx([0, 10 / (15 + 5)])


def test_a_path_offers_only_its_best_queries():
    scores = np.zeros((2, 500))
    scores[0], scores[1, 3] = np.arange(500), 0.001
    assert within_path_limits(scores).nonzero()[0].tolist() == [3, *range(500 - PER_PATH, 500)]
