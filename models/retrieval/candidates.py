"""What a network scores."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from maywant.models.core.arrays import Array
from maywant.models.embeddings.vectors import Embeddings


@dataclass(frozen=True)
class Candidates:
    rows: Array  # of the pool, or of the catalogue
    # By function, so that two networks which score the same candidates share the work.
    computed: dict[object, Any] = field(default_factory=dict, kw_only=True, repr=False)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class ItemCandidates(Candidates):
    """Products, sorted and distinct."""

    embeddings: Embeddings

    @cached_property
    def vectors(self) -> Array:
        """(products, 2 * DIMENSIONS)"""
        return self.embeddings.of_items(self.rows)

    @cached_property
    def levels(self) -> Array:
        """(products, levels, DIMENSIONS)"""
        return self.embeddings.items.levels(self.rows)
