"""What every request passes first: the key, the size limit, and the clock for the metrics."""

import hmac
import re
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maywant.models.core.limits import MAX_BODY_BYTES, MAX_BODY_PARTS
from maywant.service.http.keys import Keys
from maywant.service.http.replies import problem
from maywant.service.monitoring import metrics
from maywant.service.monitoring.logs import log_error

PUBLIC_PATHS = frozenset({"/healthz", "/readyz", "/openapi.json", "/", "/docs", "/console"})
PUBLIC_FOLDER = "/static/"
_TOO_LARGE = f"The body is larger than {MAX_BODY_BYTES:,} bytes."
_TOO_INTRICATE = f"The body has more than {MAX_BODY_PARTS:,} objects, lists and keys."
# Parsed, and each reported as an error, these would take a hundred times their size in memory.
_TOO_MANY_PARTS = re.compile(
    rb"""(?: (?: [^"{\[:]++ | "(?:[^"\\]++|\\.)*+" )*+ [{\[:] ){%d}+""" % (MAX_BODY_PARTS + 1),
    re.VERBOSE,
)


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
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
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            return await problem(413, _TOO_LARGE)(scope, receive, send)

        body, more = bytearray(), has_key
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > MAX_BODY_BYTES:
                return await problem(413, _TOO_LARGE)(scope, receive, send)
        if len(body) > MAX_BODY_PARTS and _TOO_MANY_PARTS.match(body):
            return await problem(413, _TOO_INTRICATE)(scope, receive, send)
        # Every body is JSON, whatever `curl -d` calls it.
        scope["headers"] = [*(headers | {b"content-type": b"application/json"}).items()]
        unread = [{"type": "http.request", "body": bytes(body)}]

        async def replaying() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replaying, send)
