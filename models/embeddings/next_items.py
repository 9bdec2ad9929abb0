"""The pre-trained sequence encoder, and the products in its space."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maywant.models.core.arrays import Array, Matrix, unit
from maywant.models.core.clock import HOUR
from maywant.models.core.runtime import Network
from maywant.models.core.tasks import SEQUENCE_STEPS, SEQUENCE_UNITS
from maywant.models.embeddings.neighbours import Neighbours
from maywant.models.embeddings.text_vectors import TextVectors
from maywant.models.embeddings.vectors import Embeddings


def content_of(
    products: Array, embeddings: Embeddings, texts: TextVectors | None, text_axes: Array
) -> Array:
    """What a product starts from: its HiGNN topic vector, and its text along the catalogue's axes.

    The collaborative vectors have seen the actions that are to be predicted, and so mislead.
    """
    said = texts.directions(products) @ text_axes if texts else np.zeros((len(products), 0))
    return np.concatenate([embeddings.topic_vectors[products] / 2, said], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Encoder:
    model: Array  # ONNX; empty if no shopper has acted twice

    def __post_init__(self) -> None:
        _ = len(self.model) and self.network  # one that cannot load must fail now

    @cached_property
    def network(self) -> Network:
        return Network(self.model.tobytes())


@dataclass(frozen=True)
class NextItems:
    encoder: Encoder
    vectors: Matrix  # (products, SEQUENCE_UNITS) at unit length
    index: Neighbours
    text_axes: Array
    from_content: Array  # (features, SEQUENCE_UNITS)
    bias: Array

    def aim(self, items: Array, actions: Array, ages: Array) -> Array:
        """Where the next item stands after these actions, which come newest first."""
        if not (len(items) and len(self.encoder.model)):
            return np.zeros(SEQUENCE_UNITS, np.float32)
        read = slice(min(len(items), SEQUENCE_STEPS) - 1, None, -1)
        return self.encoder.network(
            {
                "steps": self.vectors[items[read]],
                "actions": actions[read].astype(np.int64),
                "hours": (ages[read] / HOUR).astype(np.float32),
            }
        )

    def with_products(
        self, new: Array, embeddings: Embeddings, texts: TextVectors | None
    ) -> NextItems:
        content = content_of(new, embeddings, texts, self.text_axes)
        vectors = self.vectors.with_rows(new, unit(content @ self.from_content + self.bias))
        return replace(self, vectors=vectors)
