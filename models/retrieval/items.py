"""Candidate products for a shopper alone."""

from typing import Final

import numpy as np

from maywant.models.context import Context
from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import Array, in_order_once
from maywant.models.core.clock import DAY, VISIT
from maywant.models.embeddings.vectors import DIMENSIONS

MOST_BY_VECTOR: Final = 30
_BOUGHT_AGAIN = 0.05  # by this share of its buyers, or it is no thing that people buy twice


def repurchase_rates(context: Context, products: Array) -> Array:
    """1 throughout if the release does not know."""
    if (rates := context.artifacts.repurchase) is None:
        return np.ones(len(products), np.float32)
    found: Array = rates[products * (products < len(rates))]
    return found


def purchased(context: Context) -> Array:
    return context.shopper.item.compress(context.shopper.action == PURCHASE)


def not_needed_again(context: Context) -> Array:
    """What the shopper bought in the last day, and what they bought that is not bought twice."""
    bought, ages = purchased(context), context.shopper.age[context.shopper.action == PURCHASE]
    found: Array = bought[(ages <= DAY) | (repurchase_rates(context, bought) < _BOUGHT_AGAIN)]
    return found


def open_now(context: Context) -> Array:
    """What the shopper has touched in this visit is no recommendation."""
    return context.shopper.item.compress(context.shopper.age <= VISIT)


def for_shopper(context: Context, allowed: Array) -> Array:
    """Sorted: the `allowed` neighbours of the shopper, old favourites and popular products."""
    artifacts, shopper, embedding = context.artifacts, context.shopper, context.shopper_embedding
    many = MOST_BY_VECTOR
    found = np.concatenate(
        [
            artifacts.collaborative_index.nearest(embedding.levels[0], 2 * many),
            artifacts.collaborative_index.nearest(embedding.recent[1, :DIMENSIONS], many),
            artifacts.topic_index.nearest(embedding.recent[1, DIMENSIONS:], many),
            shopper.item[shopper.recent],
            context.trends.popular_items(allowed, 2 * many),
        ]
    )
    return in_order_once(found[allowed[found]])
