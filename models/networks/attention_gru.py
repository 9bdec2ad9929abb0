"""The query ranker: the modified Attention-GRU of the QR paper (section 3.2, Figures 4 and 5).

Every layer over a concatenation is split into one product per part, so the history is encoded
once for all candidates. B is the batch, T the steps (newest first) and C the candidates.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from maywant.models.core.actions import START
from maywant.models.core.tasks import SEQUENCE_UNITS
from maywant.models.networks.mlp import Head
from maywant.models.networks.scaling import Scaling

UNITS = 32
_ATTENTION_UNITS = 8
_SHARPNESS = 4  # gives the sigmoid the slope of tanh, which is far slower to train on some CPUs
_HIDDEN = (64, 32)
_ACTIONS = START + 1
_WORD_ROWS, _CATEGORY_ROWS, _USER_ROWS = 1 << 13, 1 << 11, 1 << 12
_ID_DROPOUT, _DEEP_DROPOUT = 0.3, 0.5


@dataclass(frozen=True)
class Parts:
    """Which of the paper's ideas are on. Only the ablation benchmark turns any off."""

    sequence: bool = True
    attention: bool = True
    action_matrices: bool = True  # Eq. 11
    time_decay: bool = True  # Eq. 12


class HashedMean(nn.Module):
    """The mean embedding of some ids (Eq. 7). Ids share rows by hash, so new ones need none."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(rows, UNITS)
        nn.init.normal_(self.embedding.weight, std=0.05)

    def forward(self, ids: Tensor) -> Tensor:
        present = (ids > 0).float()
        weights = present / present.sum(-1, keepdim=True).clamp_min(1)
        weights = nn.functional.dropout(weights, _ID_DROPOUT, self.training)
        rows: Tensor = self.embedding(torch.fmod(ids, self.embedding.num_embeddings))
        return (weights.unsqueeze(-2) @ rows).squeeze(-2)


class Describer(nn.Module):
    """Items and queries in one space, from their text, categories and HiGNN vectors."""

    def __init__(self, vector: int) -> None:
        super().__init__()
        self.words, self.categories = HashedMean(_WORD_ROWS), HashedMean(_CATEGORY_ROWS)
        self.vectors = nn.Linear(vector, UNITS, bias=False)

    def forward(self, words: Tensor, categories: Tensor, vectors: Tensor) -> Tensor:
        described: Tensor = self.words(words) + self.categories(categories) + self.vectors(vectors)
        return described


class AttentionGRU(nn.Module):
    def __init__(self, wide: int, context: int, vector: int, parts: Parts | None = None) -> None:
        super().__init__()
        self.parts = parts or Parts()
        self.describe = Describer(vector)
        self.action = nn.Linear(_ACTIONS + 1, UNITS, bias=False)
        self.to_older = nn.GRU(UNITS, UNITS // 2, batch_first=True)
        self.to_newer = nn.GRU(UNITS, UNITS // 2, batch_first=True)
        self.action_matrices = nn.Parameter(torch.eye(UNITS).repeat(_ACTIONS, 1))
        self.epsilon = nn.Parameter(torch.tensor(-0.1))
        self.attend_step = nn.Linear(UNITS, _ATTENTION_UNITS)
        self.attend_query = nn.Linear(UNITS, _ATTENTION_UNITS, bias=False)
        self.attend = nn.Linear(_ATTENTION_UNITS, 1, bias=False)
        self.recurrence = nn.GRUCell(UNITS, UNITS)

        self.user = HashedMean(_USER_ROWS)
        self.wide_scaling, self.context_scaling = Scaling(wide), Scaling(context)
        self.wide = nn.Linear(wide, _HIDDEN[0])
        self.context = nn.Linear(context, _HIDDEN[0], bias=False)
        self.from_user = nn.Linear(UNITS, _HIDDEN[0], bias=False)
        self.from_aim = nn.Linear(SEQUENCE_UNITS, UNITS, bias=False)
        self.from_deep = nn.Linear(3 * UNITS, _HIDDEN[0], bias=False)
        self.head = Head(_HIDDEN)

    def forward(
        self,
        words: Tensor,  # (entities, words) of the items and queries that the batch names
        categories: Tensor,  # (entities, 3)
        vectors: Tensor,  # (entities, vector)
        steps: Tensor,  # (B, T) entities
        actions: Tensor,  # (B, T); -1 pads a batch
        hours: Tensor,  # (B, T) the age of each action
        user: Tensor,  # (B, 1)
        context: Tensor,  # (B, profile and context)
        candidates: Tensor,  # (B, C) entities
        wide: Tensor,  # (B, C, features), the meta-path vector among them
        prior: Tensor,  # (B, C) the simple score
        aim: Tensor,  # (B, SEQUENCE_UNITS) the pre-trained encoder's state
    ) -> Tensor:
        first_layer = self.wide_scaling.into(self.wide, wide)
        first_layer = first_layer + self.context(self.context_scaling(context))[:, None]
        if self.parts.sequence:
            entities = self.describe(words, categories, vectors)
            history, queries = (nn.functional.embedding(at, entities) for at in (steps, candidates))
            behaviour = self.behaviour(
                self.encode(history, actions, hours), actions, hours, queries
            )
            expected = self.from_aim(aim)[:, None] * queries
            deep = self.from_deep(torch.cat([behaviour, queries, expected], -1))
            deep = deep + self.from_user(self.user(user))[:, None]
            # Dropped for whole examples, so that the wide features can carry a ranking alone.
            kept = nn.functional.dropout(
                torch.ones_like(hours[:, :1]), _DEEP_DROPOUT, self.training
            )
            first_layer = first_layer + (deep * kept[:, None] if self.training else deep)
        logits: Tensor = self.head(first_layer, prior)
        return logits

    def encode(self, steps: Tensor, actions: Tensor, hours: Tensor) -> Tensor:
        """Eq. 8-10: h as (B, T, UNITS)."""
        ages = torch.log1p(hours)[..., None] / 10
        steps = steps + self.action(torch.cat([_one_hot(actions), ages], -1))
        real = (actions >= 0).long()
        # Reverses the real steps of each row, leaving the padding last.
        mirror = (real.sum(1, keepdim=True) - real.cumsum(1))[..., None]
        oldest_first = self.to_newer(steps.gather(1, mirror.expand_as(steps)))[0]
        forwards = oldest_first.gather(1, mirror.expand_as(oldest_first))
        return torch.cat([forwards, self.to_older(steps)[0]], -1)

    def modified(self, states: Tensor, actions: Tensor, hours: Tensor) -> Tensor:
        """h' of Eq. 11 and 12. The paper's Δt^ε is infinite at zero, so this uses (1 + Δt)^ε."""
        if self.parts.action_matrices:
            by_action = (states @ self.action_matrices.T).unflatten(-1, (_ACTIONS, UNITS))
            states = (_one_hot(actions).unsqueeze(-2) @ by_action).squeeze(-2)
        if self.parts.time_decay:
            states = states * ((1 + hours) ** self.epsilon)[..., None]
        return states

    def behaviour(self, states: Tensor, actions: Tensor, hours: Tensor, queries: Tensor) -> Tensor:
        """s_1 of Eq. 1-3 as (B, C, UNITS), where s_0 is the query."""
        if self.parts.attention:
            keys = self.attend_step(self.modified(states, actions, hours))
            # Candidates go last: (B, T, attention units, C) is many times faster than the reverse.
            energy = torch.sigmoid(
                keys[..., None] + self.attend_query(queries).transpose(1, 2)[:, None]
            )
            energy = (_SHARPNESS * self.attend.weight @ energy).squeeze(2).transpose(1, 2)
            weights = torch.softmax(energy - 1e4 * (actions < 0)[:, None], -1)
            glimpse = weights @ states
        else:
            glimpse = states[:, :1]
        cell = self.recurrence
        in_reset, in_keep, in_new = (glimpse @ cell.weight_ih.T + cell.bias_ih).split(UNITS, -1)
        reset, keep, new = (queries @ cell.weight_hh.T + cell.bias_hh).split(UNITS, -1)
        new = torch.tanh(in_new + torch.sigmoid(in_reset + reset) * new)
        return new + torch.sigmoid(in_keep + keep) * (queries - new)

    def project(self) -> None:
        """Eq. 12's constraint ε ≤ 0, applied after each step."""
        self.epsilon.data.clamp_(max=0)


def _one_hot(actions: Tensor) -> Tensor:
    return (actions[..., None] == torch.arange(_ACTIONS, device=actions.device)).float()
