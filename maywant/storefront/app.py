"""The storefront's FastAPI app."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from maywant.client import ApiError, AsyncClient
from maywant.storefront import card, cart, pages
from maywant.storefront.visitor import Visitor

_HEADERS = {
    # Pictures come from wherever the catalogue's `image_url` says.
    "Content-Security-Policy": (
        "default-src 'self'; img-src *; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # or Back would show an earlier cart, or another shopper's
}


def create_app(api_url: str, api_key: str) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncClient(api_url, api_key, timeout=5, retries=1) as app.state.maywant:
            yield

    app = FastAPI(
        lifespan=lifespan,
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.include_router(card.router)
    app.include_router(cart.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_exception_handler(ApiError, pages.service_failed)
    for kind in (404, 405, RequestValidationError):
        app.add_exception_handler(kind, pages.not_found)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.middleware("http")
    async def with_visitor(
        request: Request, handle: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        visitor = request.state.visitor = Visitor(request)
        response = await handle(request)
        visitor.remember(response)
        response.headers.update(_HEADERS)
        return response

    return app
