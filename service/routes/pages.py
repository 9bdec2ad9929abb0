"""The console and the API's reference. They are static, and hold nothing until given a key."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parents[1] / "static"
_HEADERS = {
    # With Trusted Types, the browser refuses any attempt to parse a string as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # or an upgrade would mix old scripts with new
}


class _Files(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(_HEADERS)
        return response


files = _Files(directory=_FOLDER)


@router.get("/")
async def root() -> Response:
    return RedirectResponse("console")


@router.get("/console")
async def console() -> Response:
    return FileResponse(_FOLDER / "console.html", headers=_HEADERS)


@router.get("/console/")
async def console_folder() -> Response:
    return RedirectResponse("../console")


@router.get("/docs")
async def docs() -> Response:
    return FileResponse(_FOLDER / "docs.html", headers=_HEADERS)
