"""More requests than a worker can answer."""

import re
import socket
from contextlib import ExitStack
from http.client import HTTPResponse
from urllib.parse import urlsplit

import orjson

from tests import parts
from tests.parts import API_KEY, eventually
from tests.service.shops import click

BODY = orjson.dumps({"user_id": "ada", "k": 200, "history": [click(None)] * 100})
HEAD = f"POST /v1/suggestions HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer {API_KEY}\r\n"
REQUEST = f"{HEAD}Content-Length: {len(BODY)}\r\n\r\n".encode() + BODY


def flood(service, stack):
    address = ("127.0.0.1", urlsplit(service.url).port)
    clients = [stack.enter_context(socket.create_connection(address)) for _ in range(300)]
    for client in clients:
        client.sendall(REQUEST)
    return clients


def shed(service, why):
    found = re.search(
        rf'shed_requests_total{{why="{why}"}} (\d+)', service.http.get("/metrics").text
    )
    return int(found[1]) if found else 0


def test_what_would_wait_too_long_is_refused_and_the_rest_is_answered_whole(home, redis):
    with parts.Service(home, redis_url=redis.url) as service, ExitStack() as stack:
        replies = list(map(HTTPResponse, flood(service, stack)))
        assert service.http.get("/healthz").is_success and service.http.get("/metrics").is_success
        for reply in replies:
            reply.begin()
        answered = [orjson.loads(it.read()) for it in replies if it.status == 200]
        refused = [it.headers["Retry-After"] for it in replies if it.status == 503]
        assert len(answered) >= 16 and refused == ["1"] * (300 - len(answered)) != []
        assert not any(it["degraded"] for it in answered)
        assert shed(service, "full") == len(refused)
        assert service.queries(user_id="ada")


def test_a_waiting_request_whose_client_has_gone_is_not_computed(home):
    with parts.Service(home, queue_seconds=60) as service:
        with ExitStack() as stack:
            flood(service, stack)
        eventually(lambda: shed(service, "gone") > 200)
