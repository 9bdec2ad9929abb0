"""What the event log says about the card: traffic, the tap rate, and the A/B test."""

from maywant.models.api.reports import Report
from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.errors import MaywantError
from maywant.models.experiments.comparison import compare
from maywant.models.experiments.intervals import LEVEL
from maywant.models.experiments.participants import participants
from maywant.models.experiments.rows import Rows
from maywant.models.experiments.traffic import DAYS, traffic
from maywant.models.storage.event_log import EventLog

_EARLY = clock.DAY  # by which a row of an older log may have arrived before its own time


class UnknownExperimentError(MaywantError):
    """No experiment of that name has run."""


def report(log: EventLog, controls: Controls, experiment: str | None = None) -> Report:
    """On the named experiment, or else the latest."""
    tests = {it.experiment.name: it for it in controls.experiments.all()}
    if experiment and experiment not in tests:
        raise UnknownExperimentError(
            f"There is no experiment of this name. There are: {list(tests)}"
            if tests
            else "No experiment has run. `PUT /v1/experiment` starts one."
        )
    identities, result, now = controls.identities.everyone(), None, clock.now()
    test = tests.get(experiment or next(iter(tests), ""))
    since = min(now - DAYS * clock.DAY, now if not test or test.settled else test.started)
    with log.reading(since - _EARLY) as scan:
        rows = Rows(scan, identities)
        if test:
            shoppers = (
                controls.experiments.participants(test)
                if test.settled
                else participants(rows, test)
            )
            result = compare(test.experiment, shoppers, running=test.stopped is None)
        return Report(LEVEL, *traffic(rows, now), list(tests), result)


def settle(log: EventLog, controls: Controls, logged_until: int) -> None:
    """Store the totals of each stopped test whose events have all reached the log."""
    for test in controls.experiments.unsettled(logged_until):
        identities = controls.identities.everyone()
        with log.reading(test.started - _EARLY) as scan:
            shoppers = participants(Rows(scan, identities), test)
        controls.experiments.settle(test, shoppers)
