"""The report's statistics. The unit is always the shopper, whose actions go together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Final, Self

import numpy as np
from scipy.special import chdtrc, ndtri, stdtrit

from maywant.models.api.reports import Interval
from maywant.models.core.arrays import Array

LEVEL: Final = 0.95
FEWEST_SHOPPERS: Final = 100
FEWEST_ACTIVE: Final = 20
_TIGHTEST_AT = 1_000  # shoppers with a total, in the smaller arm
_MISFIT_BY_CHANCE = 0.001


@dataclass(frozen=True)
class Sample:
    """One metric's totals for each shopper of an arm."""

    size: int
    active: int  # shoppers whose total is not zero
    mean: float
    variance: float

    @classmethod
    def of(cls, totals: Array) -> Self:
        if not len(totals):
            return cls(0, 0, 0, 0)
        active = int(np.count_nonzero(totals))
        return cls(len(totals), active, float(totals.mean()), float(totals.var()))

    @property
    def is_enough(self) -> bool:
        return self.size >= FEWEST_SHOPPERS and self.active >= FEWEST_ACTIVE and self.mean > 0


def lift(control: Sample, other: Sample, comparisons: int) -> Interval | None:
    """The ratio of the means, less one, with an interval that holds at every look."""
    if not (control.is_enough and other.is_enough):
        return None
    freedom, chance = min(control.active, other.active) - 1, (1 - LEVEL) / comparisons  # Bonferroni
    return fieller(control, other, _reach_at_every_look(freedom, chance))


def fieller(control: Sample, other: Sample, reach: float) -> Interval | None:
    """The lift's interval of so many standard errors, or None if that has no bounds.

    With a heavy tail, an arm that met no big spender understates its variance, and the pooled
    variance understates that of a small arm that met one. So the larger of the two counts.
    """
    arms = (control, other)
    pooled = sum(arm.size * arm.variance for arm in arms) / (control.size + other.size)
    variances = [max(arm.variance, pooled) / arm.size for arm in arms]
    # Each mean's squared margin of error, in units of the control's mean.
    below, above = (reach**2 * it / control.mean**2 for it in variances)
    if below >= 1:
        return None
    ratio = other.mean / control.mean
    margin = sqrt(ratio**2 * below + above * (1 - below))
    low, high = (ratio - margin) / (1 - below), (ratio + margin) / (1 - below)
    return Interval(ratio - 1, max(low, 0) - 1, high - 1)


def _reach_at_every_look(size: int, chance: float) -> float:
    """The standard errors that a mean's error ever passes with only this chance, as data grows.

    It is Robbins' normal mixture, as in asymptotic confidence sequences, and widened as Student's
    t widens a fixed interval.
    """
    best = -2 * math.log(chance)
    weight = size * (best + math.log1p(best)) / _TIGHTEST_AT
    boundary = sqrt((1 + 1 / weight) * (math.log1p(weight) + best))
    return boundary * float(stdtrit(size, chance / 2) / ndtri(chance / 2))


def tap_rate(shown: Array, tapped: Array) -> Interval | None:
    """Wilson's interval, on as many independent cards as these shoppers' cards are worth."""
    if not (cards := int(shown.sum())):
        return None
    rate, shoppers = float(tapped.sum() / cards), int(np.count_nonzero(shown))
    worth: float = shoppers
    if shoppers > 1 and (squares := float(((tapped - rate * shown) ** 2).sum())):
        variance = squares / cards**2 * shoppers / (shoppers - 1)
        worth = min(rate * (1 - rate) / variance, cards)
    pull = float(ndtri((1 + LEVEL) / 2)) ** 2 / worth
    centre, margin = rate + pull / 2, sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return Interval(rate, min(max(low, 0), rate), max(min(high, 1), rate))


def sizes_fit(sizes: Sequence[int], shares: Sequence[float]) -> bool:
    """Pearson's test. It needs five shoppers expected in each arm to tell."""
    expected = np.array(shares) * sum(sizes)
    if len(sizes) < 2 or expected.min() < 5:
        return True
    misfit = ((np.array(sizes) - expected) ** 2 / expected).sum()
    return bool(chdtrc(len(sizes) - 1, misfit) >= _MISFIT_BY_CHANCE)
