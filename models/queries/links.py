"""How pool queries stand to products and to each other."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
from scipy import sparse

from maywant.models.core.arrays import Array, Matrix, or_unknown, unit
from maywant.models.core.links import Links
from maywant.models.embeddings.neighbours import Neighbours

NAMES_IT: Final = 0.3  # the weight from which a link says what a product is


@dataclass(frozen=True)
class QueryLinks:
    of_items: Links  # from products: P(q | i) for a searched query, and about 1 for a phrase
    same: Links  # to the queries that mean the same, or find much the same
    meanings: Matrix  # int8 directions of each one's text and products
    index: Neighbours  # over `meanings`
    centres: Matrix  # int8 directions of its products alone
    clarity: Array  # (queries,) log odds that it reads as the name of something to buy
    sizes: Array  # (queries,) the products that each names
    rebought: Array  # (queries,) the share of its buyers who bought such a thing again

    @cached_property
    def by_query(self) -> sparse.csc_array:
        """`of_items` as (queries, products)."""
        names = self.of_items.targets
        cells = self.of_items.weights, names.values, names.offsets
        return sparse.csc_array(cells, (len(self.sizes), len(names)))

    @property
    def has_meanings(self) -> bool:
        """Not without a text model, nor where shoppers search by theme."""
        return bool(self.meanings.mapped.shape[1] > 1)

    def directions(self, rows: Array) -> Array:
        """Of their meanings; 0 for a query that has joined since."""
        return unit(self.meanings[or_unknown(rows, len(self.sizes))].astype(np.float32))
