"""Times one worker over HTTP, on both stores."""

import sys
import time
from collections.abc import Callable
from itertools import cycle

import numpy as np

from benchmarks.loads import loads
from benchmarks.served import STORES, Served, private_megabytes, served
from benchmarks.shops import folder_of
from benchmarks.timing import in_turns, lightgbm_ranking, milliseconds, say
from benchmarks.traffic import Connection, Request
from maywant.models.storage.home import Home
from tests.parts import Redis

_EMPTY = Request("GET", "/healthz")


def latencies(shop: Served, peer: Callable[[], object]) -> None:
    asked = {"empty": cycle([_EMPTY])} | shop.questions | shop.traffic.other_reads()
    each = Connection(shop.service).each
    times = in_turns({"peer": peer} | {name: each(it) for name, it in asked.items()}, 400)
    budget, empty = np.median(times.pop("peer")), np.median(times.pop("empty"))
    say("LightGBM; an empty request", f"{budget:.2f} ms; {empty:.2f} ms")
    for name, found in times.items():
        median, tail = np.percentile(found, [50, 99])
        ratios = f"{(median - empty) / budget:.2f} of LightGBM, p99 {tail / median:.1f} x median"
        say(name, f"{median:.2f} ms, {ratios}")


def ingest(shop: Served) -> None:
    batches = [shop.traffic.crowd(1_000) for _ in range(100)]
    send, began = Connection(shop.service).send, time.perf_counter()
    for batch in batches:
        send(batch)
    say("ingest, batches of 1,000", f"{100_000 / (time.perf_counter() - began):,.0f} events/s")


def upkeep(shop: Served) -> None:
    """With the next read beside each, since that is where a worker takes a change in."""
    for name, requests in shop.traffic.upkeep(shop.home.registry().activations[-1]).items():
        each = Connection(shop.service).each
        call, read, times = each(requests), each(shop.questions["for you"]), []
        for _ in range(9):
            times.append([milliseconds(call), milliseconds(read)])
        own, after = np.median(times, 0)
        say(name, f"{own:.1f} ms, the next read {after:.1f} ms")


def redis_sizes(redis: Redis, home: Home) -> None:
    client, release = redis.client, home.registry().active
    histories = [client.memory_usage(key) for key in client.scan_iter("maywant:h:*")]
    say("Redis, a shopper with a full history", f"{max(histories):,} bytes")
    items = len(np.load(home.release_folder(release) / "catalogue" / "keys.npy", mmap_mode="r"))
    index = client.memory_usage(f"maywant:index:{release}", samples=0)
    say("Redis, one release's indexes", f"{index / items:.0f} bytes an item")


def private_memory(shop: Served, when: str) -> None:
    say(f"private memory of the worker, {when}", f"{private_megabytes(shop.service):.0f} MB")


def measure(shop: Served, peer: Callable[[], object]) -> None:
    latencies(shop, peer)
    private_memory(shop, "after these")
    if shop.redis:
        redis_sizes(shop.redis, shop.home)
    ingest(shop)
    shop.service.stop()
    began = time.perf_counter()
    shop.service.start()
    say("ready, on a loaded store", f"{time.perf_counter() - began:.1f} s")
    time.sleep(1)
    loads(shop)
    upkeep(shop)
    time.sleep(6)  # for the last drain, and for freed memory to go back
    private_memory(shop, "after all")


def main(name: str, work: str) -> None:
    peer = lightgbm_ranking()
    for store in STORES:
        print(f"Serving, {name}, {store}")
        with served(folder_of(name, work), store) as shop:
            measure(shop, peer)


if __name__ == "__main__":
    main(*sys.argv[1:])
