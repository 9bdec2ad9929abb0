"""Compares an experiment's arms (the QR paper's Table 3), and says what that shows."""

from collections.abc import Iterator
from typing import get_args

import polars as pl

from maywant.models.api.experiments import Experiment
from maywant.models.api.reports import (
    ArmResult,
    ExperimentResult,
    Figure,
    Finding,
    Interval,
    Metric,
)
from maywant.models.core import clock
from maywant.models.experiments import intervals
from maywant.models.experiments.intervals import FEWEST_ACTIVE, FEWEST_SHOPPERS, Sample

METRICS: tuple[Metric, ...] = get_args(Metric)
_DOMINANT_SHARE = 0.2


def compare(experiment: Experiment, shoppers: pl.DataFrame, *, running: bool) -> ExperimentResult:
    groups = [shoppers.filter(arm=arm.name) for arm in experiment.arms]
    whole = sum(arm.weight for arm in experiment.arms)
    shares = [arm.weight / whole for arm in experiment.arms]
    sizes_fit = intervals.sizes_fit([len(group) for group in groups], shares)
    comparisons = len(METRICS) * (len(groups) - 1)

    def figure(group: pl.DataFrame, metric: Metric) -> Figure:
        control, own = (Sample.of(it[metric].to_numpy()) for it in (groups[0], group))
        if group is groups[0]:
            return Figure(metric, own.mean, None, None)
        if not sizes_fit:
            return Figure(metric, own.mean, None, "unclear")
        lift = intervals.lift(control, own, comparisons)
        return Figure(metric, own.mean, lift, _finding(lift))

    arms = []
    for arm, group, share in zip(experiment.arms, groups, shares, strict=True):
        shown, tapped = group["shown"].to_numpy(), group["tapped"].to_numpy()
        cards = (int(shown.sum()), int(tapped.sum()), intervals.tap_rate(shown, tapped))
        figures = [figure(group, metric) for metric in METRICS]
        arms.append(ArmResult(arm.name, len(group), share, *cards, figures))
    first, last = shoppers.select(pl.min("first"), pl.max("last")).row(0)
    return ExperimentResult(
        experiment.name,
        running=running,
        first_card=None if first is None else clock.moment(first),
        last_card=None if last is None else clock.moment(last),
        arms=arms,
        sizes_fit=sizes_fit,
        verdict=_verdict(arms) if sizes_fit else _misfit(arms),
        warnings=list(_warnings(shoppers)),
    )


def _finding(lift: Interval | None) -> Finding:
    if lift is None:
        return "too little data"
    return "higher" if lift.low > 0 else "lower" if lift.high < 0 else "unclear"


def _verdict(arms: list[ArmResult]) -> str:
    measured = [(arm, it, it.lift) for arm in arms for it in arm.figures if it.lift]
    if not measured:
        return (
            f"There is too little data to tell. A lift needs at least {FEWEST_SHOPPERS} shoppers "
            f"in each arm, {FEWEST_ACTIVE} of them with impressions, clicks or revenue."
        )
    claims = [
        f"{figure.metric.capitalize()} per shopper: {abs(lift.value):.1%} {figure.finding} "
        f'in "{arm.name}" than in "{arms[0].name}".'
        for arm, figure, lift in measured
        if figure.finding != "unclear"
    ]
    return " ".join(claims) or (
        "No difference is beyond chance. There is too little data to tell whether there is one "
        "within the intervals."
    )


def _misfit(arms: list[ArmResult]) -> str:
    whole = sum(arm.shoppers for arm in arms)
    sizes = ", ".join(
        f'"{arm.name}" has {arm.shoppers:,} for an expected {arm.expected_share * whole:,.0f}'
        for arm in arms
    )
    return (
        f"The arms' sizes do not fit their weights: {sizes}. Shoppers are being lost or added "
        "in one arm, so no lift can be trusted."
    )


def _warnings(shoppers: pl.DataFrame) -> Iterator[str]:
    if switched := shoppers["switched"].sum():
        yield (
            f"Shoppers who moved to another arm when they logged in: {switched:,}. They count "
            "in their first arm, which makes a lift look smaller than it is."
        )
    if unpriced := shoppers["unpriced"].sum():
        yield f"Purchases with no `value`, which add nothing to revenue: {unpriced:,}."
    if len(shoppers) < FEWEST_SHOPPERS:
        return
    if not shoppers["impressions"].sum():
        yield "No search names the results that it showed (`item_ids`): there are no impressions."
    for metric in METRICS:
        totals = shoppers[metric].to_numpy()
        if Sample.of(totals).is_enough and (share := totals.max() / totals.sum()) > _DOMINANT_SHARE:
            yield f"One shopper accounts for {share:.0%} of all {metric}, which can hide a lift."
