"""Traffic and the A/B test's results, under the admin key."""

from fastapi import APIRouter, HTTPException, Response

from maywant.models.api.reports import Report
from maywant.models.experiments.report import UnknownExperimentError, report
from maywant.models.storage.event_log import EventLog
from maywant.service.http.replies import reply
from maywant.service.routes import Injected, admin, may_wait

router = APIRouter(
    prefix="/v1",
    tags=admin.router.tags,
    dependencies=admin.router.dependencies,
    responses=admin.router.responses,
)


@router.get("/report", response_model=Report)
@may_wait
def traffic_and_lift(components: Injected, experiment: str | None = None) -> Response:
    """Recent traffic, the tap rate, and the named or latest experiment, from the event log."""
    try:
        return reply(report(EventLog(components.home), components.controls, experiment))
    except UnknownExperimentError as error:
        raise HTTPException(404, f"experiment: {error}") from None
