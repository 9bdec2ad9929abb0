"""Item-to-item tables: what comes next, what shares an order, and what shares a shopper."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maywant.models.core.arrays import Array
from maywant.models.core.links import Links, Votes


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
