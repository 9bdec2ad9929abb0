"""The shop's block, pin and boost rules, in one catalogue's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from maywant.models.api.rules import Rule
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array, sums_at
from maywant.models.core.keys import key
from maywant.models.text.normalization import query_key
from maywant.models.text.safety import BlockList


@dataclass(frozen=True)
class Boosts:
    """What rules add to logits, for a few of many keys or rows."""

    targets: Array
    logits: Array

    @classmethod
    def of(cls, factors: Mapping[int, float]) -> Self:
        return cls(np.array(list(factors), np.uint64), np.log(list(factors.values())))

    def added_to(self, scores: Array, candidates: Array, rows: Array) -> Array:
        """`rows` are the targets' in the candidates' table."""
        if len(rows):
            order = candidates.argsort()
            scores[order] += sums_at(candidates[order], rows.astype(candidates.dtype), self.logits)
        return scores


@dataclass(frozen=True)
class ItemRules:
    blocked: list[int]
    pinned: list[int]
    boosts: Boosts  # by product


@dataclass(frozen=True)
class Rules:
    """The rules that hold at some time, in one catalogue's rows."""

    allowed: Array  # (products,) in stock and not blocked
    blocked_queries: BlockList
    pinned_queries: dict[int, str]  # by key, without the blocked ones
    query_boosts: Boosts  # by key
    by_query: dict[int, ItemRules]  # under key 0, those of the personal list
    for_other_queries: ItemRules
    # For each pinned query, the bucket in which it was last tried, and whether it found items.
    tried_pins: dict[int, tuple[int, bool]] = field(default_factory=dict)

    @classmethod
    def of(cls, rules: Sequence[Rule], catalogue: Catalogue) -> Self:
        on_items: dict[int, list[tuple[int, Rule]]] = {0: []}
        for rule in rules:
            if product := catalogue.vocabulary.row(key(rule.item_id)):
                on_items.setdefault(query_key(rule.query), []).append((product, rule))
        by_query = {query: _item_rules(own, on_items[0]) for query, own in on_items.items()}
        allowed = catalogue.offers.in_stock.copy()
        allowed[by_query[0].blocked] = False
        on_queries = [(rule.query, rule) for rule in rules if rule.query and not rule.item_id]
        blocked = BlockList(query for query, rule in on_queries if rule.kind == "block")
        pins = (query for query, rule in on_queries if rule.kind == "pin")
        return cls(
            allowed,
            blocked,
            {query_key(query): query for query in pins if not blocked.blocks(query)},
            Boosts.of(
                {query_key(q): rule.factor for q, rule in on_queries if rule.kind == "boost"}
            ),
            by_query,
            _item_rules([], on_items[0]),
        )

    def for_items(self, query: str | None) -> ItemRules:
        """A pin without a query is for the personal list: it would be noise in every search."""
        if query and len(self.by_query) == 1:
            return self.for_other_queries
        return self.by_query.get(query_key(query), self.for_other_queries)


def _item_rules(own: list[tuple[int, Rule]], everywhere: list[tuple[int, Rule]]) -> ItemRules:
    return ItemRules(
        [product for product, rule in own if rule.kind == "block"],
        [product for product, rule in own if rule.kind == "pin"],
        Boosts.of({product: it.factor for product, it in everywhere + own if it.kind == "boost"}),
    )
