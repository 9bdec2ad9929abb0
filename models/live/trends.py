"""What the whole shop has been doing, up to the start of a request's time bucket."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Final, Self

import numpy as np

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array, largest, or_unknown
from maywant.models.live.newcomers import Newcomers
from maywant.models.queries.admission import Policy
from maywant.models.queries.links import QueryLinks
from maywant.models.queries.pool import Pool
from maywant.models.signals.activity import NO_ACTIVITY, in_order, joined
from maywant.models.signals.counts import ITEM_HALF_LIVES, Counts, decay

TRENDING: Final = 200
_POPULAR_ITEMS = 2_000
_SMOOTHING = 5
_TELLING = 4  # the logarithm of as many actions as make a best seller in the smallest shop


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
    newcomers: Newcomers
    links: QueryLinks | None  # the release's

    @classmethod
    def at_release(cls, artifacts: Artifacts, policy: Policy) -> Self:
        newcomers, counts = Newcomers.at_release(artifacts, policy), artifacts.counts
        if newcomers.joined:
            counts = counts.plus(NO_ACTIVITY, counts.until, newcomers.pool, len(counts.items))
        return cls(
            artifacts.counts, artifacts.catalogue.keys, counts, newcomers, artifacts.query_links
        )

    @property
    def pool(self) -> Pool:
        return self.newcomers.pool

    def fits(self, catalogue: Catalogue) -> bool:
        """Whether the counted products have the same rows in `catalogue`."""
        counted = self.products
        return counted is catalogue.keys or np.array_equal(catalogue.keys[: len(counted)], counted)

    def advanced(
        self, artifacts: Artifacts, activity: Array, texts: Mapping[int, str], until: int
    ) -> Trends:
        """With further `activity`, all before `until`. `texts` has its queries by key."""
        activity = in_order(activity)
        newcomers, earlier = self.newcomers.after(artifacts, activity, texts)
        if len(earlier):
            # The day's marks keep what has been counted already from counting again.
            activity = in_order(joined([earlier, activity]))
        counts = self.counts.plus(activity, until, newcomers.pool, len(artifacts.catalogue))
        return Trends(self.trained, artifacts.catalogue.keys, counts, newcomers, self.links)

    def prepare(self) -> None:
        """Work out now what the first request would otherwise wait for."""
        _ = self.trending, self._items_by_popularity, self._sales_ranks, self.named_shares

    @cached_property
    def _search_weights(self) -> list[Array]:
        usual = self.trained.search_totals
        return list(map(share_weights, self.counts.search_totals, usual, strict=True))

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
        size = len(self.pool)
        top = largest(self.popularity[1:] - 1e-12 * np.arange(1, size), TRENDING) + 1
        # No path leads to a query that has joined since, and an approved one may have no counts.
        return np.append(top, np.setdiff1d(np.arange(size - len(self.newcomers.joined), size), top))

    @cached_property
    def _item_shares(self) -> Array:
        items = self.counts.items
        weights = np.tile(self.item_share_weights.mean(1), items.shape[1])
        shares: Array = items.reshape(len(items), -1) @ weights
        return shares

    @cached_property
    def _items_by_popularity(self) -> Array:
        top = largest(self._item_shares, _POPULAR_ITEMS)
        return top[np.lexsort((top, -self._item_shares[top]))]

    def popular_items(self, allowed: Array, count: int) -> Array:
        """The most popular of the `allowed` products first."""
        ranked = self._items_by_popularity
        found: Array = ranked[allowed[ranked]][:count]
        if len(found) == count:
            return found
        rows = allowed.nonzero()[0]
        return rows[np.argsort(-self.sales_rank(rows), kind="stable")[:count]]

    @cached_property
    def _sales_ranks(self) -> Array:
        actions = np.log1p(self._item_shares * self.counts.item_totals[:, -1].sum())
        ranks: Array = actions / max(actions.max(), _TELLING)
        return ranks

    def sales_rank(self, rows: Array) -> Array:
        """From 0 for a product that nobody has touched to 1 for the best seller."""
        ranks: Array = self._sales_ranks.take(or_unknown(rows, len(self._sales_ranks)))
        return ranks

    def item_shares(self, rows: Array) -> Array:
        """Of all item actions, the recent ones counting most."""
        shares: Array = self._item_shares.take(or_unknown(rows, len(self._item_shares)))
        return shares

    @cached_property
    def named_shares(self) -> Array:
        """For each of the release's queries, the share of item actions on what it names."""
        if not (links := self.links):
            return np.zeros(1)
        shares: Array = links.by_query @ self._item_shares[: len(links.of_items.targets)]
        return shares

    def item_counts(self, rows: Array) -> Array:
        """(rows, ITEM_ACTIONS, half-lives); zero for a product newer than these counts."""
        counts: Array = self.counts.items.take(or_unknown(rows, len(self.counts.items)), axis=0)
        return counts
