"""Input far past every limit, sent to a service with a cap on its memory and processor time."""

import os
import resource
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from maywant.models.core.limits import MAX_BODY_BYTES, MAX_BODY_PARTS
from tests.parts import API_KEY
from tests.service.shops import Service
from tests.trials.rig import kilobytes

pytestmark = pytest.mark.slow
SPARE_BYTES, SPARE_SECONDS = 200 * 2**20, 10
POST = f"POST /v1/events HTTP/1.1\r\nAuthorization: Bearer {API_KEY}\r\n".encode()


def filled(start, part, end):
    count = (MAX_BODY_BYTES - 100) // (len(part % 0 if b"%" in part else part) + 1)
    return start + b",".join(part % n if b"%" in part else part for n in range(count)) + end


BODIES = [
    ("events", lambda: b"[" * MAX_BODY_BYTES),
    ("events", lambda: filled(b'{"events":[', b"{}", b"]}")),
    ("events", lambda: filled(b'{"events":[', b"[[[]]]", b"]}")),
    ("events", lambda: filled(b"{", b'"%05x":0', b"}")),
    ("events", lambda: filled(b'{"events":[{', b'"%05x":0', b"}]}")),
    ("events", lambda: b"{%s}" % b",".join(b'"%d":0' % n for n in range(MAX_BODY_PARTS - 1))),
    ("events", lambda: b'"' + b'\\":' * (MAX_BODY_BYTES // 4)),
    ("cvr", lambda: filled(b'{"item_ids":[', b"1", b"]}")),
    ("recommendations", lambda: filled(b'{"filters":{"brands":[', b"1", b"]}}")),
    ("recommendations", lambda: b'{"query":"%s"}' % (b"a" * (MAX_BODY_BYTES - 100))),
    ("suggestions", lambda: b'{"k":%s}' % (b"9" * (MAX_BODY_BYTES - 100))),
    ("suggestions", lambda: b'{"at":"%s"}' % (b"9" * (MAX_BODY_BYTES - 100))),
]
STREAMS = [
    (b"GET /", b"a" * 2**20),
    (b"GET /healthz HTTP/1.1\r\nCookie: ", b"a" * 2**20),
    (b"GET /healthz HTTP/1.1\r\n", b"A: b\r\n" * 2**17),
    (POST + b"Content-Length: 99999999999\r\n\r\n", b" " * 2**20),
    (POST + b"Transfer-Encoding: chunked\r\n\r\n", b"100000\r\n" + b" " * 2**20 + b"\r\n"),
    (POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\nTrailer: ", b"a" * 2**20),
]


def processor_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def test_oversize_input_is_refused_within_the_caps(home):
    with Service(home) as service:
        service.answers("ada")
        pid = service.process.pid
        held, spent = kilobytes(pid, "VmHWM"), processor_seconds(pid)
        caps = {
            resource.RLIMIT_DATA: kilobytes(pid, "VmData") * 1_024 + SPARE_BYTES,
            resource.RLIMIT_CPU: int(spent) + SPARE_SECONDS,
        }
        for name, cap in caps.items():
            resource.prlimit(pid, name, (cap, cap))

        for path, body in BODIES:
            reply = service.http.post(f"/v1/{path}", content=(content := body()))
            assert reply.status_code in (413, 422) and len(reply.text) < 1_000, content[:30]
        for start, more in STREAMS:
            with socket.create_connection(("127.0.0.1", urlsplit(service.url).port), 30) as line:
                with suppress(ConnectionError):
                    line.sendall(start)
                    for _ in range(300):
                        line.sendall(more)
                assert line.recv(999).startswith((b"HTTP/1.1 400", b"HTTP/1.1 413")), start

        grown, used = kilobytes(pid, "VmHWM") - held, processor_seconds(pid) - spent
        print(f"{grown:,} KB more at the peak, {used:.1f} processor seconds")
        assert service.queries(user_id="ada")
        assert "failed" not in service.log.read_text()
