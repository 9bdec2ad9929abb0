"""Sums up scored answers: each metric for each kind of case, coverage and calibration."""

from dataclasses import dataclass

import polars as pl

from maywant.offline.evaluation import metrics
from maywant.offline.evaluation.metrics import Estimate
from maywant.offline.evaluation.scoring import METHODS, MODEL

_BINS = 10
_SEGMENTS = {
    "all": pl.lit(True),
    "new shoppers": ~pl.col("returning"),
    "returning shoppers": pl.col("returning"),
    "new items": pl.col("new_item"),
}


@dataclass(frozen=True)
class Segment:
    name: str
    cases: int
    figures: dict[str, Estimate]  # by method; empty where there are too few cases
    leads: dict[str, Estimate]  # ours less each baseline's, on the same cases


@dataclass(frozen=True)
class Coverage:
    answered: float  # the share of cases whose answer is not empty
    used: int  # distinct queries or products in all the answers
    available: int

    def __str__(self) -> str:
        return (
            f"{self.answered:.1%} of cases got an answer. The answers hold {self.used:,} "
            f"different results, of {self.available:,} on offer."
        )


@dataclass(frozen=True)
class Bin:
    clicks: int
    predicted: float
    actual: float


@dataclass(frozen=True)
class Calibration:
    log_loss: dict[str, Estimate]  # by method
    predicted_over_actual: dict[str, float]
    reliability: list[Bin]  # our predictions, from the lowest tenth to the highest


def segments(task: str, rows: pl.DataFrame) -> list[Segment]:
    return [
        _segment(name, rows.filter(belongs), METHODS[task])
        for name, belongs in _SEGMENTS.items()
        if set(belongs.meta.root_names()) <= set(rows.columns)
    ]


def _segment(name: str, rows: pl.DataFrame, methods: tuple[str, ...]) -> Segment:
    if not metrics.is_enough(rows):
        return Segment(name, len(rows), {}, {})
    found = {method: metrics.estimate(rows, metrics.metric(rows, method)) for method in methods}
    leads = {
        method: metrics.difference(rows, rows.with_columns(pl.col(method).alias(MODEL)), MODEL)
        for method in methods
        if method != MODEL
    }
    return Segment(name, len(rows), found, leads)


def coverage(rows: pl.DataFrame, available: int) -> Coverage:
    answers = rows["answer"].to_list()
    used = {result for answer in answers for result in answer}
    return Coverage(sum(map(bool, answers)) / len(answers), len(used), available)


def calibration(rows: pl.DataFrame) -> Calibration | None:
    if not metrics.is_enough(rows):
        return None
    # Equal predictions share a bin.
    tenth = (pl.col(MODEL).rank("min") - 1) * _BINS // pl.len()
    bins = (
        rows.group_by(tenth.alias("tenth"))
        .agg(clicks=pl.len(), predicted=pl.mean(MODEL), actual=pl.mean("label"))
        .sort("tenth")
        .drop("tenth")
    )
    methods, bought = METHODS["cvr"], float(rows["label"].sum())
    return Calibration(
        {method: metrics.estimate(rows, metrics.log_loss(rows, method)) for method in methods},
        {method: float(rows[method].sum()) / bought for method in methods},
        [Bin(**row) for row in bins.iter_rows(named=True)],
    )
