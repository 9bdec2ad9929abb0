"""Features of the shopper and the moment, which are the same for every candidate."""

import math

import numpy as np

from maywant.models.context import Context
from maywant.models.core.actions import CART, CLICK, ITEM_ACTIONS, PURCHASE, SEARCH
from maywant.models.core.arrays import Array
from maywant.models.core.clock import DAY, HOUR, MINUTE, VISIT
from maywant.models.features.contract import Columns
from maywant.models.features.items import PRIOR_CLICKS
from maywant.models.retrieval.candidates import Candidates

_PERIODS = (DAY, 7 * DAY, 365.2425 * DAY)
_WINDOWS = np.array([HOUR, DAY, 7 * DAY, 1 << 62])


def profile(context: Context, _: Candidates) -> Array:
    return context.shopper.profile


def calendar(context: Context, _: Candidates) -> Array:
    """The QR paper's context field: the phase of the day, week and year, and special days."""
    now, found = context.shopper.now, []
    for period in _PERIODS:
        # A cycle that the data has not been round twice would only stand for the date.
        seen = context.calendar.span >= 2 * period
        angle = 2 * math.pi * (now % period) / period
        found += [seen * math.sin(angle), seen * math.cos(angle)]
    return np.array([*found, now // DAY in context.calendar.special_days], np.float32)


def eagerness(context: Context, _: Candidates) -> Array:
    """The shopper's purchases, over what others would have bought after the same clicks."""
    items, actions, _ages = context.item_history
    counts = context.trends.item_counts(items[actions == CLICK])[:, :, -1]
    totals = context.trends.counts.item_totals[:, -1]
    usual = totals[PURCHASE] / (totals[CLICK] + 1)
    rates = (counts[:, PURCHASE] + PRIOR_CLICKS * usual) / (counts[:, CLICK] + PRIOR_CLICKS)
    return np.array([(np.count_nonzero(actions == PURCHASE) + 2) / (float(rates.sum()) + 2)])


def habits(context: Context, _: Candidates) -> Array:
    """How much the shopper has done lately, and how readily they buy."""
    items, actions, ages = context.item_history
    cells = _WINDOWS.searchsorted(ages) * ITEM_ACTIONS + actions
    by_cell = np.bincount(cells, minlength=len(_WINDOWS) * ITEM_ACTIONS)
    counts = by_cell.reshape(len(_WINDOWS), ITEM_ACTIONS).cumsum(0)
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


def visit(context: Context, _: Candidates) -> Columns:
    """What the shopper has done in this visit, what came last, and how long ago."""
    shopper, kinds = context.shopper, SEARCH + 1
    in_visit = np.bincount(shopper.action[shopper.age <= VISIT], minlength=kinds)
    last = np.bincount(shopper.action[:1], minlength=kinds)
    # In whole minutes: where a card always follows an action at once, the rest is only jitter.
    freshness = (1 / (1 + shopper.age[:1] // MINUTE * MINUTE / HOUR)).sum()
    return [*in_visit, *last, freshness, len(shopper.age), len(shopper.ignored_cards)]


def even_odds(context: Context, _: Candidates) -> Columns:
    return [0]
