"""For load balancers and monitoring."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from maywant.models.core.clock import SECOND
from maywant.models.core.tasks import Task
from maywant.models.releases.manifest import outdated_networks
from maywant.service.monitoring.metrics import Standing, exposition
from maywant.service.routes import Injected

router = APIRouter(tags=["status"])
_NO_KEY: dict[str, object] = {"security": []}


@dataclass
class Readiness:
    release: str
    degraded: bool  # the store is down: reads come from the release, and writes get 503
    refused_releases: dict[str, str]
    outdated: dict[Task, str]  # networks whose simple score serves until the next training


@router.get("/healthz", openapi_extra=_NO_KEY)
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz", openapi_extra=_NO_KEY)
async def readiness(request: Request, components: Injected) -> Readiness:
    """Green whenever a release is loaded, since reads can be answered from it alone."""
    releases = components.releases
    folder = str(components.home.path / "releases")  # this route needs no key
    refused = {name: why.replace(folder, "releases") for name, why in releases.problems.items()}
    release, is_degraded = (
        releases.active.release,
        request.app.state.maintenance.store_state is None,
    )
    return Readiness(release.id, is_degraded, refused, outdated_networks(release.manifest))


@router.get("/metrics", response_class=PlainTextResponse)
def prometheus(request: Request, components: Injected) -> Response:
    release, state = components.releases.active.release, request.app.state.maintenance.store_state
    standing = Standing(release.id, release.manifest.end / SECOND, state.waiting if state else None)
    return Response(exposition(standing), media_type=CONTENT_TYPE_LATEST)
