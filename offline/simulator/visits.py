"""When shoppers come, and which product types they look for, in which order."""

import numpy as np
import polars as pl

from maywant.models.core.arrays import Array
from maywant.offline.simulator.catalogue import Catalogue, Floats, skewed
from maywant.offline.simulator.shoppers import Shoppers

HOUR = 3_600
DAY = 24 * HOUR

_BUSY_HOURS = np.array([4, 2, 1, 1, 1, 1, 2, 4, 6, 7, 8, 8, 9, 9, 8, 8, 8, 9, 10, 12, 13, 12, 9, 6])
_BUSY_DAYS = np.array([10, 9, 9, 9, 10, 12, 13])
# The log always ends on a Sunday at 21:00 in the shop's own time zone, so that another `end`
# shifts the times and changes nothing else.
_LAST_HOUR = 6 * 24 + 20

_LOYALTY = 0.7  # the share of visits for one of the shopper's own missions
_DETOURS = 0.1  # the share of steps that leave the mission
_TREND_DAYS = 3
_TREND_EVERY_DAYS = 5
_TREND_SHARE = 0.12  # of the visits while it lasts


def plan_steps(
    visits: int, days: int, shoppers: Shoppers, catalogue: Catalogue, rng: np.random.Generator
) -> pl.DataFrame:
    """One row per product type that a visit looks at, in order.

    Columns: `visit`, `shopper`, `start` (the visit's, in seconds before the end), `type`, and
    `trend` (the product whose attribute and type are in fashion, or -1).
    """
    start = _start_times(visits, days, rng)
    shopper = rng.choice(len(shoppers.activity), size=visits, p=shoppers.activity)
    own = shoppers.missions[shopper, rng.integers(2, size=visits)]
    other = skewed(len(catalogue.missions), visits, rng)
    mission = np.where(rng.random(visits) < _LOYALTY, own, other)
    plan = pl.DataFrame(
        {
            "shopper": shopper,
            "start": start,
            "mission": mission,
            "route": pl.Series(catalogue.missions).gather(mission),
            "skipped": rng.choice(3, size=visits, p=[0.75, 0.15, 0.1]),
            "length": rng.choice([1, 2, 3, 4], size=visits, p=[0.3, 0.35, 0.23, 0.12]),
            "trend": _trends(start, days, catalogue, rng),
        }
    )
    # A return visit takes the mission up about where the last one left it.
    done = pl.col("skipped").first() + pl.col("length").cum_sum() - pl.col("length")
    position = done.over("shopper", "mission") % pl.col("route").list.len()
    steps = (
        plan.with_row_index("visit")
        .with_columns(type=pl.col("route").list.slice(position, pl.col("length")))
        .select("visit", "shopper", "start", "type", "trend")
        .explode("type")
    )
    trend: Array = np.where(steps["visit"].is_first_distinct(), steps["trend"], -1)
    detour = rng.choice(catalogue.type, size=len(steps))
    kind = np.where(rng.random(len(steps)) < _DETOURS, detour, steps["type"])
    return steps.with_columns(type=np.where(trend < 0, kind, catalogue.type[trend]), trend=trend)


def _start_times(visits: int, days: int, rng: np.random.Generator) -> Floats:
    """Seconds before the end, oldest first."""
    clock = _LAST_HOUR - np.arange(days * 24)
    weights = _BUSY_HOURS[clock % 24] * _BUSY_DAYS[clock // 24 % 7]
    hours = rng.choice(len(clock), size=visits, p=weights / weights.sum())
    return np.sort((hours + rng.random(visits)) * HOUR)[::-1]


def _trends(start: Floats, days: int, catalogue: Catalogue, rng: np.random.Generator) -> pl.Series:
    """The fashionable product that brings each visit, or -1. The newest trend is still going."""
    period, age = np.divmod(start / DAY + 1, _TREND_EVERY_DAYS)
    products = rng.integers(len(catalogue.type), size=days // _TREND_EVERY_DAYS + 2)
    drawn = (age < _TREND_DAYS) & (rng.random(len(start)) < _TREND_SHARE)
    return pl.Series(np.where(drawn, products[period.astype(np.int64)], -1))
