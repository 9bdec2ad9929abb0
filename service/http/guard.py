"""What every request passes first: the key, the limits, its turn, and the clock for the metrics."""

import hmac
import time
from contextlib import nullcontext

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maywant.service.http.bodies import read_body
from maywant.service.http.browsers import Browsers
from maywant.service.http.keys import Keys
from maywant.service.http.lanes import Lanes
from maywant.service.http.replies import problem
from maywant.service.monitoring import metrics
from maywant.service.monitoring.logs import log_error

PUBLIC_PATHS = frozenset(
    {"/healthz", "/readyz", "/openapi.json", "/", "/docs", "/console", "/console/"}
)
PUBLIC_FOLDER = "/static/"
_OVERLOADED = problem(503, "This worker has too many requests. Try again.", {"Retry-After": "1"})


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, lanes: Lanes, browsers: Browsers) -> None:
        self._lanes, self._browsers = lanes, browsers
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

    def _identify(self, scope: Scope, headers: dict[bytes, bytes]) -> bool:
        """Whether the caller has a key or a token. Without either, only public paths pass."""
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        given = given if scheme.lower() == b"bearer" else b""
        scope["is_admin"] = hmac.compare_digest(given, self._admin)
        scope["has_key"] = hmac.compare_digest(given, self._api) | scope["is_admin"]
        if scope["has_key"]:
            return True
        if scope["path"] in PUBLIC_PATHS or scope["path"].startswith(PUBLIC_FOLDER):
            return False
        self._browsers.admit(scope, headers, given)
        return True

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, lane = dict(scope["headers"]), self._lanes.of(scope["path"])
        try:
            is_known = self._identify(scope, headers)
            if lane and lane.is_full:
                metrics.SHED.labels("full").inc()
                return await _OVERLOADED(scope, receive, send)
            body = await read_body(headers, receive) if is_known else b""
            if is_known and not scope["has_key"]:
                body = self._browsers.confined(scope, body)
        except HTTPException as refused:
            refusal = problem(refused.status_code, refused.detail, refused.headers)
            return await refusal(scope, receive, send)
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
