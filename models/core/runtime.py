"""The one module that imports ONNX Runtime, which sends telemetry unless told not to first."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maywant.models.core.arrays import Array
from maywant.models.core.tasks import ENTITIES

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


def session(model: bytes) -> Any:
    """On one thread: a service scales by adding workers."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Network:
    """One of our exported networks."""

    def __init__(self, model: Path | bytes) -> None:
        self._session = session(model if isinstance(model, bytes) else model.read_bytes())
        self._names = [given.name for given in self._session.get_inputs()]

    def __call__(self, inputs: Mapping[str, Array]) -> Array:
        """The logits for one example, whose inputs have no batch axis."""
        batch = {
            name: inputs[name] if name in ENTITIES else inputs[name][None] for name in self._names
        }
        logits: Array = self._session.run(None, batch)[0][0]
        return logits
