"""All that an answer rests on. Flows and features read this, and nothing else."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, NamedTuple

import numpy as np

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.products import Catalogue
from maywant.models.catalogue.rules import Rules
from maywant.models.core.arrays import Array
from maywant.models.core.tasks import Part, Task
from maywant.models.live.trends import Trends
from maywant.models.queries.pool import Pool
from maywant.models.signals.item_links import AllVotes, kinds_of
from maywant.models.signals.shopper import Shopper
from maywant.models.signals.shopper_embedding import ShopperEmbedding, embed_shopper

_NEWEST = 20
BY_NEWNESS: Final = 0.7 ** np.arange(_NEWEST)  # a weight for each of `Context.newest`


@dataclass(frozen=True)
class Calendar:
    special_days: frozenset[int]  # days since 1970
    span: int  # of the training data


# A network with its features: the logit of each candidate.
Scorer = Callable[["Context", Any], Array]


@dataclass(frozen=True)
class ServingContext:
    """What is the same for every shopper at one time."""

    artifacts: Artifacts
    trends: Trends
    rules: Rules
    networks: Mapping[Task, Scorer]
    lacking: Mapping[Part, str]  # for each that the release lacks, why
    calendar: Calendar
    tap_rate: float

    @property
    def catalogue(self) -> Catalogue:
        return self.artifacts.catalogue

    @property
    def pool(self) -> Pool:
        """The release's queries, and those that have joined since."""
        return self.trends.pool

    def kinds(self, products: Array) -> Array:
        return kinds_of(products, self.catalogue.about.category, self.artifacts.topics.of_item)

    def with_shopper(self, shopper: Shopper) -> Context:
        return Context(
            self.artifacts,
            self.trends,
            self.rules,
            self.networks,
            self.lacking,
            self.calendar,
            self.tap_rate,
            shopper,
        )


class ItemHistory(NamedTuple):
    """A shopper's actions on items, newest first."""

    items: Array
    actions: Array
    ages: Array


@dataclass(frozen=True)
class Context(ServingContext):
    """With one shopper at one instant. What several features need is worked out once."""

    shopper: Shopper

    @cached_property
    def shopper_embedding(self) -> ShopperEmbedding:
        return embed_shopper(self.artifacts.embeddings, self.shopper)

    @cached_property
    def history_rows(self) -> Array:
        """The pool query behind each of the shopper's actions, or 0."""
        return self.pool.mapping.rows_of_events(self.shopper.query, self.shopper.item)

    @cached_property
    def item_history(self) -> ItemHistory:
        shopper = self.shopper
        acted = (shopper.item > 0).nonzero()[0]
        return ItemHistory(shopper.item[acted], shopper.action[acted], shopper.age[acted])

    @cached_property
    def newest(self) -> ItemHistory:
        """The last action on each of the shopper's newest products."""
        firsts = np.unique(self.item_history.items[: 5 * _NEWEST], return_index=True)[1]
        kept = np.sort(firsts)[:_NEWEST]
        return ItemHistory(*(it[kept] for it in self.item_history))

    @cached_property
    def newest_meanings(self) -> Array | None:
        """The text vectors of `newest`, if there are any."""
        texts, items = self.artifacts.text_vectors, self.newest.items
        return texts.directions(items) if texts and len(items) else None

    @cached_property
    def votes(self) -> AllVotes | None:
        """The links from `newest`."""
        links = self.artifacts.item_links
        return links.of(self.newest.items) if links else None

    @cached_property
    def next_aim(self) -> Array | None:
        """Where the sequence encoder expects the next item."""
        encoder = self.artifacts.next_items
        return encoder.aim(*self.item_history) if encoder else None
