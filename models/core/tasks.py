"""The networks that a release can hold, and the axes of their inputs."""

from typing import Final, Literal, get_args

Task = Literal["suggest", "recommend", "for_you", "together", "cvr", "ctr", "intention"]
TASKS: tuple[Task, ...] = get_args(Task)
POINTWISE: Final = ("cvr", "ctr", "intention")  # probabilities; the others rank

SEQUENCE_UNITS: Final = 64  # of the sequence encoder
SEQUENCE_STEPS: Final = 32  # the newest item actions, which it reads
SEQUENCE_TEMPERATURE: Final = 0.08  # that turns its cosines into logits

ENTITIES: Final = ("words", "categories", "vectors")  # shared by the examples of a batch
BY_STEP: Final = ("steps", "actions", "hours")
BY_CANDIDATE: Final = ("prior", "wide", "candidates", "item_levels")


Measured = Task | Literal["card"]  # "card" is "suggest", by the items that follow it
Part = Task | Literal["text"]  # that a release can lack: a network, or the text encoder
