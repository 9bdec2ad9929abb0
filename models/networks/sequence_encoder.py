"""The QR paper's encoder of a shopper's actions (Eq. 8-12), as it is pre-trained on next actions.

It predicts at every step, so it reads forwards only: a backward half would see the answer.
B is the batch, T the steps (oldest first), and Q the steps at which it predicts.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from maywant.models.core.actions import ITEM_ACTIONS
from maywant.models.core.tasks import SEQUENCE_UNITS as UNITS

_HOURS = (0.005, 0.5, 24, 720)  # the scales on which a pause is felt
_DROPOUT, _SKIP = 0.2, 0.3


class SequenceEncoder(nn.Module):
    scales: Tensor

    def __init__(self, modulated: bool = True) -> None:
        """Unless `modulated`, Eq. 11 and 12 leave the states as they are: an ablation."""
        super().__init__()
        self.register_buffer("scales", torch.tensor(_HOURS))
        self.norm = nn.LayerNorm(UNITS)
        self.action = nn.Linear(ITEM_ACTIONS + len(_HOURS), UNITS, bias=False)
        self.recurrence = nn.GRU(UNITS, UNITS, batch_first=True)
        self.action_matrices = nn.Parameter(torch.eye(UNITS).repeat(ITEM_ACTIONS, 1), modulated)
        self.epsilon = nn.Parameter(torch.tensor(-0.1 * modulated), modulated)
        self.attend = nn.Linear(UNITS, UNITS)
        self.waiting = nn.Linear(len(_HOURS), 2 * UNITS)
        for parameter in (*self.attend.parameters(), *self.waiting.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, steps: Tensor, actions: Tensor, hours: Tensor) -> Tensor:
        """Where the next item stands, as (B, UNITS). `hours` is each action's age."""
        states = self._states(steps, actions, hours)
        return self._read(states, states[:, -1:], actions, hours[:, None], hours[:, -1:])[:, 0]

    def at_every_step(self, steps: Tensor, actions: Tensor, hours: Tensor, asked: Tensor) -> Tensor:
        """(B, T, UNITS). `asked` is the age of the action that each step predicts."""
        states = self._states(steps, actions, hours)
        ages = (hours[:, None] - asked[..., None]).clamp_min(0)
        unseen = torch.full_like(ages[0], -1e4).triu(1)
        return self._read(states, states, actions, ages, hours - asked, unseen)

    def _states(self, steps: Tensor, actions: Tensor, hours: Tensor) -> Tensor:
        """Eq. 8-10."""
        pauses = torch.cat([hours[:, :1] + 1e4, hours[:, :-1]], 1) - hours
        how = torch.cat([_one_hot(actions), self._felt(pauses)], -1)
        inputs = functional.dropout(self.norm(steps) + self.action(how), _DROPOUT, self.training)
        states: Tensor = self.recurrence(inputs)[0] + _SKIP * inputs
        return states

    def _read(
        self,
        states: Tensor,  # (B, T, UNITS)
        newest: Tensor,  # (B, Q, UNITS)
        actions: Tensor,
        ages: Tensor,  # (B, Q, T)
        wait: Tensor,  # (B, Q) since the newest step
        unseen: Tensor | float = 0,
    ) -> Tensor:
        """Attention over h' of Eq. 11 and 12. The wait tells this order's rest from the next."""
        by_action = (states @ self.action_matrices.T).unflatten(-1, (ITEM_ACTIONS, UNITS))
        states = (_one_hot(actions)[..., None] * by_action).sum(-2)
        decay = torch.exp(self.epsilon.clamp_max(0) * torch.log1p(ages))
        energy = decay * (self.attend(newest) @ states.transpose(1, 2)) / UNITS**0.5
        glimpse = (decay * torch.softmax(energy + unseen, -1)) @ states
        gain, shift = self.waiting(self._felt(wait)).split(UNITS, -1)
        found = functional.dropout(newest * (1 + gain) + glimpse, _DROPOUT, self.training)
        return functional.normalize(found + shift, dim=-1)

    def _felt(self, hours: Tensor) -> Tensor:
        return self.scales / (self.scales + hours.clamp_min(0)[..., None])


def _one_hot(actions: Tensor) -> Tensor:
    return (actions[..., None] == torch.arange(ITEM_ACTIONS, device=actions.device)).float()
