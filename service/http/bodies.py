"""Reads a request's body, within its limits."""

import gzip
import io
import re
import zlib
from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from maywant.models.core.limits import MAX_BODY_BYTES, MAX_BODY_PARTS

_TOO_LARGE = f"The body is larger than {MAX_BODY_BYTES:,} bytes."
_TOO_INTRICATE = f"The body has more than {MAX_BODY_PARTS:,} objects, lists and keys."
# Parsed, and each reported as an error, these would take a hundred times their size in memory.
_TOO_MANY_PARTS = re.compile(
    rb"""(?: (?: [^"{\[:]++ | "(?:[^"\\]++|\\.)*+" )*+ [{\[:] ){%d}+""" % (MAX_BODY_PARTS + 1),
    re.VERBOSE,
)


async def read_body(headers: Mapping[bytes, bytes], receive: Receive) -> bytes:
    if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    parts, size, more = [], 0, True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        parts.append(message.get("body", b""))
        size, more = size + len(parts[-1]), message.get("more_body", False)
        if size > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)
    body = _decoded(b"".join(parts), headers.get(b"content-encoding", b"identity").lower())
    if len(body) > MAX_BODY_PARTS and _TOO_MANY_PARTS.match(body):
        raise HTTPException(413, _TOO_INTRICATE)
    return body


def _decoded(body: bytes, encoding: bytes) -> bytes:
    if not body or (encoding == b"identity" and not body.startswith(b"\x1f\x8b")):
        return body
    if encoding != b"gzip":
        raise HTTPException(415, "Content-Encoding: send plain JSON, or gzip with this header.")
    try:
        body = gzip.open(io.BytesIO(body)).read(MAX_BODY_BYTES + 1)  # noqa: SIM115
    except OSError, EOFError, zlib.error:
        raise HTTPException(422, "body: it is not valid gzip.") from None
    if len(body) > MAX_BODY_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    return body
