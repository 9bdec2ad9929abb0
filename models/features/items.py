"""Features of a product, and of a shopper and a product. No row depends on another."""

from typing import Final

import numpy as np

from maywant.models.context import BY_NEWNESS, Context, ItemHistory
from maywant.models.core.actions import CART, CLICK, ITEM_ACTIONS, PURCHASE
from maywant.models.core.arrays import Array, in_order_once, locate, or_unknown, sums_at
from maywant.models.core.clock import DAY, HOUR
from maywant.models.embeddings.vectors import DIMENSIONS
from maywant.models.features.contract import Columns, shared
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.retrieval.items import expectation, purchased, repurchase_rates

PRIOR_CLICKS: Final = 20  # that a product's rates borrow from the shop's


def purchase_logit(context: Context, items: ItemCandidates) -> Columns:
    """The product's purchases for each click."""
    _, rates = _counts_and_rates(context, items)
    bought = np.minimum(rates[PURCHASE - 1, -1], 0.9)
    return [np.log(bought / (1 - bought))]


def item_popularity(context: Context, items: ItemCandidates) -> Columns:
    counts, rates = _counts_and_rates(context, items)
    shares = context.trends.item_share_weights.T @ counts.sum(0)
    return [*rates[:, 1::2], shares, counts[:, -1], counts[PURCHASE, 1]]


@shared
def _counts_and_rates(context: Context, items: ItemCandidates) -> tuple[Array, Array]:
    """Both as (actions, half-lives, products). The rates are for each click, so they lack it."""
    counts = np.ascontiguousarray(context.trends.item_counts(items.rows).transpose(1, 2, 0))
    totals = context.trends.counts.item_totals
    usual = (totals[:, -1] + 0.1) / (totals[CLICK, -1] + 1)
    rates = (counts[1:] + PRIOR_CLICKS * usual[1:, None, None]) / (counts[CLICK] + PRIOR_CLICKS)
    return counts, rates


def price(context: Context, items: ItemCandidates) -> Columns:
    return [np.fmax(context.catalogue.offers.price[items.rows], 0)]


def impressions(context: Context, items: ItemCandidates) -> Columns:
    """How often the product was in a search's results, and how often it was chosen there."""
    table = context.artifacts.impressions
    shown, chosen = table[or_unknown(items.rows, len(table))].T
    return [shown, (chosen + 0.5) / (shown + 10)]


def own_actions(context: Context, items: ItemCandidates) -> Columns:
    """What the shopper did with this very product, and how lately."""
    history, size = context.item_history, len(items)
    places, there = locate(items.rows, history.items)
    places, actions, ages = places[there], history.actions[there], history.ages[there]
    cells = actions * size + places
    counts = np.bincount(cells, minlength=ITEM_ACTIONS * size).reshape(ITEM_ACTIONS, size)
    freshness = np.zeros(ITEM_ACTIONS * size)
    freshness[cells[::-1]] = 1 / (1 + ages[::-1] / HOUR)
    days = in_order_once(ages // DAY * size + places) % max(size, 1)
    return [
        counts,
        freshness.reshape(ITEM_ACTIONS, size),
        np.bincount(days, minlength=size),
        np.bincount(places, 1 / (1 + ages / DAY), size),
        counts.sum(0) / (len(history.items) + 1),
    ]


def same_category(context: Context, items: ItemCandidates) -> Columns:
    return _same_label(context.catalogue.about.category, items.rows, context.item_history)


def same_brand(context: Context, items: ItemCandidates) -> Columns:
    return _same_label(context.catalogue.about.brand, items.rows, context.item_history)


def _same_label(column: Array, products: Array, history: ItemHistory) -> Columns:
    """The shopper's share of actions, and their purchases, under each product's label."""
    labels, own = column[products], column[history.items]
    if not own.any():
        return [0, 0]

    def count(among: Array) -> Array:
        among = np.sort(among)
        found: Array = among.searchsorted(labels, "right") - among.searchsorted(labels)
        return found * (labels > 0)

    return [count(own) / (len(own) + 1), count(own[history.actions == PURCHASE])]


def topic_affinity(context: Context, items: ItemCandidates) -> Columns:
    vectors = context.artifacts.embeddings.topic_vectors[items.rows]
    return [context.shopper_embedding.recent[:, DIMENSIONS:] @ vectors.T]


def similar_own_items(context: Context, items: ItemCandidates) -> Columns:
    """What the shopper did with items like this one."""
    own = context.shopper_embedding
    if not len(own.actions):
        return [np.zeros((7, len(items)))]
    likeness = np.maximum(own.item_vectors[:, :DIMENSIONS] @ items.levels[:, 0].T, 0)
    squared = likeness * likeness
    kinds = (own.actions == np.array([[CLICK], [CART], [PURCHASE]])).astype(np.float32)
    clicks, *further = by_action = kinds @ (squared * squared)
    rates = [(it + 0.05) / (clicks + 0.5) for it in further]
    return [likeness.max(0), by_action, *rates, clicks / len(own.actions)]


def collaborative_affinity(context: Context, items: ItemCandidates) -> Columns:
    return [context.shopper_embedding.recent[:, :DIMENSIONS] @ items.levels[:, 0].T]


def level_affinity(context: Context, items: ItemCandidates) -> Columns:
    """The inner product of shopper and product at each level of the hierarchy."""
    return [np.einsum("ld,pld->lp", context.shopper_embedding.levels, items.levels)]


def shopper_levels(context: Context, _: ItemCandidates) -> dict[str, Array]:
    return {"shopper_levels": context.shopper_embedding.levels}


def item_levels(_: Context, items: ItemCandidates) -> dict[str, Array]:
    return {"item_levels": items.levels}


def repurchase(context: Context, items: ItemCandidates) -> Columns:
    """The share of its buyers who came back for it, if this shopper is one of its buyers."""
    is_bought = locate(np.sort(purchased(context)), items.rows)[1]
    return [repurchase_rates(context, items.rows) * is_bought]


def conversion(context: Context, items: ItemCandidates) -> Columns:
    """The CVR network's logit or, without one, the simple score that it starts from."""
    network = context.networks.get("cvr")
    return [network(context, items)] if network else purchase_logit(context, items)


def affinity_and_popularity(context: Context, items: ItemCandidates) -> Columns:
    """With what the shopper is likely to want next, or again, if the release has those tables."""
    affinity = items.vectors @ context.shopper_embedding.recent.sum(0)
    popularity = context.trends.item_counts(items.rows)[:, :, -1].sum(1)
    score = affinity + 0.3 * np.log1p(popularity)
    if not context.votes:
        return [score]
    own, _, ages = context.item_history
    again = sums_at(items.rows, own, 0.5 ** (ages / (90 * DAY)))
    following = context.votes.following.at(items.rows, BY_NEWNESS[: len(context.newest.items)])
    expected = expectation(context, items.rows, context.next_aim)
    return [score / 2 + 6 * expected + 1.5 * np.log1p(again) + 0.5 * np.log1p(100 * following)]
