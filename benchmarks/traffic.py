"""Requests like a shop's, drawn from its own data, and a lean client to send them."""

import http.client
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import polars as pl

from tests.parts import ADMIN_KEY, Service

SHOPPERS, ACTIONS = 100, 100


class Request(NamedTuple):
    method: str
    path: str
    body: bytes | None = None


Requests = dict[str, Iterator[Request]]


def post(path: str, **body: object) -> Request:
    return Request("POST", f"/v1/{path}", orjson.dumps(body))


def put(path: str, **body: object) -> Request:
    return post(path, **body)._replace(method="PUT")


class Connection:
    def __init__(self, service: Service) -> None:
        self._http = http.client.HTTPConnection(service.url.removeprefix("http://"))

    def send(self, request: Request) -> None:
        self._http.request(*request, {"Authorization": f"Bearer {ADMIN_KEY}"})
        reply = self._http.getresponse()
        content = reply.read()
        if reply.status >= 300:
            raise RuntimeError(f"{request.path}: {reply.status} {content[:200]!r}")

    def each(self, requests: Iterator[Request]) -> Callable[[], None]:
        """Sends the next of them at each call."""
        return lambda: self.send(next(requests))


class Traffic:
    def __init__(self, data: Path) -> None:
        self._random, self._numbers = np.random.default_rng(0), count()
        events = pl.scan_parquet(data / "events.parquet").tail(200_000)
        self._events = events.select("action", "item_id", "query").collect()
        self._items = self._events["item_id"].drop_nulls().unique().sort()
        self._catalogue = pl.read_parquet(data / "items.parquet")
        self._queries = self._events["query"].drop_nulls()
        if self._queries.is_empty() and "title" in self._catalogue:
            self._queries = self._catalogue["title"].str.extract(r"(\w+ \w+)$").drop_nulls()

    def events(self, users: list[str]) -> Request:
        rows = self._events[self._random.integers(len(self._events), size=len(users))].to_dicts()
        for row, user in zip(rows, users, strict=True):
            row |= {"user_id": user, "event_id": f"event-{next(self._numbers)}"}
        return post("events", events=rows)

    def histories(self) -> Iterator[Request]:
        """A full history, across the whole shop, for each shopper who then asks."""
        return (self.events([f"full-{n}"] * ACTIONS) for n in range(SHOPPERS))

    def crowd(self, size: int) -> Request:
        return self.events([f"crowd-{n}" for n in self._random.integers(50_000, size=size)])

    def questions(self, with_cvr: bool) -> Requests:
        """What a shop asks for its shoppers."""
        found = {"for you": self._asked("recommendations")}
        if len(self._queries):
            found["suggestions"] = self._asked("suggestions")
            found["completions"] = self._asked("completions", prefix=lambda: self._query()[:3])
            found["recommendations"] = self._asked("recommendations", query=self._query)
        if with_cvr:
            found["cvr, 100 items"] = self._asked("cvr", item_ids=self._hundred_items)
        return found

    def other_reads(self) -> Requests:
        found = {
            "reordering 100 items": self._asked("recommendations", item_ids=self._hundred_items)
        }
        for kind in ("similar", "together"):
            found[f"related, {kind}"] = self._asked(
                "related", kind=lambda kind=kind: kind, item_ids=lambda: self._drawn(self._items, 1)
            )
        if "category" in self._catalogue:
            departments = self._catalogue["category"].str.extract("^([^>]+)").drop_nulls()
            found["for you, with filters"] = self._asked(
                "recommendations",
                filters=lambda: {"categories": self._drawn(departments, 1), "max_price": 100},
            )
        for path in ("/v1/topics", "/v1/topics/1"):
            found[f"GET {path}"] = cycle([Request("GET", path)])
        return found

    def upkeep(self, release: str) -> Requests:
        """Everything else. In this order, so that the last costs the others nothing."""
        reads: tuple[str, ...] = (
            "/readyz",
            "/metrics",
            "/v1/releases",
            "/v1/report",
            "/v1/users/full-0",
        )
        reads += ("/v1/rules", "/v1/experiment")
        arms = [{"name": "old"}, {"name": "new"}]
        return {
            "one event": iter([self.crowd(1) for _ in range(100)]),
            **{f"GET {path}": cycle([Request("GET", path)]) for path in reads},
            "a merge": (post("merges", user_id=f"a-{n}", into=f"b-{n}") for n in count()),
            "a rule": (put("rules/one", kind="block", query=f"word {n}") for n in count()),
            "removing a rule": cycle([Request("DELETE", "/v1/rules/one")]),
            "a preview": self._asked("preview"),
            "starting a test": (put("experiment", name=f"test-{n}", arms=arms) for n in count()),
            "stopping a test": cycle([Request("DELETE", "/v1/experiment")]),
            "activating a release": cycle([post(f"releases/{release}/activate")]),
            "new stock for 1,000 items": iter([self.stock() for _ in range(100)]),
            "a new item": (
                put("items", items=[{"item_id": f"new-{n}", "title": "Flask"}]) for n in count()
            ),
            "a deletion": (Request("DELETE", f"/v1/users/crowd-{n}") for n in count()),
        }

    def stock(self) -> Request:
        items = self._drawn(self._catalogue["item_id"], 1_000)
        return put("items", items=[{"item_id": item, "in_stock": True} for item in items])

    def _asked(self, path: str, **fields: Callable[[], object]) -> Iterator[Request]:
        users = (f"full-{n % SHOPPERS}" for n in range(3 * SHOPPERS))
        return cycle(
            [post(path, user_id=it, **{k: draw() for k, draw in fields.items()}) for it in users]
        )

    def _query(self) -> str:
        return self._drawn(self._queries, 1)[0]

    def _hundred_items(self) -> list[str]:
        return self._drawn(self._items, 100)

    def _drawn(self, values: pl.Series, size: int) -> list[str]:
        return values.gather(self._random.integers(len(values), size=size)).to_list()
