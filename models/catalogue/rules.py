"""The shop's block, pin and boost rules, in one catalogue's rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from maywant.models.api.rules import Rule
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.core.keys import key
from maywant.models.text.normalization import query_key
from maywant.models.text.safety import BlockList


@dataclass(frozen=True)
class ItemRules:
    blocked: list[int]
    pinned: list[int]
    boosts: dict[int, float]  # added to the logit


_NO_ITEM_RULES = ItemRules([], [], {})


@dataclass(frozen=True)
class Rules:
    """The rules that hold at some time, in one catalogue's rows."""

    allowed: Array  # (products,) in stock and not blocked
    blocked_queries: BlockList
    pinned_queries: list[str]
    query_boosts: dict[int, float]  # by key
    by_query: dict[int, ItemRules]  # under key 0, those for every list

    @classmethod
    def of(cls, rules: Sequence[Rule], catalogue: Catalogue) -> Self:
        by_query: dict[int, ItemRules] = {}
        for rule in rules:
            if product := catalogue.vocabulary.row(key(rule.item_id)):
                own = by_query.setdefault(query_key(rule.query), ItemRules([], [], {}))
                if rule.kind == "boost":
                    own.boosts[product] = math.log(rule.factor)
                else:
                    (own.pinned if rule.kind == "pin" else own.blocked).append(product)
        allowed = catalogue.offers.in_stock.copy()
        allowed[by_query.get(0, _NO_ITEM_RULES).blocked] = False
        on_queries = [(rule.query, rule) for rule in rules if rule.query and not rule.item_id]
        return cls(
            allowed,
            BlockList(query for query, rule in on_queries if rule.kind == "block"),
            [query for query, rule in on_queries if rule.kind == "pin"],
            {query_key(q): math.log(rule.factor) for q, rule in on_queries if rule.kind == "boost"},
            by_query,
        )

    def for_items(self, query: str | None) -> ItemRules:
        """A pin without a query is for the personal list: it would be noise in every search."""
        if not self.by_query:
            return _NO_ITEM_RULES
        own = self.by_query.get(query_key(query), _NO_ITEM_RULES)
        everywhere = self.by_query.get(0, _NO_ITEM_RULES)
        return ItemRules(own.blocked, own.pinned, everywhere.boosts | own.boosts)
