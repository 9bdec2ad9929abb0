"""What the event log says about the card: traffic, the tap rate, and the A/B test."""

from maywant.models.api.reports import ExperimentResult, Report
from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.errors import MaywantError
from maywant.models.experiments.comparison import compare
from maywant.models.experiments.intervals import LEVEL
from maywant.models.experiments.participants import (
    experiment_names,
    participants,
    stopped_experiment,
)
from maywant.models.experiments.rows import Rows
from maywant.models.experiments.traffic import traffic
from maywant.models.storage.event_log import EventLog


class UnknownExperimentError(MaywantError):
    """No experiment of that name is running or in the log."""


def report(log: EventLog, controls: Controls, experiment: str | None = None) -> Report:
    """On the named experiment, or else the latest."""
    identities = controls.identities.everyone()
    with log.reading() as scan:
        rows = Rows(scan, identities, controls.experiments.running())
        names = experiment_names(rows)
        if experiment and experiment not in names:
            raise UnknownExperimentError(
                f"There is no experiment of this name. There are: {names}"
                if names
                else "No experiment has run. `PUT /v1/experiment` starts one."
            )
        result = _result(rows, experiment or names[0]) if names else None
        return Report(LEVEL, *traffic(rows, clock.now()), names, result)


def _result(rows: Rows, name: str) -> ExperimentResult:
    experiment = rows.running
    if experiment is None or experiment.name != name:
        experiment = stopped_experiment(rows, name)
    return compare(experiment, participants(rows, experiment))
