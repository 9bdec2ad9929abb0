"""Prometheus metrics, added up over all workers."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

_SECONDS = Histogram(
    "maywant_request_seconds",
    "Requests by route and status, and how long they took.",
    ["route", "status"],
    buckets=(0.001, 0.002, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5),
)
EVENTS = Counter("maywant_events", "Events stored.")
AHEAD = Counter("maywant_future_events", "Events dated after their arrival, which is kept instead.")
CARDS = Counter("maywant_cards", "Cards served, by whether we advised showing them.", ["show"])
DEGRADED = Counter("maywant_degraded_answers", "Answers given without the store.")
SHED = Counter("maywant_shed_requests", "Requests not worked on under overload.", ["why"])
DROPPED = Counter("maywant_dropped_records", "Cards and taps lost while the store was down.")

_labelled = cache(_SECONDS.labels)


def observe(route: str, status: int, seconds: float) -> None:
    _labelled(route, status).observe(seconds)


@dataclass(eq=False)
class Standing(Collector):
    """What is the same for every worker, and so is not added up."""

    release: str
    data_end: float  # in Unix seconds
    journal: int | None  # None while the store is down

    def collect(self) -> Iterable[GaugeMetricFamily]:
        end = GaugeMetricFamily(
            "maywant_release_end_seconds",
            "The time of the newest event that the active release was trained on.",
            labels=["release"],
        )
        end.add_metric([self.release], self.data_end)
        yield end
        is_up = self.journal is not None
        yield GaugeMetricFamily("maywant_store_up", "Whether the store answers.", int(is_up))
        if is_up:
            yield GaugeMetricFamily("maywant_journal", "Rows that wait for the log.", self.journal)


def exposition(standing: Standing) -> bytes:
    registry = REGISTRY
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        registry = CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry) + generate_latest(standing)
