"""The FastAPI app."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.middleware.cors import CORSMiddleware
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from maywant.models.core.errors import HomeError, NotTrainedError, StoreError
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.service.http.browsers import Browsers
from maywant.service.http.guard import Guard
from maywant.service.http.keys import load_keys
from maywant.service.http.lanes import Lanes
from maywant.service.http.replies import Problem, describe, problem
from maywant.service.monitoring.logs import log_error
from maywant.service.routes import admin, answers, experiments, items, pages, sessions, status
from maywant.service.worker.components import Components
from maywant.service.worker.maintenance import Maintenance

_ERRORS: dict[int | str, dict[str, Any]] = {
    code: {"model": Problem} for code in (401, 413, 422, 503)
}


def create_app(home: Home, settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.components = Components.of(home, settings)
        app.state.maintenance = Maintenance(app.state.components)
        with app.state.maintenance.running():
            yield

    app = FastAPI(
        title="maywant",
        version=version("maywant"),
        summary="Suggested queries, their items, conversion scores and topics for a shop.",
        lifespan=lifespan,
        responses=_ERRORS,
        # The stock documentation pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for router in (
        answers.router,
        sessions.router,
        admin.router,
        items.router,
        experiments.router,
        status.router,
        pages.router,
    ):
        app.include_router(router)
    app.mount("/static", pages.files)
    _add_guards(app, home, settings)
    app.add_exception_handler(RequestValidationError, _refusing(422, describe))
    app.add_exception_handler(NotTrainedError, _refusing(409, str))
    app.add_exception_handler(StoreError, _refusing(503, str))
    for kind in (HomeError, OSError):
        app.add_exception_handler(kind, _refusing(503, _home_failed))

    specification = app.openapi

    def with_key() -> dict[str, Any]:
        found = specification()
        found["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return found | {"security": [{"key": []}]}

    app.openapi = with_key  # type: ignore[method-assign]
    return app


def _add_guards(app: FastAPI, home: Home, settings: Settings) -> None:
    """A request meets the last one first."""
    lanes, browsers = Lanes(settings.queue_seconds), Browsers(settings, home.secret)
    app.add_middleware(Guard, keys=load_keys(home, settings), lanes=lanes, browsers=browsers)
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            max_age=7_200,
        )
        app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=settings.trusted_proxies)


def _refusing(
    status: int, explain: Callable[[Any], str]
) -> Callable[[Request, Exception], Coroutine[Any, Any, Response]]:
    async def handle(_: Request, error: Exception) -> Response:
        return problem(status, explain(error), {"Retry-After": "1"} if status == 503 else None)

    return handle


def _home_failed(error: Exception) -> str:
    log_error("home failed", error)
    return f"The home cannot be read or written: {getattr(error, 'strerror', None) or error}"
