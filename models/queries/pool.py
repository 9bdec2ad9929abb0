"""The queries that may be suggested: one row for each intent, under its commonest wording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np

from maywant.models.core.arrays import Array, Matrix, Strings, or_unknown, with_rows
from maywant.models.core.keys import Vocabulary
from maywant.models.queries.prefixes import Prefixes

MIN_SHOPPERS: Final = 5
TEXT_WORDS: Final = 8
TOP_CATEGORIES: Final = 3
TOP_ITEMS: Final = 16


@dataclass(frozen=True)
class PoolQueries:
    texts: Strings
    words: Array  # (queries, TEXT_WORDS) terms
    categories: Array  # (queries, TOP_CATEGORIES) the labels that its items most often have
    items: Array  # (queries, TOP_ITEMS) products that it finds, padded with 0
    vectors: Matrix  # (queries, 2 * DIMENSIONS) in the collaborative and the topic space
    focus: Array  # (queries,) the share of its clicks that go to one product


@dataclass(frozen=True)
class QueryMapping:
    """From what a shopper typed or chose to a row of the pool."""

    spellings: Vocabulary  # every known form of a query
    of_item: Array  # for each product, the pool query that means it
    from_catalogue: bool  # searches are too few, so an item action stands for its pool query

    def rows_of_events(self, queries: Array, items: Array) -> Array:
        """The pool query behind each event. A click tells what an unknown wording meant."""
        rows = self.spellings[queries]
        meant = self.of_item.take(or_unknown(items, len(self.of_item)))
        if not self.from_catalogue:
            meant = meant * (queries != 0)
        return np.where(rows > 0, rows, meant)


@dataclass(frozen=True)
class Pool:
    queries: PoolQueries
    mapping: QueryMapping

    def __len__(self) -> int:
        return len(self.queries.focus)

    @cached_property
    def prefixes(self) -> Prefixes:
        """Of the usual wordings alone, for a release that has no table of all the forms."""
        return Prefixes.of((text, row, 1) for row, text in enumerate(self.queries.texts.to_list()))

    def row(self, query: int) -> int:
        return self.mapping.spellings.row(query)

    def extended(self, keys: Sequence[int], more: PoolQueries) -> Pool:
        rows, known = np.arange(len(self), len(self) + len(keys)), self.queries
        queries = PoolQueries(
            known.texts.with_rows(rows, more.texts),
            with_rows(known.words, rows, more.words),
            with_rows(known.categories, rows, more.categories),
            with_rows(known.items, rows, more.items),
            known.vectors.with_rows(rows, more.vectors.whole()),
            with_rows(known.focus, rows, more.focus),
        )
        spellings = self.mapping.spellings.extended(np.array(keys, np.uint64), rows)
        return Pool(queries, replace(self.mapping, spellings=spellings))
