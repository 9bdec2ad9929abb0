"""Trains one network, stops it early on other data, and exports it."""

import copy
import math
import os
import socket
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from maywant.models.networks.attention_gru import AttentionGRU, Parts
from maywant.models.networks.mlp import MLP
from maywant.offline.learning.batches import Batch, Examples, inputs_of
from maywant.offline.learning.device import prepare
from maywant.offline.learning.export import export
from maywant.offline.learning.jobs import PADDED, FitJob

Network = AttentionGRU | MLP
_CHECKS, _PATIENCE = 6, 2
_FEWEST_STEPS = 60
_FINE_TUNE_RATE = 0.5
_ID_DECAY = 10.0  # embeddings of ids learn their examples by heart unless held down hard


@dataclass(frozen=True)
class Recipe:
    batch: int
    epochs: float
    most_steps: int
    rate: float
    decay: float
    hidden: tuple[int, ...] = ()
    dropout: float = 0


_RANKING = Recipe(32, 8, 3_000, 3e-3, 0.05, (96, 48), 0.1)
_RATE = Recipe(512, 10, 3_000, 2e-3, 0.3, (128, 64, 32), 0.2)
RECIPES = {
    "suggest": Recipe(32, 6, 850, 6e-3, 0.05),
    "recommend": _RANKING,
    "for_you": _RANKING,
    "together": _RANKING,
    "cvr": _RATE,
    "ctr": Recipe(512, 4, 1_000, 2e-3, 0.3, (64, 32), 0.1),
    "intention": Recipe(128, 8, 1_000, 5e-3, 0.1, (16,)),
}


def fit(job: FitJob) -> None:
    device = prepare(job.seed, threads=1)
    training, validation = Examples(job.training, device), Examples(job.validation, device)
    network = _network(job, training).to(device)
    network = _trained(network, job, training, validation)
    if _rank() == 0:
        if job.calibration:
            _calibrate(network, Examples(job.calibration, device))
        network = network.cpu()
        job.output.mkdir(parents=True, exist_ok=True)
        save_file(network.state_dict(), job.output / f"{job.task}.safetensors")
        sample = {k: v.cpu() for k, v in inputs_of(training.batch(torch.tensor([0]))).items()}
        export(network, sample, job.output / f"{job.task}.onnx")


def fit_as_one_of(job: FitJob, rank: int, count: int, meeting: Path) -> None:
    """Each of `count` processes takes part of every batch. They talk over loopback."""
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    os.environ.update(LOCAL_RANK=str(rank), GLOO_SOCKET_IFNAME=loopback)
    distributed.init_process_group("gloo", meeting.as_uri(), world_size=count, rank=rank)
    fit(job)
    distributed.destroy_process_group()


def loss(logits: Tensor, batch: Batch) -> Tensor:
    return _losses(logits, batch).mean()


def _losses(logits: Tensor, batch: Batch) -> Tensor:
    """A softmax over candidates where there are several; else Eq. 7 of the HiGNN paper."""
    labels = batch["labels"]
    if "offset" not in batch:
        return nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    log_shares = torch.log_softmax(logits + batch["offset"], 1)
    return -(log_shares * labels).sum(1) / labels.sum(1)


def _network(job: FitJob, examples: Examples) -> Network:
    recipe, sample = (
        RECIPES[job.task],
        examples.batch(
            torch.randperm(len(examples))[: 20_000 // examples.columns["labels"].shape[1]]
        ),
    )
    sizes = (sample["wide"].shape[-1], sample["context"].shape[-1])
    network: Network
    if job.task == "suggest":
        network = AttentionGRU(*sizes, sample["vectors"].shape[-1], Parts(**job.parts))
    else:
        levels = {
            it: sample[it][0].numel() for it in ("shopper_levels", "item_levels") if it in sample
        }
        network = MLP(*sizes, recipe.hidden, recipe.dropout, **levels)
    if job.start_from:
        network.load_state_dict(load_file(job.start_from))
    else:
        real = sample["offset"] > PADDED if "offset" in sample else sample["labels"] >= 0
        network.wide_scaling.fit(sample["wide"][real])
        # Over minutes the calendar's phases hardly move, and scaling would blow up their rounding.
        network.context_scaling.fit(sample["context"].round(decimals=2))
        if job.task == "intention":
            nn.init.constant_(network.head.score.bias, float(sample["labels"].mean().logit(1e-3)))
    return network


def _trained(network: Network, job: FitJob, training: Examples, validation: Examples) -> Network:
    recipe = RECIPES[job.task]
    usual = math.ceil(recipe.epochs * len(training) / recipe.batch)
    # A fine-tune that went round a day's few clicks sixty times would learn them by heart.
    fewest = min(_FEWEST_STEPS, 2 * usual) if job.start_from else _FEWEST_STEPS
    steps = max(min(usual, round(job.effort * recipe.most_steps)), fewest)
    optimizer = _optimizer(network, recipe, _FINE_TUNE_RATE if job.start_from else 1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, steps)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - min(20 / steps, 0.1)))
    runner: nn.Module = network
    if distributed.is_initialized():
        runner = nn.parallel.DistributedDataParallel(network, find_unused_parameters=True)

    before = _validation_losses(network, validation, job)
    best, lowest, waited = copy.deepcopy(network), before.mean(), 0
    order = _order(training, job, steps * recipe.batch).view(steps, recipe.batch)
    torch.manual_seed(job.seed + _rank())
    for step, rows in enumerate(order, 1):
        batch = training.batch(rows[_rank() :: _processes()])
        optimizer.zero_grad()
        loss(runner.train()(**inputs_of(batch)), batch).backward()
        optimizer.step()
        schedule.step()
        if isinstance(network, AttentionGRU):
            network.project()
        average.update_parameters(network)
        if (steps - step) % math.ceil(steps / _CHECKS) == 0:
            waited += 1
            now = _validation_losses(average.module, validation, job)
            if now.mean() < lowest:
                lowest, waited = now.mean(), 0
                if not job.start_from or _is_beyond_noise(before - now):
                    best.load_state_dict(average.module.state_dict())
            if waited == _PATIENCE:
                break
    return best.eval()


def _optimizer(network: Network, recipe: Recipe, share: float) -> torch.optim.Optimizer:
    groups: dict[float, list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        decay = _ID_DECAY if "embedding" in name else recipe.decay * (parameter.ndim > 1)
        groups.setdefault(decay, []).append(parameter)
    listed = [{"params": group, "weight_decay": decay} for decay, group in groups.items()]
    return torch.optim.AdamW(listed, recipe.rate * share, fused=True)


def _weights(examples: Examples, job: FitJob) -> Tensor:
    """Each example's part in the loss: cards together get `tap_share` of it."""
    is_card = examples.columns.get("is_card", torch.zeros(len(examples), 1, dtype=torch.bool))
    is_card = is_card[:, 0].cpu()
    cards, others = is_card.sum().clamp_min(1), (~is_card).sum().clamp_min(1)
    return torch.where(is_card, job.tap_share / cards, (1 - job.tap_share) / others) + 1e-12


def _order(examples: Examples, job: FitJob, count: int) -> Tensor:
    """Every example about as often as its weight says, shuffled."""
    bounds = _weights(examples, job).double().cumsum(0)
    rows = torch.searchsorted(bounds, (torch.arange(count) + 0.5) / count * bounds[-1])
    return rows.clamp_max(len(examples) - 1)[torch.randperm(count)]


@torch.no_grad()
def _logits(network: nn.Module, examples: Examples, rows: Tensor) -> tuple[Tensor, Batch]:
    size = 8_192 // examples.columns["labels"].shape[1]
    network.eval()
    logits = torch.cat([network(**inputs_of(examples.batch(part))) for part in rows.split(size)])
    return logits, {k: v[rows] for k, v in examples.columns.items() if k in ("labels", "offset")}


def _validation_losses(network: nn.Module, examples: Examples, job: FitJob) -> Tensor:
    count = min(len(examples), 50_000 // examples.columns["labels"].shape[1])
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        rows = _order(examples, job, count)
    return _losses(*_logits(network, examples, rows))


def _is_beyond_noise(gains: Tensor) -> bool:
    """A fine-tune is judged on few examples, and must not replace a network by luck."""
    return bool(gains.mean() > gains.std(correction=0) / math.sqrt(len(gains)))


def _calibrate(network: Network, later: Examples) -> None:
    """Platt scaling, held near "no change" where the later data has few positives."""
    logits, batch = _logits(network, later, torch.arange(len(later)))
    centre = logits.mean()
    change = torch.zeros(2, device=logits.device, requires_grad=True)
    optimizer = torch.optim.LBFGS([change], line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        adjusted = logits + change[0] * (logits - centre) + change[1]
        total = loss(adjusted, batch) * len(later) + 20 * change[0] ** 2 + 5 * change[1] ** 2
        total.backward()
        return total

    optimizer.step(objective)
    slope, shift = change.tolist()
    network.head.rescale(1 + slope, shift - slope * float(centre))


def _rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def _processes() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1
