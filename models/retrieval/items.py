"""Candidate products for a shopper alone."""

from typing import Final

import numpy as np

from maywant.models.api.requests import Filters
from maywant.models.catalogue.filters import Allowed, passing
from maywant.models.context import BY_NEWNESS, Context
from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import Array, in_order_once, largest, or_unknown, sums_at
from maywant.models.core.clock import DAY, VISIT
from maywant.models.embeddings.vectors import DIMENSIONS

MOST_BY_VECTOR: Final = 30
_MOST_NEXT, _MOST_FAVOURITES = 80, 100
_FAVOURITE_HALF_LIFE = 90 * DAY
_BOUGHT_AGAIN = 0.05  # by this share of its buyers, or it is no thing that people buy twice


def repurchase_rates(context: Context, products: Array) -> Array:
    """1 throughout if the release does not know."""
    if (rates := context.artifacts.repurchase) is None:
        return np.ones(len(products), np.float32)
    found: Array = rates[or_unknown(products, len(rates))]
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


def viewed_now(context: Context) -> Array:
    """The last product of this visit, if there is one."""
    touched = open_now(context)
    return touched.compress(touched > 0)[:1]


def expectation(context: Context, products: Array, aim: Array | None) -> Array:
    """The sequence encoder's score for each; 0 if the release has no encoder."""
    if (encoder := context.artifacts.next_items) is None or aim is None:
        return np.zeros(len(products), np.float32)
    cosines: Array = encoder.vectors[products] @ aim
    return cosines


def favourites(context: Context, allowed: Array, count: int) -> Array:
    """What the shopper has come back to most, the recent counting more."""
    items, _, ages = context.item_history
    products = in_order_once(items[allowed[items]])
    return products[largest(sums_at(products, items, 0.5 ** (ages / _FAVOURITE_HALF_LIFE)), count)]


def for_shopper(context: Context, allowed: Array) -> Array:
    """Sorted: the `allowed` likely next items, neighbours, old favourites and popular products."""
    artifacts, embedding, many = context.artifacts, context.shopper_embedding, MOST_BY_VECTOR
    found = [
        artifacts.collaborative_index.nearest(embedding.levels[0], many),
        artifacts.topic_index.nearest(embedding.recent[1, DIMENSIONS:], many),
        context.newest.items,
        favourites(context, allowed, _MOST_FAVOURITES),
        context.trends.popular_items(allowed, 2 * many),
    ]
    if artifacts.next_items and context.next_aim is not None:
        found.append(artifacts.next_items.index.nearest(context.next_aim, _MOST_NEXT))
    if votes := context.votes:
        by_newness = BY_NEWNESS[: len(context.newest.items)]
        found += [it.best(many, allowed, by_newness) for it in votes]
    rows = np.concatenate(found)
    return in_order_once(rows[allowed[rows]])


def filtered(context: Context, filters: Filters | None, allowed: Allowed) -> Allowed:
    if not filters:
        return allowed
    allowed = passing(filters, context.catalogue, allowed)
    return allowed.without(purchased(context)) if filters.exclude_purchased else allowed
