"""Decides whether a new release may take the active one's place."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from maywant.models.core.tasks import Measured
from maywant.offline.evaluation.metrics import NAMES, difference, is_enough
from maywant.offline.evaluation.scoring import MODEL

_FEWEST_CASES, _FEWEST_SHOPPERS = 100, 20
_LEVEL = 0.99  # several metrics are compared every day, and chance should seldom reject one
_EXTRAS = ("ctr", "intention")  # a release serves every call without these


@dataclass(frozen=True)
class Verdict:
    accepted: bool
    reason: str


def compare(
    new: Mapping[Measured, pl.DataFrame],
    active: Mapping[Measured, pl.DataFrame],
    networks: Iterable[Measured] = (),  # of the new release
) -> Verdict:
    """Both have answered the same questions, which neither has trained or counted on."""
    judged = [
        task for task, rows in active.items() if is_enough(rows, _FEWEST_CASES, _FEWEST_SHOPPERS)
    ]
    worse = [
        f"it cannot answer {task}" for task in judged if task not in new and task not in _EXTRAS
    ]
    fine: list[str] = []
    for task in (task for task in judged if task in new):
        change = difference(new[task], active[task], MODEL, _LEVEL)
        (worse if change.high < 0 else fine).append(f"{task} {NAMES[task]} changes by {change}")
    if worse:
        return Verdict(False, f"worse than the active release: {'; '.join(worse)}")
    reason = "too few new cases to compare it with the active release"
    if fine:
        reason = f"no worse than the active release: {'; '.join(fine)}"
    judged += ["suggest"] if "card" in judged else []
    if unjudged := [task for task in networks if task not in judged]:
        reason += (
            f". Not judged, for lack of finished cases that neither has seen: {', '.join(unjudged)}"
        )
    return Verdict(True, reason)
