"""Queries that the release's pool lacks: those that have joined since, and those that wait."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from maywant.models.artifacts import Artifacts
from maywant.models.core.actions import SEARCH
from maywant.models.core.arrays import Array
from maywant.models.core.clock import DAY
from maywant.models.core.keys import mixed
from maywant.models.queries.admission import (
    ESTABLISHED_AFTER,
    Applicant,
    Policy,
    Standing,
    Usage,
    means_one_product,
    standing,
)
from maywant.models.queries.descriptions import describe_queries
from maywant.models.queries.pool import MIN_SHOPPERS, Pool
from maywant.models.queries.prefixes import Prefixes
from maywant.models.signals.activity import NO_ACTIVITY, joined
from maywant.models.text.normalization import display

_MOST_EVENTS, _MOST_EVENTS_EACH = 50_000, 20
_MOST_JOINED, _MOST_WAITING = 500, 2_000


@dataclass(frozen=True)
class Newcomers:
    policy: Policy
    pool: Pool  # the release's, and those that have joined
    joined: tuple[Applicant, ...] = ()
    waiting: Mapping[int, Applicant] = field(default_factory=dict)
    events: Array = field(default_factory=NO_ACTIVITY.copy)  # under queries that are in no pool

    @classmethod
    def at_release(cls, artifacts: Artifacts, policy: Policy) -> Newcomers:
        left = list(artifacts.waiting.applicants()) if artifacts.waiting else []
        waiting = {it.key: it for it in left if policy.allows(it.text)}
        approved = [it for it in waiting.values() if it.key in policy.approved]
        return cls(policy, artifacts.pool, waiting=waiting)._decided(artifacts, approved)

    @cached_property
    def prefixes(self) -> Prefixes:
        return Prefixes.of((it.text, self.pool.row(it.key), 1) for it in self.joined)

    def after(
        self, artifacts: Artifacts, activity: Array, texts: Mapping[int, str]
    ) -> tuple[Newcomers, Array]:
        """With further activity; and the events, old or new, of the queries that join by it."""
        unknown = (activity["query"] != 0) & (self.pool.mapping.spellings[activity["query"]] == 0)
        unknown &= (activity["action"] <= SEARCH) & ~activity["tapped"]
        if not unknown.any():
            return self, NO_ACTIVITY
        events = _capped(joined([self.events, activity.compress(unknown)]))
        due = _searched_by_enough(events, activity["query"][unknown])
        applying = (
            self._applicant(artifacts, key, texts.get(key, ""), events) for key in due.tolist()
        )
        decided = self._decided(artifacts, [it for it in applying if it])
        settled = np.array([key for key in due.tolist() if key not in decided.waiting], np.uint64)
        kept = events.compress(~np.isin(events["query"], settled))
        has_joined = decided.pool.mapping.spellings[events["query"]] > 0
        return replace(decided, events=kept), events.compress(has_joined)

    def _applicant(
        self, artifacts: Artifacts, key: int, text: str, events: Array
    ) -> Applicant | None:
        """None for another wording of a pool query."""
        own = events.compress(events["query"] == key)
        first = own.take(np.unique(own["shopper"], return_index=True)[1])
        established = (
            first["time"] - artifacts.shoppers.first_seen(first["shopper"]) >= ESTABLISHED_AFTER
        )
        days = len(np.unique(first["time"][~established] // DAY))
        usage = Usage(len(first), int(established.sum()), days)
        clicks = own.compress(own["item"] > 0)
        chosen = clicks["item"][
            np.unique(mixed(clicks["shopper"]) + mixed(clicks["item"]), return_index=True)[1]
        ]
        products, counts = np.unique(chosen, return_counts=True)
        meant = products[means_one_product(counts, len(chosen), np.array(usage.shoppers))]
        if self.pool.mapping.rows_of_events(np.full(len(meant), key, np.uint64), meant).any():
            return None
        return Applicant(
            key, display(text), usage, chosen[artifacts.catalogue.offers.in_stock[chosen]]
        )

    def _decided(self, artifacts: Artifacts, applicants: list[Applicant]) -> Newcomers:
        admitted, waiting = list(self.joined), dict(self.waiting)
        for applicant in applicants:
            found, applicant = standing(applicant, artifacts.catalogue, self.policy)
            if found is Standing.JOINS and len(admitted) < _MOST_JOINED:
                admitted.append(applicant)
                waiting.pop(applicant.key, None)
            elif found is Standing.WAITS and (
                applicant.key in waiting or len(waiting) < _MOST_WAITING
            ):
                earlier = waiting.get(applicant.key, applicant)
                waiting[applicant.key] = max(applicant, earlier, key=lambda it: it.usage)
        pool = _extended(artifacts, admitted) if len(admitted) > len(self.joined) else self.pool
        return replace(self, pool=pool, joined=tuple(admitted), waiting=waiting)


def _capped(events: Array) -> Array:
    """The newest, and of those few for each shopper, so that a robot pushes nobody else's out."""
    if len(events) <= _MOST_EVENTS:
        return events
    order = np.argsort(events["shopper"], kind="stable")
    shoppers = events["shopper"][order]
    newer = shoppers.searchsorted(shoppers, "right") - np.arange(len(order))
    kept: Array = events.take(np.sort(order[newer <= _MOST_EVENTS_EACH])[-_MOST_EVENTS // 2 :])
    return kept


def _searched_by_enough(events: Array, touched: Array) -> Array:
    first = np.unique(mixed(events["shopper"]) + events["query"], return_index=True)[1]
    queries, shoppers = np.unique(events["query"][first], return_counts=True)
    return np.intersect1d(queries[shoppers >= MIN_SHOPPERS], touched)


def _extended(artifacts: Artifacts, admitted: list[Applicant]) -> Pool:
    rows = np.arange(len(admitted)).repeat([len(it.products) for it in admitted])
    chosen = sparse.csr_array(
        (np.ones(len(rows)), (rows, np.concatenate([it.products for it in admitted]))),
        shape=(len(admitted), len(artifacts.catalogue)),
    )
    texts = [it.text for it in admitted]
    queries = describe_queries(texts, chosen, artifacts.catalogue, artifacts.embeddings)
    return artifacts.pool.extended([it.key for it in admitted], queries)
