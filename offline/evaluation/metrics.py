"""Metrics of scored answers, with bootstrap intervals over shoppers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from maywant.models.core.arrays import Array
from maywant.models.core.tasks import POINTWISE, TASKS

NAMES: dict[str, str] = {
    **dict.fromkeys(TASKS, "ndcg@10"),
    **dict.fromkeys(POINTWISE, "auc"),
    "suggest": "intent@4",
    "card": "named@4",
}
_DRAWS, _FEWEST_OF_A_LABEL = 400, 10

Metric = Callable[[Array], float]  # of how many times each row counts


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} [{self.low:.3f}, {self.high:.3f}]"


def metric(rows: pl.DataFrame, method: str) -> Metric:
    """The AUC where rows have labels, else the mean score."""
    values = rows[method].to_numpy()
    if "label" not in rows.columns:
        return _mean(values)
    ranks, labels = np.unique(values, return_inverse=True)[1], rows["label"].to_numpy()

    def auc(weights: Array) -> float:
        positives, negatives = (np.bincount(ranks, weights * part) for part in (labels, 1 - labels))
        pairs = positives.sum() * negatives.sum()
        return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else 0.5

    return auc


def value(rows: pl.DataFrame, method: str) -> float:
    return metric(rows, method)(np.ones(len(rows)))


def estimate(rows: pl.DataFrame, measure: Metric, level: float = 0.95) -> Estimate:
    """One shopper's answers rise and fall together, so whole shoppers are drawn."""
    shoppers = rows["shopper"].rank("dense").to_numpy() - 1
    count, random = int(shoppers.max()) + 1, np.random.default_rng(0)
    draws = (
        np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_DRAWS)
    )
    values = [measure(draw[shoppers]) for draw in draws]
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2]).tolist()
    return Estimate(measure(np.ones(len(rows))), low, high)


def difference(
    rows: pl.DataFrame, others: pl.DataFrame, method: str, level: float = 0.95
) -> Estimate:
    """How much better `rows` are than other answers to the same questions."""
    own, other = metric(rows, method), metric(others, method)
    return estimate(rows, lambda weights: own(weights) - other(weights), level)


def log_loss(rows: pl.DataFrame, method: str) -> Metric:
    chances = rows[method].to_numpy().clip(1e-7, 1 - 1e-7)
    return _mean(-np.log(np.where(rows["label"].to_numpy() > 0, chances, 1 - chances)))


def _mean(values: Array) -> Metric:
    return lambda weights: float(weights @ values / weights.sum())


def is_enough(rows: pl.DataFrame, cases: int = 30, shoppers: int = 10) -> bool:
    if "label" in rows.columns:
        bought = int(rows["label"].sum())
        if min(bought, len(rows) - bought) < _FEWEST_OF_A_LABEL:
            return False
    return len(rows) >= cases and rows["shopper"].n_unique() >= shoppers
