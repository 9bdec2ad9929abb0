"""What the trainer hands to a torch process, and gets back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final

from pydantic import BaseModel
from scipy import sparse

from maywant.models.core.arrays import Array
from maywant.models.core.tasks import Task

PADDED: Final = -1e3  # a candidate whose offset is lower only fills its example's row


@dataclass(frozen=True)
class GraphJob:
    weights: dict[str, Array]  # to go on from; may be empty
    shared: bool
    fixed_table: bool
    seed: int
    edges: sparse.csr_array
    left_features: sparse.csr_array | None
    right_features: sparse.csr_array
    table: Array  # (features, dimensions)
    steps: int


@dataclass(frozen=True)
class GraphResult:
    left: Array
    right: Array
    table: Array
    weights: dict[str, Array]


class FitJob(BaseModel):
    task: Task
    training: list[Path]  # example files
    validation: list[Path]  # for early stopping
    calibration: list[Path] = []
    output: Path  # a folder, for TASK.onnx and TASK.safetensors
    seed: int
    start_from: Path | None = None  # weights to fine-tune
    effort: float = 1  # scales the most steps
    tap_share: float = 0  # of each batch
    parts: dict[str, bool] = {}  # for ablations: see `attention_gru.Parts`


@dataclass(frozen=True)
class Histories:
    """Item actions, by shopper and then by time."""

    items: Array  # rows of `SequenceJob.content`
    actions: Array
    hours: Array  # before the shopper's newest action
    shoppers: Array  # numbered in order
    is_news: Array  # the item is new to its visit, and so worth predicting


@dataclass(frozen=True)
class SequenceJob:
    weights: dict[str, Array]  # to go on from; may be empty
    histories: Histories
    content: Array  # (items, features) text and HiGNN vectors
    table: Array  # (items, SEQUENCE_UNITS) what each item has beyond those
    actions: int  # how many to learn from, repeats included
    seed: int
    modulated: bool = True  # by Eq. 11 and 12


@dataclass(frozen=True)
class SequenceResult:
    weights: dict[str, Array]
    table: Array
    model: bytes  # ONNX
