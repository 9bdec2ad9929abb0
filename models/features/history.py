"""Features of a product and what the shopper did before: what follows, and what is due again."""

import numpy as np

from maywant.models.context import BY_NEWNESS, Context
from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import locate, or_unknown, unit
from maywant.models.core.clock import DAY, VISIT
from maywant.models.features.contract import Columns
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.retrieval.items import expectation, repurchase_rates

_TEXTS_COMPARED = 8


def next_item(context: Context, items: ItemCandidates) -> Columns:
    """The sequence encoder's score."""
    return [expectation(context, items.rows, context.next_aim)]


def linked_items(context: Context, items: ItemCandidates) -> Columns:
    """By each item-to-item table, from the very newest products and from all the recent ones."""
    assert context.votes
    following, same_order, same_shopper = context.votes
    ages = context.newest.ages
    by_newness = BY_NEWNESS[: len(ages)]
    return [
        following.at(items.rows, by_newness**3),
        following.at(items.rows, by_newness**0.5),
        same_shopper.at(items.rows, by_newness),
        same_shopper.at(items.rows) / (len(ages) + 1),
        same_order.at(items.rows, ages <= VISIT),
        same_order.at(items.rows) / (len(ages) + 1),
    ]


def like_the_newest(context: Context, items: ItemCandidates) -> Columns:
    """In category, brand and text."""
    own, about = context.newest.items[:_TEXTS_COMPARED], context.catalogue.about
    weights, columns = BY_NEWNESS[: len(own)], []
    for labels in (about.category, about.brand):
        is_same = (labels[own, None] == labels[items.rows]) & (labels[own, None] > 0)
        columns += [weights @ is_same, is_same[:1].any(0)]
    texts, titles = context.artifacts.text_vectors, context.newest_meanings
    if not (texts and titles is not None):
        return [*columns, 0, 0, 0]
    directions = titles[: len(own)]
    aims = np.vstack([unit(weights.astype(np.float32) @ directions), directions])
    cosines = aims @ texts.directions(items.rows).T
    return [*columns, cosines[0], cosines[1], cosines[1:].max(0)]


def due_again(context: Context, items: ItemCandidates) -> Columns:
    """How regularly the shopper orders it, and how long ago that was for such a product."""
    assert context.artifacts.item_links
    history, size = context.item_history, len(items)
    bought = history.actions == PURCHASE
    ages, intervals = history.ages[bought], context.artifacts.item_links.intervals
    orders = np.cumsum(np.diff(ages, prepend=ages[:1]) > VISIT)  # 0 for the newest
    count = orders[-1] + 1 if len(orders) else 0
    places, there = locate(items.rows, history.items[bought])
    places, orders, days = places[there], orders[there], ages[there] / DAY
    times, newest, oldest, orders_since = np.bincount(places, minlength=size), *np.zeros((3, size))
    oldest[places], newest[places[::-1]] = days, days[::-1]
    orders_since[places[::-1]] = orders[::-1] + 1
    usual = intervals[or_unknown(items.rows, len(intervals))]
    own_interval = (oldest - newest + usual) / np.maximum(times, 1)
    return [
        *(
            np.bincount(places, fade**orders, size) * (1 - fade) / (1 - fade ** (count + 1))
            for fade in (0.6, 0.85, 0.97)
        ),
        *(np.bincount(places, 0.5 ** (days / half_life), size) for half_life in (14, 90)),
        orders_since,
        newest,
        newest / usual,
        newest / own_interval,
        usual,
        repurchase_rates(context, items.rows),
    ]
