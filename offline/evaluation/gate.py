"""Decides whether a new release may take the active one's place."""

from dataclasses import dataclass

import polars as pl

from maywant.offline.evaluation.metrics import NAMES, difference
from maywant.offline.evaluation.scoring import MODEL

_FEWEST_CASES, _FEWEST_SHOPPERS = 100, 20
_LEVEL = 0.99  # several metrics are compared every day, and chance should seldom reject one


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    reason: str


def compare(new: dict[str, pl.DataFrame], active: dict[str, pl.DataFrame]) -> Verdict:
    """Both have answered the same questions, which neither has trained or counted on."""
    worse: list[str] = []
    fine: list[str] = []
    for task, rows in active.items():
        if len(rows) < _FEWEST_CASES or rows["shopper"].n_unique() < _FEWEST_SHOPPERS:
            continue
        if task not in new:
            worse.append(f"it cannot answer {task}")
            continue
        change = difference(new[task], rows, MODEL, _LEVEL)
        (worse if change.high < 0 else fine).append(f"{NAMES[task]} changes by {change}")
    if worse:
        return Verdict(False, f"worse than the active release: {'; '.join(worse)}")
    if fine:
        return Verdict(True, f"no worse than the active release: {'; '.join(fine)}")
    return Verdict(True, "too few new cases to compare it with the active release")
