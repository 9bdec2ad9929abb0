import math

import numpy as np
import pytest
import torch
from scipy import sparse

from maywant.models.core.arrays import unit
from maywant.models.networks.graphsage import TEMPERATURE, GraphSAGE, Sparse, edge_loss
from maywant.offline.learning import graphs
from maywant.offline.learning.jobs import GraphJob


def test_the_sparse_product_has_the_dense_products_gradient():
    matrix = sparse.random_array((6, 4), density=0.5, format="csr", dtype=np.float32, rng=0)
    dense, weights = torch.rand(4, 3, requires_grad=True), torch.rand(6, 3)
    ((Sparse(matrix, torch.device("cpu")) @ dense) * weights).sum().backward()
    torch.testing.assert_close(dense.grad, torch.tensor(matrix.toarray()).T @ weights)


def test_the_query_item_graph_has_one_set_of_weights_for_both_sides():
    shared, apart = (len(list(GraphSAGE(8, shared).parameters())) for shared in (True, False))
    assert apart == 2 * shared


def test_an_edges_weight_only_weighs_its_loss():
    left, right = torch.eye(2) * TEMPERATURE, torch.tensor([[1.0, 0], [0, 2], [0, 0]])
    edges, weights = torch.tensor([[0, 1], [0, 1]]), torch.tensor([3.0, 1])
    found = edge_loss(left, right, edges, weights, torch.tensor([2]), log_q=0.0)
    expected = (3 * math.log(1 + math.exp(-1)) + math.log(1 + math.exp(-2))) / 4
    assert found.item() == pytest.approx(expected)


@pytest.mark.parametrize("whole_graph_edges", [10**6, 0], ids=["whole", "sampled"])
def test_communities_are_learned_from_random_inputs(monkeypatch, whole_graph_edges):
    monkeypatch.setattr(graphs, "WHOLE_GRAPH_EDGES", whole_graph_edges)
    monkeypatch.setattr(graphs, "SUBGRAPH_EDGES", 400)
    random = np.random.default_rng(0)
    shoppers = np.arange(400).repeat(8)
    items = random.integers(20, size=len(shoppers)) * 8 + shoppers % 8
    edges = sparse.csr_array((np.ones(len(items), np.float32), (shoppers, items)))
    table = unit(random.standard_normal((160, 32), np.float32))
    identity = sparse.eye_array(160, format="csr", dtype=np.float32)

    def own_community_first(steps):
        """The share of each shopper's 20 nearest items that are among their community's 20."""
        learned = graphs.learn(GraphJob({}, False, False, 0, edges, None, identity, table, steps))
        nearest = (learned.left @ learned.right.T).argsort(1)[:, -20:]
        return (nearest % 8 == np.arange(400)[:, None] % 8).mean()

    assert own_community_first(0) < 0.8
    assert own_community_first(60) > 0.95
