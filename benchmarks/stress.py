"""One worker at five times its capacity, with 100 pins, and with Redis emptied.

`python -m benchmarks.stress SHOP WORK`, once `commands` has trained that shop.
"""

import asyncio
import re
import sys
import time
from collections import Counter
from itertools import cycle, islice
from urllib.parse import urlsplit

import numpy as np

from benchmarks.served import Served, served
from benchmarks.shops import folder_of
from benchmarks.timing import in_turns, say
from benchmarks.traffic import Connection, Request, put
from tests.parts import ADMIN_KEY, eventually

_SECONDS, _PATIENCE, _CONNECTIONS = 8, 0.5, 300
_LENGTH = re.compile(rb"content-length: (\d+)")
_REFILLED = 20_000  # requests of one event each


class Clients:
    """They keep their connections, and close one when they give up on it."""

    def __init__(self, shop: Served) -> None:
        self._port = urlsplit(shop.service.url).port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def outcome(self, request: Request) -> str:
        body = request.body or b""
        head = (
            f"{request.method} {request.path} HTTP/1.1\r\nHost: shop\r\n"
            f"Authorization: Bearer {ADMIN_KEY}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        reader, writer = (
            self._idle.pop(0)
            if self._idle
            else await asyncio.open_connection("127.0.0.1", self._port)
        )
        try:
            async with asyncio.timeout(_PATIENCE):
                writer.write(head.encode() + body)
                answer = await reader.readuntil(b"\r\n\r\n")
                content = await reader.readexactly(int(_LENGTH.findall(answer)[0]))
        except TimeoutError, asyncio.IncompleteReadError:
            writer.close()
            return "late"
        self._idle.append((reader, writer))
        return "degraded" if b'"degraded":true' in content else answer[9:12].decode()


async def _capacity(clients: Clients, requests: list[Request]) -> float:
    end = time.perf_counter() + _SECONDS / 2

    async def one_by_one() -> int:
        answered, turns = 0, cycle(requests)
        while time.perf_counter() < end:
            answered += await clients.outcome(next(turns)) == "200"
        return answered

    return sum(await asyncio.gather(*(one_by_one() for _ in range(4)))) / (_SECONDS / 2)


async def _probes(clients: Clients) -> list[float]:
    times, end = [], time.perf_counter() + _SECONDS
    for path in cycle(("/healthz", "/readyz", "/metrics")):
        if (began := time.perf_counter()) > end:
            break
        await clients.outcome(Request("GET", path))
        times.append(1e3 * (time.perf_counter() - began))
        await asyncio.sleep(0.2)
    return times


async def overload(shop: Served) -> None:
    clients, requests = Clients(shop), list(islice(shop.questions["suggestions"], 100))
    capacity = await _capacity(clients, requests)
    await asyncio.gather(
        *(clients.outcome(Request("GET", "/healthz")) for _ in range(_CONNECTIONS))
    )
    probing, start, sent = asyncio.create_task(_probes(Clients(shop))), time.perf_counter(), []
    while (elapsed := time.perf_counter() - start) < _SECONDS:
        due = range(len(sent), int(5 * capacity * elapsed))
        sent += [asyncio.create_task(clients.outcome(requests[n % 100])) for n in due]
        await asyncio.sleep(0.002)
    outcomes = Counter(await asyncio.gather(*sent))
    share = outcomes["200"] / _SECONDS / capacity
    say(f"at 5 x {capacity:.0f} cards/s", f"{share:.2f} of capacity in time; {dict(outcomes)}")
    say("  the slowest probe", f"{max(await probing):.0f} ms")


def pins(shop: Served) -> None:
    connection = Connection(shop.service)

    def card() -> float:
        times = in_turns({"card": connection.each(shop.questions["suggestions"])}, 600)
        return float(np.median(times["card"]))

    before = card()
    for number, query in enumerate(shop.service.queries(k=100)):
        connection.send(put(f"rules/{number}", kind="pin", query=query))
    say("a card with 100 pins", f"{card() / before:.2f} x")


def refill(shop: Served) -> None:
    connection = Connection(shop.service)
    for _ in range(_REFILLED):
        connection.send(shop.traffic.crowd(1))
    time.sleep(6)  # for the drain
    if shop.redis:
        shop.redis.client.flushall()
    began = time.perf_counter()
    eventually(lambda: not shop.service.post("suggestions", user_id="ada")["degraded"], 600)
    say(f"refilling {_REFILLED:,} requests", f"{time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    print(f"Stress, {sys.argv[1]}, on Redis")
    with served(folder_of(*sys.argv[1:]), "Redis") as running:
        asyncio.run(overload(running))
        pins(running)
        refill(running)
