"""JSON in and out through orjson, and errors in one shape."""

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from maywant.service.http.spellings import respell

_MOST_PROBLEMS = 5


@dataclass
class Problem:
    detail: str


def reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    body = orjson.dumps(value, option=orjson.OPT_UTC_Z)
    return Response(body, status, headers, "application/json")


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return reply(Problem(detail), status, headers)


def describe(invalid: RequestValidationError) -> str:
    """Each wrong field by name, without its value."""
    return "; ".join(
        f"the body is not valid JSON: {error['ctx']['error']}"
        if error["type"] == "json_invalid"
        else f"{'.'.join(str(part)[:80] for part in error['loc'][1:]) or 'body'}: {_words(error)}"
        for error in invalid.errors()[:_MOST_PROBLEMS]
    )


def _words(error: Mapping[str, Any]) -> str:
    return str(error["msg"]).removeprefix("Value error, ")


class _Request(Request):
    async def json(self) -> Any:
        # Unlike the standard parser, this refuses NaN, lone surrogates and very deep nesting.
        respell(body := orjson.loads(await self.body()))
        return body


class JsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def with_orjson(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        return with_orjson
