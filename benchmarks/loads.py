"""Throughput and tail latency under mixed load, also while slow entities happen beside it."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice

import numpy as np

from benchmarks.served import Served
from benchmarks.timing import say
from benchmarks.traffic import Connection, Request
from maywant.models.releases.listing import activate

_CLIENTS, _SECONDS, _RATE = 8, 6, 100


def _under_load(
    shop: Served, what: str, rate: float | None, meanwhile: Callable[[], object] = lambda: None
) -> None:
    """At a fixed `rate`, a request is timed from when it was due, so that queues show."""
    kinds = islice(cycle([*shop.questions.values(), None]), _RATE * _SECONDS)
    requests = [next(kind) if kind else shop.traffic.crowd(5) for kind in kinds]
    start = time.perf_counter() + 0.1

    def client(first: int) -> list[float]:
        send, times = Connection(shop.service).send, []
        for number in range(first, len(requests), _CLIENTS):
            due = start + number / rate if rate else max(time.perf_counter(), start)
            time.sleep(max(due - time.perf_counter(), 0))
            send(requests[number])
            times.append(1e3 * (time.perf_counter() - due))
        return times

    with ThreadPoolExecutor(_CLIENTS) as clients:
        running = clients.map(client, range(_CLIENTS))
        time.sleep(1)
        meanwhile()
        median, tail = np.percentile(np.concatenate(list(running)), [50, 99])
    done = "" if rate else f", {len(requests) / (time.perf_counter() - start):.0f} requests/s"
    say(what, f"median {median:.1f} ms, p99 {tail:.1f} ms{done}")


def loads(shop: Served) -> None:
    def in_a_row(requests: list[Request]) -> Callable[[], object]:
        return lambda: list(map(Connection(shop.service).send, requests))

    _under_load(shop, "mixed load, 8 clients flat out", None)
    _under_load(shop, f"mixed load, {_RATE} a second", _RATE)
    slow = [Request("GET", "/v1/report"), Request("DELETE", "/v1/users/crowd-49999")]
    for what, meanwhile in {
        "a release swaps": partial(activate, shop.home, shop.home.registry().activations[0]),
        "20,000 events arrive and drain": in_a_row([shop.traffic.crowd(1_000) for _ in range(20)]),
        "20,000 items get new stock": in_a_row([shop.traffic.stock() for _ in range(20)]),
        "a report and a deletion run": in_a_row(slow),
    }.items():
        _under_load(shop, f"  while {what}", _RATE, meanwhile)
