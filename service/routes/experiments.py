"""A/B tests, traffic and results, under the admin key."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fastapi import HTTPException, Response

from maywant.models.api.experiments import Experiment
from maywant.models.api.reports import Report
from maywant.models.controls.experiments import ExperimentConflictError
from maywant.models.core import clock
from maywant.models.core.errors import StoreError, UnreachableError
from maywant.models.experiments.report import UnknownExperimentError, report
from maywant.models.storage.event_log import EventLog
from maywant.service.http.replies import reply
from maywant.service.routes import Injected, may_wait
from maywant.service.routes.admin import admin_router
from maywant.service.worker.components import Components

router = admin_router()


@router.get("/experiment")
def experiment(components: Injected) -> Experiment | None:
    """The running A/B test."""
    return components.controls.current().experiment


@router.put("/experiment", status_code=204)
@may_wait
def start_experiment(experiment: Experiment, components: Injected, replace: bool = True) -> None:
    """Start an A/B test, in place of any that is running unless `replace` is false."""
    known = components.home.registry()
    for release in experiment.releases:
        if release not in known or not components.releases.get(release):
            raise HTTPException(409, "release: there is no usable release with this id.")
    with _changing_the_test(components):
        components.controls.experiments.start(experiment, clock.now(), replace=replace)


@router.delete("/experiment", status_code=204)
@may_wait
def stop_experiment(components: Injected, name: str | None = None) -> None:
    """Stop the running test. With its `name`, no other one can be stopped by mistake."""
    with _changing_the_test(components):
        components.controls.experiments.stop(clock.now(), name)


@contextmanager
def _changing_the_test(components: Components) -> Iterator[None]:
    """The test that this stops gets its final result now or, with the store down, later."""
    with suppress(StoreError):
        components.recorder.flush()
    try:
        yield
    except ExperimentConflictError as error:
        raise HTTPException(409, f"name: {error}") from None
    with suppress(StoreError, UnreachableError), components.home.lease("drain"):
        components.archive.drain_and_settle()


@router.get("/report", response_model=Report)
@may_wait
def traffic_and_lift(components: Injected, experiment: str | None = None) -> Response:
    """Recent traffic, the tap rate, and the named or latest experiment, from the event log."""
    try:
        return reply(report(EventLog(components.home), components.controls, experiment))
    except UnknownExperimentError as error:
        raise HTTPException(404, f"experiment: {error}") from None
