"""Traffic and the A/B test's results, under the admin key."""

from fastapi import APIRouter, HTTPException, Response

from models.event_log import EventLog
from models.report import UnknownExperimentError, report
from models.report.replies import Report
from service.replies import reply
from service.routes import TheShop, admin, may_wait

router = APIRouter(
    prefix="/v1",
    tags=admin.router.tags,
    dependencies=admin.router.dependencies,
    responses=admin.router.responses,
)


@router.get("/report", response_model=Report)
@may_wait
def traffic_and_lift(shop: TheShop, experiment: str | None = None) -> Response:
    """Recent traffic, the tap rate, and the named or latest experiment, from the event log."""
    try:
        return reply(report(EventLog(shop.home), shop.controls.current(), experiment))
    except UnknownExperimentError as error:
        raise HTTPException(404, f"experiment: {error}") from None
