"""Trains GraphSAGE on one graph. A large one is learned from a sampled subgraph at each step."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from maywant.models.core.arrays import Array
from maywant.models.core.matrices import row_shares
from maywant.models.networks.graphsage import GraphSAGE, Sparse, edge_loss
from maywant.offline.execution.cpu import HALF_THE_CORES
from maywant.offline.learning.device import prepare
from maywant.offline.learning.jobs import GraphJob, GraphResult

WHOLE_GRAPH_EDGES = 1_000_000
SUBGRAPH_EDGES = 150_000
_LOSS_NODES, _LOSS_EDGES, _NEGATIVES = 4_096, 60_000, 512
_TABLE_RATE, _WEIGHT_RATE = 0.02, 0.005


@dataclass(frozen=True)
class Subgraph:
    edges: sparse.csr_array
    to_left: Sparse
    to_right: Sparse
    left_features: Sparse | None
    right_features: Sparse

    def embed(self, network: GraphSAGE, table: Tensor) -> tuple[Tensor, Tensor]:
        right = self.right_features @ table
        left = self.to_left @ right if self.left_features is None else self.left_features @ table
        embedded: tuple[Tensor, Tensor] = network(left, right, self.to_left, self.to_right)
        return embedded


def subgraph(job: GraphJob, device: torch.device, left: Array | None = None) -> Subgraph:
    """Some left nodes with all their edges and neighbours; by default the whole graph."""
    edges, left_features, right_features = job.edges, job.left_features, job.right_features
    if left is not None:
        edges = edges[left]
        right, columns = np.unique(edges.indices, return_inverse=True)
        edges = sparse.csr_array((edges.data, columns, edges.indptr), shape=(len(left), len(right)))
        left_features = None if left_features is None else left_features[left]
        right_features = right_features[right]
    return Subgraph(
        edges,
        Sparse(row_shares(edges), device),
        Sparse(row_shares(edges.T.tocsr()), device),
        None if left_features is None else Sparse(left_features, device),
        Sparse(right_features, device),
    )


class Learner:
    def __init__(self, job: GraphJob) -> None:
        self._job, self._random = job, np.random.default_rng([job.seed, job.edges.nnz])
        self._device = prepare(job.seed, threads=HALF_THE_CORES)
        self.network = GraphSAGE(job.table.shape[1], job.shared).to(self._device)
        if job.weights:
            self.network.load_state_dict({k: torch.tensor(v) for k, v in job.weights.items()})
        self.table = torch.tensor(job.table, device=self._device, requires_grad=not job.fixed_table)
        groups: list[dict[str, Any]] = [
            {"params": self.network.parameters()},
            {"params": [self.table], "lr": _TABLE_RATE},
        ]
        self._optimizer = torch.optim.Adam(groups, _WEIGHT_RATE, fused=True)
        self.whole = subgraph(job, self._device)

    def step(self) -> None:
        graph, edges = self.whole, self._job.edges
        if edges.nnz > WHOLE_GRAPH_EDGES:
            count = math.ceil(edges.shape[0] * SUBGRAPH_EDGES / edges.nnz)
            graph = subgraph(self._job, self._device, self._sample(edges.shape[0], count))
        left, right = graph.embed(self.network, self.table)
        self._optimizer.zero_grad()
        self.loss(graph.edges, left, right).backward()
        self._optimizer.step()

    def loss(self, edges: sparse.csr_array, left: Tensor, right: Tensor) -> Tensor:
        count = min(_LOSS_NODES, math.ceil(edges.shape[0] * _LOSS_EDGES / edges.nnz))
        nodes, negatives = self._sample(edges.shape[0], count), self._sample(len(right), _NEGATIVES)
        batch = edges[nodes].tocoo()
        tensors = (nodes, np.array(batch.coords, np.int64), batch.data, negatives)
        rows, pairs, weights, others = (torch.from_numpy(a).to(self._device) for a in tensors)
        log_q = math.log(len(negatives) / len(right))
        return edge_loss(left.index_select(0, rows), right, pairs, weights, others, log_q)

    def _sample(self, size: int, count: int) -> Array:
        return np.sort(self._random.choice(size, min(count, size), replace=False))


def learn(job: GraphJob) -> GraphResult:
    learner = Learner(job)
    # A step reaches only so many nodes, so a larger graph needs more of them.
    for _ in range(round(job.steps * max(1, job.edges.shape[0] / 50_000) ** 0.5)):
        learner.step()
    with torch.no_grad():
        left, right = learner.whole.embed(learner.network, learner.table)
    weights = {name: value.cpu().numpy() for name, value in learner.network.state_dict().items()}
    table = learner.table.detach().cpu().numpy()
    return GraphResult(left.cpu().numpy(), right.cpu().numpy(), table, weights)
