"""Bipartite GraphSAGE (HiGNN paper, Eq. 1-5, and Eq. 8-12 when the weights are shared)."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

STEPS = 2  # P
TEMPERATURE = 0.15


class Sparse:
    """A constant sparse matrix, with the transpose that its gradient needs kept ready."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self._matrix, self._device = matrix, device
        self.forwards = self._tensor(matrix)
        self._backwards: Tensor | None = None

    @property
    def backwards(self) -> Tensor:
        if self._backwards is None:
            self._backwards = self._tensor(self._matrix.T.tocsr())
        return self._backwards

    def _tensor(self, matrix: sparse.csr_array) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # "CSR support is in beta"
            return torch.sparse_csr_tensor(
                torch.from_numpy(matrix.indptr.astype(np.int32)),
                torch.from_numpy(matrix.indices.astype(np.int32)),
                torch.from_numpy(matrix.data.astype(np.float32)),
                matrix.shape,
                device=self._device,
                check_invariants=False,
            )

    def __matmul__(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense, self)
        return product


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: Sparse) -> Tensor:
        ctx.matrix = matrix
        return matrix.forwards @ dense

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.backwards @ gradients[0].contiguous(), None


class Layer(nn.Module):
    """Eq. 1 and 3 for one side, added to its input: the residual keeps nodes apart."""

    def __init__(self, size: int) -> None:
        super().__init__()
        # W·CONCAT(h, M·mean) is one matrix on h plus one on the mean.
        self.own = nn.Linear(size, size, bias=False)
        self.neighbours = nn.Linear(size, size, bias=False)
        nn.init.zeros_(self.own.weight)
        nn.init.eye_(self.neighbours.weight)

    def forward(self, own: Tensor, mean: Tensor) -> Tensor:
        return own + nn.functional.softsign(self.own(own) + self.neighbours(mean))


class GraphSAGE(nn.Module):
    def __init__(self, size: int, shared: bool) -> None:
        super().__init__()
        self.left = nn.ModuleList(Layer(size) for _ in range(STEPS))
        self.right = self.left if shared else nn.ModuleList(Layer(size) for _ in range(STEPS))

    def forward(
        self, left: Tensor, right: Tensor, to_left: Sparse, to_right: Sparse
    ) -> tuple[Tensor, Tensor]:
        """`to_left` takes each left node's mean over its neighbours, `to_right` the reverse."""
        for left_layer, right_layer in zip(self.left, self.right, strict=True):
            left, right = left_layer(left, to_left @ right), right_layer(right, to_right @ left)
        return nn.functional.normalize(left, dim=1), nn.functional.normalize(right, dim=1)


def edge_loss(
    left: Tensor, right: Tensor, edges: Tensor, weights: Tensor, negatives: Tensor, log_q: float
) -> Tensor:
    """Eq. 5 with the sampled negatives in one softmax, and the edge weight as a loss weight.

    `edges` is (2, edges) rows of `left` and `right`. Each of `negatives`, rows of `right`, was
    drawn with log-probability `log_q`.
    """
    left = left / TEMPERATURE
    positive = (left.index_select(0, edges[0]) * right.index_select(0, edges[1])).sum(1)
    logits = left @ right.index_select(0, negatives).T
    # Log-sum-exp by way of the softmax kernel, which is several times faster.
    others = logits[:, 0] - torch.log_softmax(logits, 1)[:, 0] - log_q
    losses = nn.functional.softplus(others.index_select(0, edges[0]) - positive)
    return (losses * weights).sum() / weights.sum()
