"""What every request passes first: the key, the limits, its turn, and the clock for the metrics."""

import hmac
import time
from contextlib import nullcontext

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maywant.service.http.bodies import read_body
from maywant.service.http.keys import Keys
from maywant.service.http.lanes import Lanes
from maywant.service.http.replies import problem
from maywant.service.monitoring import metrics
from maywant.service.monitoring.logs import log_error

PUBLIC_PATHS = frozenset({"/healthz", "/readyz", "/openapi.json", "/", "/docs", "/console"})
PUBLIC_FOLDER = "/static/"
_OVERLOADED = problem(503, "This worker has too many requests. Try again.", {"Retry-After": "1"})


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, lanes: Lanes) -> None:
        self._lanes = lanes
        self._app, self._api, self._admin = app, keys.api.encode(), keys.admin.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 0

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._admit(scope, receive, noting)
        except Exception as error:
            log_error("request failed", error)
            if not status:
                await problem(500, "Something went wrong; the log says where.")(
                    scope, receive, noting
                )
        route = getattr(scope.get("route"), "path", "other")
        return metrics.observe(route, status, time.perf_counter() - began)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        scope["is_admin"] = hmac.compare_digest(given, self._admin)
        has_key = (
            hmac.compare_digest(given, self._api) | scope["is_admin"]
        ) and scheme.lower() == b"bearer"
        if not (
            has_key or scope["path"] in PUBLIC_PATHS or scope["path"].startswith(PUBLIC_FOLDER)
        ):
            refusal = problem(
                401, "Send the header `Authorization: Bearer KEY`.", {"WWW-Authenticate": "Bearer"}
            )
            return await refusal(scope, receive, send)
        lane = self._lanes.of(scope["path"])
        if lane and lane.is_full:
            metrics.SHED.labels("full").inc()
            return await _OVERLOADED(scope, receive, send)
        try:
            body = await read_body(headers, receive) if has_key else b""
        except HTTPException as refused:
            return await problem(refused.status_code, refused.detail)(scope, receive, send)
        except ClientDisconnect:
            return None
        # Every body is JSON, whatever `curl -d` calls it.
        scope["headers"] = [*(headers | {b"content-type": b"application/json"}).items()]
        unread = [{"type": "http.request", "body": body}]

        async def replaying() -> Message:
            return unread.pop() if unread else await receive()

        # Only a question is worthless once its client has gone: a write may still be wanted.
        may_be_stale = lane is self._lanes.answers and lane.is_busy
        async with lane.turn() if lane else nullcontext():
            if may_be_stale and await Request(scope, receive).is_disconnected():
                return metrics.SHED.labels("gone").inc()
            return await self._app(scope, replaying, send)
