import numpy as np
import pytest
from scipy import sparse

from maywant.offline.execution import workers
from maywant.offline.tables.hignn import Graph, HiGNN, coarsen, hierarchy


def test_eq_6_sums_the_edges_between_two_clusters():
    edges = sparse.csr_array(np.array([[1.0, 2, 0], [0, 3, 0], [0, 0, 4], [5, 0, 6]]))
    coarse = coarsen(edges, left=np.array([0, 0, 1, 1]), right=np.array([0, 0, 1]))
    assert coarse.toarray().tolist() == [[6, 0], [5, 10]]
    assert coarse.nnz == 3


def purity(clusters, truth):
    return sum(np.bincount(truth[clusters == c]).max() for c in np.unique(clusters)) / len(truth)


@pytest.fixture(scope="module")
def planted():
    """256 items in 32 shelves in 4 aisles. A shopper keeps mostly to a shelf, else to its aisle."""
    random = np.random.default_rng(0)
    shoppers = np.arange(640).repeat(12)
    shelf = shoppers % 32
    in_aisle = shelf // 8 * 8 + random.integers(8, size=len(shelf))
    shelf = np.where(random.random(len(shelf)) < 0.7, shelf, in_aisle)
    items = shelf * 8 + random.integers(8, size=len(shelf))
    edges = sparse.csr_array((np.ones(len(items), np.float32), (shoppers, items)))
    graph = Graph(edges, None, sparse.eye_array(256, format="csr"), np.arange(256, dtype="u8"))
    with workers.started() as pool:
        hignn = HiGNN(pool, shared=False, alpha=6, seed=0)
        return hignn.levels(graph, [hignn.cluster] * 2)


def test_algorithm_1_recovers_a_planted_hierarchy(planted):
    first, second = planted[0].right_clusters, planted[1].right_clusters
    assert purity(first, np.arange(256) // 8) > 0.85
    assert purity(second[first], np.arange(256) // 64) > 0.9


def test_each_node_gets_the_vector_of_its_cluster_at_each_level(planted):
    clusters = [level.right_clusters for level in planted[:-1]]
    table, centroids = hierarchy([z.right for z in planted], clusters, np.arange(1, 257), 257)
    vectors = table.levels(np.array([0, 10]))
    assert not vectors[0].any()
    shelf = clusters[0][9]
    expected = [planted[0].right[9], planted[1].right[shelf], planted[2].right[clusters[1][shelf]]]
    np.testing.assert_array_equal(vectors[1], expected)
    assert (centroids.place(table.vectors.whole()) == table.clusters).all(1).mean() > 0.95
