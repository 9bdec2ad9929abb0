"""`maywant report`."""

from rich.console import Console

from maywant.commands.terminal import plain, table_of
from maywant.models.api.reports import ExperimentResult, Interval
from maywant.models.controls.in_force import Controls
from maywant.models.core.errors import HomeError
from maywant.models.experiments.report import report
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.home import Home

_RATE, _LIFT = ".1%", "+.1%"


def run(home: Home, experiment: str | None) -> None:
    if not (home.has_database or home.log_folder.exists()):
        raise HomeError(f"{home.path} has no release and no event log. Name your home with --home.")
    found = report(EventLog(home), Controls(home), experiment)
    console = Console(highlight=False)
    days = [
        (day.day, day.events, day.shoppers, day.served, day.shown, day.tapped)
        for day in found.days
        if day.events or day.served
    ]
    console.print(f"Traffic in the last {len(found.days)} days", style="bold")
    headers = ("day (UTC)", "events", "shoppers", "cards served", "shown", "tapped")
    console.print(table_of(days, *headers) if days else "The log has nothing from these days.")
    rate = _interval(found.tap_rate, _RATE) or "unknown, since no card was shown or tapped"
    console.print(plain(f"Tap rate: {rate}"), end="\n\n")
    if found.experiment:
        _show(console, found.experiment, found.level)
    else:
        console.print("No experiment has run. `PUT /v1/experiment` starts one.")


def _show(console: Console, result: ExperimentResult, level: float) -> None:
    title = f'Experiment "{result.name}", {"running" if result.running else "stopped"}'
    if result.first_card and result.last_card:
        title += f", cards from {result.first_card:%Y-%m-%d} to {result.last_card:%Y-%m-%d}"
    arms = [
        (arm.name, arm.shoppers, arm.shown, arm.tapped, _interval(arm.tap_rate, _RATE))
        for arm in result.arms
    ]
    figures = [
        (it.metric, arm.name, f"{it.per_shopper:,.3f}", _interval(it.lift, _LIFT), it.finding)
        for same_metric in zip(*(arm.figures for arm in result.arms), strict=True)
        for arm, it in zip(result.arms, same_metric, strict=True)
    ]
    console.print(plain(title), style="bold")
    console.print(table_of(arms, "arm", "shoppers", "cards shown", "tapped", "tap rate"), "")
    console.print(table_of(figures, "metric", "arm", "per shopper", "lift", "finding"), "")
    promise = f"The lifts' intervals hold together at {level:.0%}, however often you look."
    for line in (result.verdict, *result.warnings, promise):
        console.print(plain(line), soft_wrap=True)


def _interval(found: Interval | None, style: str) -> str:
    return f"{found.value:{style}} [{found.low:{style}}, {found.high:{style}}]" if found else ""
