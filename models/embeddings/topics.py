"""The topic tree (HiGNN paper, section V). Its leaves are the scenarios of U2I2S2Q."""

from dataclasses import dataclass

from maywant.models.core.arrays import Array, Ragged, Strings


@dataclass(frozen=True)
class Topics:
    """Topic 0 is the root. The leaves come next, then each higher level."""

    of_item: Array  # (products,) its leaf, or 0
    parent: Array  # (topics,)
    children: Ragged  # largest first
    size: Array  # (topics,) products under it
    vectors: Array  # (topics, DIMENSIONS) the mean of its products' topic vectors
    level_vectors: Array  # (topics, DIMENSIONS) its own embedding in the coarsened graph
    labels: Strings  # safe queries, from the pool and from the catalogue
    is_named: Array  # (topics,) one query covers most of it
    described_by: Ragged  # its rows of `labels`, best first by Eq. 14
    items: Ragged  # its most typical products
