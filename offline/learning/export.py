"""Exports a network to ONNX, and refuses an export that computes anything else."""

import inspect
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from maywant.models.core.errors import MaywantError
from maywant.models.core.runtime import Network
from maywant.models.core.tasks import BY_CANDIDATE, BY_STEP, ENTITIES
from maywant.models.signals.activity import SEQUENCE
from maywant.offline.learning.batches import Batch


def export(network: nn.Module, example: Batch, path: Path) -> None:
    """`example` is a batch of one."""
    parameters = inspect.signature(network.forward).parameters
    names = [name for name in parameters if name in example]
    axes: dict[str, dict[int, str]] = {name: {1: "steps"} for name in BY_STEP if name in example}
    axes |= {name: {1: "candidates"} for name in BY_CANDIDATE if name in example}
    axes |= {name: {0: "entities"} for name in ENTITIES if name in example}
    traced = _resized(example, actions=4, candidates=3)
    # The tracing exporter takes a tenth of the time of the default, and warns on every call.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(traced.get(name) for name in parameters),
            path,
            input_names=names,
            output_names=["logits"],
            dynamic_axes=axes | {"logits": {1: "candidates"}},
            dynamo=False,
        )
    exported = Network(path)
    for actions, candidates in ((0, 1), (1, 7), (SEQUENCE, 50)):
        batch = _resized(example, actions, candidates)
        with torch.no_grad():
            expected = network(**batch)[0].numpy()
        found = exported(
            {
                name: (value if name in ENTITIES else value[0]).numpy()
                for name, value in batch.items()
            }
        )
        if not np.allclose(found, expected, rtol=1e-3, atol=1e-3):
            raise MaywantError(
                f"An ONNX export differs from PyTorch at {actions} actions. "
                "Install the versions in constraints.txt."
            )


def _resized(example: Batch, actions: int, candidates: int) -> Batch:
    """With rows repeated or cut, and the numbers stirred so that repeated rows differ."""
    sizes = dict.fromkeys(BY_STEP, actions + 1) | dict.fromkeys(BY_CANDIDATE, candidates)
    resized = dict(example)
    for name in example.keys() & sizes:
        value = example[name][:, torch.arange(sizes[name]) % example[name].shape[1]]
        stirred = torch.linspace(0.5, 1.5, value.numel()).view(value.shape)
        resized[name] = value * stirred if value.is_floating_point() else value
    return resized
