"""Item-to-item tables: what comes next, what shares an order, and what shares a shopper."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maywant.models.core.arrays import Array, Ragged, in_order_once, largest, sums_at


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
    """For each product, the others to which it is most strongly linked."""

    targets: Ragged
    weights: Array  # beside `targets.values`

    def of(self, products: Array) -> Votes:
        """A product that is newer than the table has none."""
        offsets, rows = self.targets.offsets, products * (products < len(self.targets))
        lengths = offsets[rows + 1] - offsets[rows]
        source = np.arange(len(rows)).repeat(lengths)
        cells = (offsets[rows + 1] - lengths.cumsum())[source] + np.arange(len(source))
        return Votes(self.targets.values[cells], self.weights[cells], source)


class AllVotes(NamedTuple):
    following: Votes
    same_order: Votes
    same_shopper: Votes


@dataclass(frozen=True)
class ItemLinks:
    following: Links  # the chance that it is among the next few
    same_order: Links  # the chance that it is another line of the order
    same_shopper: Links  # the cosine of their shoppers
    order_shares: Array  # (products,) its share of all lines, weighted as in `same_order`
    intervals: Array  # (products,) the usual days until it is bought again
    same_kind: Array  # () the share of a run of a shopper's items that one kind often takes

    def of(self, products: Array) -> AllVotes:
        tables = (self.following, self.same_order, self.same_shopper)
        return AllVotes(*(it.of(products) for it in tables))


def kinds_of(products: Array, categories: Array, topics: Array) -> Array:
    """Each one's category or, without one, its leaf topic."""
    labels = categories[products]
    return np.where(labels > 0, labels, -topics[products])
