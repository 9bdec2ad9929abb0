"""What the whole shop has been doing, up to the start of a request's time bucket."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final, Self

import numpy as np
from scipy import sparse

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.actions import SEARCH
from maywant.models.core.arrays import Array, largest
from maywant.models.core.keys import mixed
from maywant.models.queries.descriptions import describe_queries, found_by_title
from maywant.models.queries.pool import MIN_SHOPPERS, Pool
from maywant.models.signals.activity import NO_ACTIVITY, in_order, joined
from maywant.models.signals.counts import ITEM_HALF_LIVES, Counts, decay
from maywant.models.text.normalization import display
from maywant.models.text.safety import is_safe

TRENDING: Final = 200
_POPULAR_ITEMS = 2_000
_MOST_WAITING, _MOST_WAITING_EACH = 50_000, 20
_MOST_RISING = 500
_SMOOTHING = 5


def share_weights(totals: Array, usual: Array) -> Array:
    """The matrix that turns counts by half-life into shares of `totals`.

    Each share leans on that of the next slower half-life. Below half of the `usual` totals it
    leans more and more, or after a quiet time one shopper would be the whole crowd.
    """
    borrowed = np.maximum(usual - 2 * totals, 0) + _SMOOTHING
    crowds = totals + borrowed
    weights = np.diag(1 / crowds)
    for column in reversed(range(len(totals) - 1)):
        weights[:, column] += weights[:, column + 1] * borrowed[column] / crowds[column]
    return weights.astype(np.float32)


@dataclass(frozen=True)
class Trends:
    trained: Counts  # the release's own
    products: Array  # the keys of the products that the counts have rows for
    counts: Counts
    pool: Pool  # the release's, and the queries that have taken off since
    rising: tuple[tuple[int, str, Array], ...] = ()  # key, text and products of each of those
    waiting: Array = field(
        default_factory=NO_ACTIVITY.copy
    )  # searches for queries that are in no pool yet

    @classmethod
    def at_release(cls, artifacts: Artifacts) -> Self:
        return cls(artifacts.counts, artifacts.catalogue.keys, artifacts.counts, artifacts.pool)

    def fits(self, catalogue: Catalogue) -> bool:
        """Whether the counted products have the same rows in `catalogue`."""
        counted = self.products
        return counted is catalogue.keys or np.array_equal(catalogue.keys[: len(counted)], counted)

    def advanced(
        self, artifacts: Artifacts, activity: Array, texts: Mapping[int, str], until: int
    ) -> "Trends":
        """With further `activity`, all before `until`. `texts` has its queries by key."""
        activity = in_order(activity)
        unknown = (activity["query"] != 0) & (self.pool.mapping.spellings[activity["query"]] == 0)
        unknown &= (activity["action"] <= SEARCH) & ~activity["tapped"]
        waiting = _capped(joined([self.waiting, activity.compress(unknown)]))
        rising, pool = self.rising, self.pool
        if due := _searched_by_enough(waiting, activity["query"][unknown]):
            found = [
                self._admit(artifacts.catalogue, key, texts.get(key, ""), waiting) for key in due
            ]
            admitted = [query for query in found if len(query[2])][: _MOST_RISING - len(rising)]
            if admitted:
                rising = (*rising, *admitted)
                pool = _with_rising(artifacts, rising)
                again = np.isin(waiting["query"], np.array([key for key, *_ in admitted], "u8"))
                activity = in_order(joined([waiting.compress(again), activity]))
            waiting = waiting.compress(~np.isin(waiting["query"], np.array(due, np.uint64)))
        counts = self.counts.plus(activity, until, pool, len(artifacts.catalogue))
        return Trends(self.trained, artifacts.catalogue.keys, counts, pool, rising, waiting)

    def _admit(
        self, catalogue: Catalogue, key: int, text: str, waiting: Array
    ) -> tuple[int, str, Array]:
        """The products that a new query finds; none if it is unsafe or a form of a known one."""
        text = display(text)
        events = waiting.compress(waiting["query"] == key)
        clicked = events["item"][catalogue.offers.in_stock[events["item"]]]
        if (
            not is_safe(text)
            or self.pool.mapping.rows_of_events(events["query"], events["item"]).any()
        ):
            return key, text, clicked[:0]
        products = clicked if len(clicked) else found_by_title(catalogue, text)
        return key, text, products

    def prepare(self) -> None:
        """Work out now what the first request would otherwise wait for."""
        _ = self.trending, self._items_by_popularity

    @cached_property
    def _search_weights(self) -> list[Array]:
        usual = self.trained.search_totals
        return list(map(share_weights, self.counts.search_totals, usual))

    @cached_property
    def item_share_weights(self) -> Array:
        usual = self.trained.item_totals
        return share_weights(self.counts.item_totals.sum(0), usual.sum(0))

    @cached_property
    def click_decay(self) -> Array:
        """What is left now of the release's own counts of clicks."""
        return decay(self.counts.until - self.trained.until, ITEM_HALF_LIVES)

    def search_shares(self, rows: Array) -> Array:
        """(2 * half-lives, rows): shares of all searches, then of follow-up searches."""
        counts = self.counts.searches.take(rows, axis=0)
        return np.concatenate([w.T @ counts[:, n].T for n, w in enumerate(self._search_weights)])

    @cached_property
    def popularity(self) -> Array:
        """Each pool query's share of searches, the recent ones counting most."""
        shares: Array = self.counts.searches[:, 0] @ self._search_weights[0].mean(1)
        return shares

    @cached_property
    def trending(self) -> Array:
        # Pool queries are in order of use, which decides when nothing has been searched at all.
        return largest(self.popularity[1:] - 1e-12 * np.arange(1, len(self.pool)), TRENDING) + 1

    @cached_property
    def _items_by_popularity(self) -> Array:
        items = self.counts.items
        weights = np.tile(self.item_share_weights.mean(1), items.shape[1])
        scores = items.reshape(len(items), -1) @ weights
        top = largest(scores, _POPULAR_ITEMS)
        return top[np.lexsort((top, -scores[top]))]

    def popular_items(self, allowed: Array, count: int) -> Array:
        """The most popular of the `allowed` products, then others if those are too few."""
        ranked = self._items_by_popularity
        found: Array = ranked[allowed[ranked]][:count]
        return found if len(found) == count else np.append(found, allowed.nonzero()[0][:count])

    def item_counts(self, rows: Array) -> Array:
        """(rows, ITEM_ACTIONS, half-lives); zero for a product newer than these counts."""
        return self.counts.items.take(rows * (rows < len(self.counts.items)), axis=0)


def _capped(waiting: Array) -> Array:
    """The newest, and of those few for each shopper, so that a robot pushes nobody else's out."""
    if len(waiting) <= _MOST_WAITING:
        return waiting
    order = np.argsort(waiting["shopper"], kind="stable")
    shoppers = waiting["shopper"][order]
    newer = shoppers.searchsorted(shoppers, "right") - np.arange(len(order))
    return waiting.take(np.sort(order[newer <= _MOST_WAITING_EACH])[-_MOST_WAITING // 2 :])


def _searched_by_enough(waiting: Array, touched: Array) -> list[int]:
    if len(waiting) < MIN_SHOPPERS or not len(touched):
        return []
    first = np.unique(mixed(waiting["shopper"]) + waiting["query"], return_index=True)[1]
    queries, shoppers = np.unique(waiting["query"][first], return_counts=True)
    enough: list[int] = queries[shoppers >= MIN_SHOPPERS].tolist()
    return enough


def _with_rising(artifacts: Artifacts, rising: tuple[tuple[int, str, Array], ...]) -> Pool:
    keys, texts, products = zip(*rising, strict=True)
    rows = np.arange(len(keys)).repeat([len(found) for found in products])
    chosen = sparse.csr_array(
        (np.ones(len(rows)), (rows, np.concatenate(products))),
        shape=(len(keys), len(artifacts.catalogue)),
    )
    queries = describe_queries(texts, chosen, artifacts.catalogue, artifacts.embeddings)
    return artifacts.pool.extended(keys, queries)
