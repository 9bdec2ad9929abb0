"""What is known of a shopper, of some products, and of each pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from models.activity import ACTION_WEIGHTS, CART, CLICK, ITEM_ACTIONS, PURCHASE, SEQUENCE
from models.arrays import Array, as_columns, in_order_once, locate, unit
from models.clock import DAY, HOUR
from models.embeddings import DIMENSIONS
from models.features.context import Calendar
from models.shopper import Shopper
from models.trends import Trends

TASTE_FEATURES = 9  # the wide features that compare taste vectors, before those for each level
_WINDOWS = np.array([HOUR, DAY, 7 * DAY, 1 << 62])
_PRIOR_CLICKS = 20
_BY_RANK = 1 / np.arange(1, SEQUENCE + 1, dtype=np.float32) ** 2


@dataclass(frozen=True)
class Taste:
    """A shopper in the HiGNN spaces."""

    levels: Array  # (levels, DIMENSIONS) z^H
    live: Array  # (2, 2 * DIMENSIONS) the mean of the recent items, and of the very newest
    vectors: Array  # (actions, 2 * DIMENSIONS) of the items of the newest item actions
    actions: Array  # (actions,)


def taste_of(trends: Trends, shopper: Shopper) -> Taste:
    embeddings = trends.knowledge.tables.embeddings
    acted = shopper.item.nonzero()[0][:SEQUENCE]
    vectors, actions = embeddings.of_items(shopper.item[acted]), shopper.action[acted]
    weights = ACTION_WEIGHTS[actions]
    sums = np.array([weights, weights * _BY_RANK[: len(acted)]]) @ vectors
    live = unit(sums.reshape(4, DIMENSIONS)).reshape(2, -1)
    levels = embeddings.shoppers.levels(np.array([shopper.row]))[0]
    if not levels[0].any():
        # Not in the graph: the shopper is the mean of their items, in the nearest cluster.
        levels[0] = live[0, :DIMENSIONS]
        levels[1:] = embeddings.shoppers.cluster_vectors[
            embeddings.shopper_centroids.place(levels[:1])[0]
        ]
    return Taste(levels, live, vectors, actions)


def item_inputs(
    trends: Trends, shopper: Shopper, taste: Taste, products: Array, calendar: Calendar
) -> dict[str, Array]:
    """The inputs of the CVR network for sorted, distinct `products`.

    No row depends on another. The first wide feature is the logit of the item's purchase rate,
    and the last are inner products of shopper and item, one for each level.
    """
    knowledge = trends.knowledge
    embeddings, about = knowledge.tables.embeddings, knowledge.catalogue.about
    levels = embeddings.items.levels(products)
    shown, chosen = knowledge.tables.shown[products * (products < len(knowledge.tables.shown))].T
    acted = (shopper.item > 0).nonzero()[0]
    items, actions, ages = shopper.item[acted], shopper.action[acted], shopper.age[acted]
    wide = as_columns(
        len(products),
        [
            *_item_statistics(trends, products),
            np.fmax(knowledge.catalogue.offers.price[products], 0),
            shown,
            (chosen + 0.5) / (shown + 10),
            *_pair_statistics(products, items, actions, ages),
            _same_label(about.category[products], about.category[items], actions),
            _same_label(about.brand[products], about.brand[items], actions),
            taste.live[:, DIMENSIONS:] @ embeddings.topic_vectors.take(products, 0).T,
            _near_own_items(taste, levels[:, 0]),
            taste.live[:, :DIMENSIONS] @ levels[:, 0].T,
            np.einsum("ld,pld->lp", taste.levels, levels),
        ],
    )
    eagerness = (np.count_nonzero(actions == PURCHASE) + 2) / (
        _expected_purchases(trends, items, actions) + 2
    )
    own = [[eagerness], _shopper_statistics(items, actions, ages), shopper.profile]
    return {
        "wide": wide,
        "situation": np.concatenate([*own, calendar.features(shopper.now)], dtype=np.float32),
        "shopper_levels": taste.levels,
        "item_levels": levels,
    }


def _item_statistics(trends: Trends, products: Array) -> list[Array]:
    counts = np.ascontiguousarray(trends.item_counts(products).transpose(1, 2, 0))
    totals = trends.counts.item_totals
    usual = (totals[:, -1] + 0.1) / (totals[CLICK, -1] + 1)
    rates = (counts[1:] + _PRIOR_CLICKS * usual[1:, None, None]) / (counts[CLICK] + _PRIOR_CLICKS)
    bought = np.minimum(rates[PURCHASE - 1, -1], 0.9)
    return [
        np.log(bought / (1 - bought)),
        *rates[:, 1::2],
        trends.item_share_weights.T @ counts.sum(0),
        counts[:, -1],
        counts[PURCHASE, 1],
    ]


def _pair_statistics(products: Array, items: Array, actions: Array, ages: Array) -> list[Array]:
    places, there = locate(products, items)
    size = len(products)
    places, actions, ages = places[there], actions[there], ages[there]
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
        counts.sum(0) / (len(items) + 1),
    ]


def _near_own_items(taste: Taste, vectors: Array) -> Array:
    """(7, products): what the shopper did with items like each product."""
    found = np.zeros((7, len(vectors)), np.float32)
    if len(taste.actions):
        likeness = np.maximum(taste.vectors[:, :DIMENSIONS] @ vectors.T, 0)
        found[0] = likeness.max(0)
        likeness *= likeness
        kinds = (taste.actions == np.array([[CLICK], [CART], [PURCHASE]])).astype(np.float32)
        found[1:4] = kinds @ (likeness * likeness)
        found[4:6] = (found[2:4] + 0.05) / (found[1] + 0.5)
        found[6] = found[1] / len(taste.actions)
    return found


def _expected_purchases(trends: Trends, items: Array, actions: Array) -> float:
    """What other shoppers would have bought after the same clicks."""
    counts = trends.item_counts(items[actions == CLICK])[:, :, -1]
    usual = trends.counts.item_totals[PURCHASE, -1] / (trends.counts.item_totals[CLICK, -1] + 1)
    return float(
        ((counts[:, PURCHASE] + _PRIOR_CLICKS * usual) / (counts[:, CLICK] + _PRIOR_CLICKS)).sum()
    )


def _same_label(labels: Array, own_labels: Array, actions: Array) -> Array:
    """(2, products): the shopper's share of actions, and purchases, in each category or brand."""
    found = np.zeros((2, len(labels)))
    if own_labels.any():
        for row, own in enumerate((own_labels, own_labels[actions == PURCHASE])):
            own = np.sort(own)
            found[row] = (own.searchsorted(labels, "right") - own.searchsorted(labels)) * (
                labels > 0
            )
        found[0] /= len(own_labels) + 1
    return found


def _shopper_statistics(items: Array, actions: Array, ages: Array) -> Any:
    cells = _WINDOWS.searchsorted(ages) * ITEM_ACTIONS + actions
    counts = np.bincount(cells, minlength=len(_WINDOWS) * ITEM_ACTIONS)
    counts = counts.reshape(len(_WINDOWS), ITEM_ACTIONS).cumsum(0)
    freshness = np.zeros(ITEM_ACTIONS)
    freshness[actions[::-1]] = 1 / (1 + ages[::-1] / HOUR)
    bought = np.sort(items[actions == PURCHASE])
    seen, days = np.sort(items), ages // DAY
    distinct_seen = np.count_nonzero(seen[1:] != seen[:-1]) + 1
    distinct_bought = np.count_nonzero(bought[1:] != bought[:-1]) + (len(bought) > 0)
    active_days = np.count_nonzero(days[1:] != days[:-1]) + 1
    return np.concatenate(
        [
            counts.ravel(),
            freshness,
            (counts[2:, PURCHASE] + 0.5) / (counts[2:, CLICK] + 10),
            [
                (counts[-1, CART] + 0.5) / (counts[-1, CLICK] + 10),
                (distinct_bought + 0.5) / (distinct_seen + 10),
                (len(bought) + 1) / (distinct_bought + 1),
                len(items) / distinct_seen,
                distinct_seen / active_days,
                (len(bought) + 0.5) / (active_days + 2),
                active_days,
            ],
        ]
    )
