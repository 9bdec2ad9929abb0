"""Weighted links between rows, and the votes that they cast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maywant.models.core.arrays import Array, Ragged, in_order_once, largest, or_unknown, sums_at


@dataclass(frozen=True)
class Votes:
    """Each link from some products, weighted."""

    items: Array
    weights: Array
    source: Array  # the place of the product that it starts from

    def at(self, products: Array, by_source: Array | None = None) -> Array:
        """The sum for each of the sorted `products`."""
        weights = self.weights if by_source is None else self.weights * by_source[self.source]
        return sums_at(products, self.items, weights)

    def best(self, count: int, allowed: Array, by_source: Array | None = None) -> Array:
        products = self._products[allowed[self._products]]
        return products[largest(self.at(products, by_source), count)]

    @cached_property
    def _products(self) -> Array:
        return in_order_once(self.items)


@dataclass(frozen=True)
class Links:
    """For each product or query, those to which it is most strongly linked."""

    targets: Ragged
    weights: Array  # beside `targets.values`

    def of(self, products: Array, by_source: Array | None = None) -> Votes:
        """A product that is newer than the table has none."""
        offsets, rows = self.targets.offsets, or_unknown(products, len(self.targets))
        lengths = offsets[rows + 1] - offsets[rows]
        source = np.arange(len(rows)).repeat(lengths)
        cells = (offsets[rows + 1] - lengths.cumsum())[source] + np.arange(len(source))
        weights = self.weights[cells] * (1 if by_source is None else by_source[source])
        return Votes(self.targets.values[cells], weights, source)
