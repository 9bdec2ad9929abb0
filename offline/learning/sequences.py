"""Pre-trains the sequence encoder: after every action, which item comes next."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from maywant.models.core.arrays import Array
from maywant.models.core.tasks import SEQUENCE_STEPS, SEQUENCE_TEMPERATURE, SEQUENCE_UNITS
from maywant.models.networks.sequence_encoder import SequenceEncoder
from maywant.offline.execution.cpu import HALF_THE_CORES
from maywant.offline.learning.device import prepare
from maywant.offline.learning.export import export
from maywant.offline.learning.jobs import Histories, SequenceJob, SequenceResult

_BATCH_ACTIONS, _NEGATIVES = 1_024, 512
_RATE, _TABLE_RATE, _DECAY = 4e-3, 3e-3, 0.1


class Batch(NamedTuple):
    steps: Array  # (B, T) places in the histories
    targets: Array  # (B, T) the same, or -1 where there is nothing to predict


class Model(nn.Module):
    """An item is a linear map of its content, plus a vector of its own that starts at zero."""

    def __init__(self, features: int, modulated: bool) -> None:
        super().__init__()
        self.encoder = SequenceEncoder(modulated)
        self.from_content = nn.Linear(features, SEQUENCE_UNITS)


def learn(job: SequenceJob) -> SequenceResult:
    learner = Learner(job)
    count = math.ceil(job.actions / _BATCH_ACTIONS)
    for done, batch in enumerate(islice(_batches(job.histories, learner.random), count)):
        learner.step(batch, 1 - 0.9 * done / count)
    model = learner.model.cpu()
    weights = {name: value.numpy() for name, value in model.state_dict().items()}
    return SequenceResult(weights, learner.table.detach().cpu().numpy(), _exported(model.encoder))


class Learner:
    def __init__(self, job: SequenceJob) -> None:
        self._job, self._device = job, prepare(job.seed, threads=HALF_THE_CORES)
        self.random = np.random.default_rng([job.seed, len(job.histories.items)])
        self.model = Model(job.content.shape[1], job.modulated).to(self._device)
        if job.weights:
            self.model.load_state_dict({k: torch.tensor(v) for k, v in job.weights.items()})
        self.table = torch.tensor(job.table, device=self._device, requires_grad=True)
        self._content = self._tensor(job.content)
        self._optimizers = {
            torch.optim.AdamW(self.model.parameters(), weight_decay=_DECAY, fused=True): _RATE,
            torch.optim.SparseAdam([self.table]): _TABLE_RATE,
        }
        # Negatives are drawn by the square root of popularity.
        drawn = np.sqrt(np.bincount(job.histories.items, minlength=len(job.table)) + 0.1)
        self._bounds = np.cumsum(drawn / drawn.sum())[:-1]
        self._log_drawn = self._tensor(np.log(drawn).astype(np.float32))

    def step(self, batch: Batch, share: float) -> None:
        self.loss(batch).backward()
        for optimizer, rate in self._optimizers.items():
            optimizer.param_groups[0]["lr"] = share * rate
            optimizer.step()
            optimizer.zero_grad()

    def loss(self, batch: Batch) -> Tensor:
        """A sampled softmax, whose logits are corrected for how often each item is drawn."""
        history, is_asked = self._job.histories, batch.targets >= 0
        read, wanted = history.items[batch.steps], history.items[batch.targets[is_asked]]
        drawn = self._bounds.searchsorted(self.random.random(_NEGATIVES))
        named, places = np.unique(
            np.concatenate([read.ravel(), wanted, drawn]), return_inverse=True
        )
        sizes = [read.size, len(wanted), len(drawn)]
        vectors = self._vectors(self._tensor(named)).index_select(0, self._tensor(places))
        steps, right, wrong = vectors.split(sizes)
        given = history.actions[batch.steps], history.hours[batch.steps]
        predicted = self.model.encoder.at_every_step(
            steps.view(*read.shape, -1), *map(self._tensor, (*given, history.hours[batch.targets]))
        )
        aims = predicted.flatten(0, 1).index_select(0, self._tensor(np.flatnonzero(is_asked)))
        aims = aims / SEQUENCE_TEMPERATURE
        own = (aims * right).sum(1) - self._log_drawn[self._tensor(wanted)]
        others = torch.addmm(-self._log_drawn[self._tensor(drawn)], aims, wrong.T)
        losses: Tensor = torch.logaddexp(own, others.logsumexp(1)) - own
        return losses.sum() / _BATCH_ACTIONS

    def _vectors(self, items: Tensor) -> Tensor:
        described = self.model.from_content(self._content.index_select(0, items).float())
        return functional.normalize(
            described + functional.embedding(items, self.table, sparse=True)
        )

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def _batches(history: Histories, random: np.random.Generator) -> Iterator[Batch]:
    """Without end. Histories are cut into windows, and those of one length go together."""
    places = np.arange(len(history.items))
    firsts = history.shoppers.searchsorted(history.shoppers)
    has_next = np.append(history.shoppers[1:] == history.shoppers[:-1], False)
    while True:
        targets = _targets(history, has_next, random)
        shift = random.integers(SEQUENCE_STEPS, size=len(places))[firsts]
        is_long = history.shoppers.searchsorted(history.shoppers, "right") - firsts > SEQUENCE_STEPS
        starts = (places == firsts) | (is_long & ((places + shift) % SEQUENCE_STEPS == 0))
        lengths = np.add.reduceat(has_next.astype(int), windows := np.flatnonzero(starts))
        parts = []
        for length in np.unique(lengths[lengths > 0]).tolist():
            own = random.permutation(windows[lengths == length])
            count = math.ceil(len(own) * length / _BATCH_ACTIONS)
            parts += [it[:, None] + np.arange(length) for it in np.array_split(own, count)]
        for number in random.permutation(len(parts)).tolist():
            yield Batch(parts[number], targets[parts[number]])


def _targets(history: Histories, has_next: Array, random: np.random.Generator) -> Array:
    """For each action, another line of its order or, as often, one of whatever comes next."""
    size, hours = len(has_next), history.hours
    goes_on = has_next & (np.roll(hours, -1) == hours)
    ends = np.flatnonzero(~goes_on)
    order = ends.searchsorted(np.arange(size))
    lines = np.diff(ends, append=size)[order]
    later = ends[order] + 1 + (random.random(size) * lines).astype(int)
    stays = goes_on & ((random.random(size) < 0.5) | ~has_next[ends[order]])
    targets = np.minimum(np.where(stays, np.arange(1, size + 1), later), size - 1)
    return np.where(has_next & history.is_news[targets], targets, -1)


def _exported(encoder: SequenceEncoder) -> bytes:
    example = {
        "steps": torch.randn(1, 5, SEQUENCE_UNITS),
        "actions": torch.tensor([[0, 1, 2, 3, 0]]),
        "hours": torch.tensor([[900.0, 30, 2, 0.1, 0]]),
    }
    with TemporaryDirectory() as folder:
        export(encoder, example, path := Path(folder) / "encoder.onnx")
        return path.read_bytes()
