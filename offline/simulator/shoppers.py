"""Simulated shoppers: a profile that the shop sees, and lasting tastes that it does not."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from maywant.offline.simulator.catalogue import Catalogue, Floats, Ints, skewed
from maywant.offline.simulator.vocabulary import HOUSEHOLDS, STYLES

_USUAL_AGE = np.array([33, 40, 41, 22, 69])  # of each household


@dataclass(frozen=True)
class Shoppers:
    """Each array has one row per shopper."""

    users: pl.DataFrame
    missions: Ints  # (shoppers, 2): what they come back for
    style: Ints
    brand: Ints
    budget: Floats  # the `premium` that suits them
    eagerness: Floats  # added to the log-odds of a purchase
    activity: Floats  # their share of all visits

    def taste(self, shopper: Ints, catalogue: Catalogue, product: Ints) -> Floats:
        """How much each shopper likes each product, in log-odds around zero."""
        same_style = self.style[shopper] == catalogue.style[product]
        same_brand = self.brand[shopper] == catalogue.brand[product]
        price_gap = np.abs(self.budget[shopper] - catalogue.premium[product])
        liking: Floats = 1.2 * same_style + 1.2 * same_brand - 0.6 * price_gap
        return liking


def make_shoppers(count: int, catalogue: Catalogue, rng: np.random.Generator) -> Shoppers:
    household = rng.integers(len(HOUSEHOLDS), size=count)
    age = (_USUAL_AGE[household] * rng.lognormal(sigma=0.15, size=count)).clip(18, 95).round()
    missions = len(catalogue.missions)
    # Each kind of household leans to missions of its own, so the profile is worth something.
    by_household = household + len(HOUSEHOLDS) * skewed(-(-missions // len(HOUSEHOLDS)), count, rng)
    activity = rng.lognormal(sigma=0.8, size=count)
    return Shoppers(
        users=pl.DataFrame(
            {"household": pl.Series(HOUSEHOLDS).gather(household), "age": age}
        ).select(pl.format("u{}", pl.row_index() + 1).alias("user_id"), pl.all()),
        missions=np.stack([by_household % missions, skewed(missions, count, rng)], axis=1),
        style=rng.integers(STYLES, size=count),
        brand=catalogue.brand[rng.integers(len(catalogue.brand), size=count)],
        budget=(age - 41) / 30 + rng.normal(scale=0.8, size=count),
        eagerness=(age - 41) / 50 + rng.normal(scale=0.8, size=count),
        activity=activity / activity.sum(),
    )
