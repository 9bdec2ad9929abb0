"""Which arm of an A/B test a shopper is in."""

from bisect import bisect
from itertools import accumulate

from maywant.models.api.experiments import Arm, Experiment
from maywant.models.core.keys import key


def arm_of(experiment: Experiment, shopper: int) -> Arm:
    """Stable for a shopper, and independent between experiments."""
    limits = list(accumulate(arm.weight for arm in experiment.arms))
    lot = key(f"{experiment.name}:{shopper}") / 2**64
    return experiment.arms[bisect(limits[:-1], lot * limits[-1])]
