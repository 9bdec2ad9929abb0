"""Fully connected layers over counters and HiGNN vectors (HiGNN paper, section IV-A)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from maywant.models.networks.scaling import Scaling


class Head(nn.Module):
    """The layers after the first. Its score corrects a prior, and starts out as that prior."""

    def __init__(self, hidden: Sequence[int], dropout: float = 0.0) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.LeakyReLU(), nn.Dropout(dropout)]
        for above, below in pairwise(hidden):
            layers += [nn.Linear(above, below), nn.LeakyReLU()]
        self.layers = nn.Sequential(*layers)
        self.score = nn.Linear(hidden[-1], 1)
        nn.init.zeros_(self.score.weight)
        nn.init.zeros_(self.score.bias)
        self.prior = nn.Parameter(torch.ones(()))

    def forward(self, first_layer: Tensor, prior: Tensor) -> Tensor:
        scores: Tensor = self.score(self.layers(first_layer)).squeeze(-1) + self.prior * prior
        return scores

    def rescale(self, slope: float, shift: float) -> None:
        with torch.no_grad():
            self.score.weight.mul_(slope)
            self.prior.mul_(slope)
            self.score.bias.mul_(slope).add_(shift)


class MLP(nn.Module):
    """Scores candidates for one shopper, whose part of the first layer is computed once."""

    def __init__(
        self,
        wide: int,
        context: int,
        hidden: Sequence[int],
        dropout: float,
        shopper_levels: int = 0,
        item_levels: int = 0,
    ) -> None:
        super().__init__()
        self.wide_scaling, self.context_scaling = Scaling(wide), Scaling(context)
        self.wide = nn.Linear(wide, hidden[0])
        self.context = nn.Linear(context, hidden[0], bias=False)
        self.head = Head(hidden, dropout)
        if shopper_levels:
            self.shopper_levels = _from_zero(shopper_levels, hidden[0])
        if item_levels:
            self.item_levels = _from_zero(item_levels, hidden[0])

    def forward(
        self,
        wide: Tensor,  # (batch, candidates, features)
        context: Tensor,  # (batch, features)
        prior: Tensor,  # (batch, candidates) the simple score
        shopper_levels: Tensor | None = None,  # (batch, levels, dimensions)
        item_levels: Tensor | None = None,  # (batch, candidates, levels, dimensions)
    ) -> Tensor:
        shopper = self.context(self.context_scaling(context))
        first_layer = self.wide_scaling.into(self.wide, wide)
        if shopper_levels is not None:
            shopper = shopper + self.shopper_levels(shopper_levels.flatten(1))
        if item_levels is not None:
            first_layer = first_layer + self.item_levels(item_levels.flatten(2))
        logits: Tensor = self.head(first_layer + shopper[:, None], prior)
        return logits


def _from_zero(inputs: int, outputs: int) -> nn.Linear:
    """So that early stopping decides how much these inputs count."""
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer
