"""Example files as batches of tensors."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from maywant.models.core.tasks import BY_CANDIDATE, BY_STEP, ENTITIES

Batch = dict[str, Tensor]
TARGETS = ("labels", "offset", "is_card")


class Examples:
    def __init__(self, paths: Sequence[Path], device: torch.device) -> None:
        parts = [load_file(path) for path in paths]
        width, entities = max(part["labels"].shape[1] for part in parts), 0
        for part in parts:
            for name in part.keys() & {*BY_CANDIDATE, "labels", "offset"}:
                missing = width - part[name].shape[1]
                padding = [0, 0] * (part[name].ndim - 2) + [0, missing]
                if missing:
                    part[name] = torch.nn.functional.pad(
                        part[name], padding, value=-1e4 * (name == "offset")
                    )
            if "steps" in part:
                part |= {name: part[name] + entities for name in ("steps", "candidates")}
                entities += len(part["words"])
        self.columns = {
            name: torch.cat([part[name] for part in parts]).to(device) for name in parts[0]
        }

    def __len__(self) -> int:
        return len(self.columns["labels"])

    def batch(self, rows: Tensor) -> Batch:
        rows = rows.to(self.columns["labels"].device)
        batch = {
            name: column.index_select(0, rows)
            for name, column in self.columns.items()
            if name not in ENTITIES
        }
        if "steps" in batch:
            longest = int((batch["actions"] >= 0).sum(1).max())
            batch |= {name: batch[name][:, :longest] for name in BY_STEP}
            named = torch.cat([batch["steps"], batch["candidates"]], 1)
            entities, places = named.unique(return_inverse=True)
            batch["steps"], batch["candidates"] = places[:, :longest], places[:, longest:]
            batch |= {name: self.columns[name].index_select(0, entities) for name in ENTITIES}
        return batch


def inputs_of(batch: Batch) -> Batch:
    return {name: value for name, value in batch.items() if name not in TARGETS}
