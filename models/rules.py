"""The shop's block, pin and boost rules, and its filters on recommendations."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from models.arrays import Array
from models.catalogue import CATEGORY_DEPTH, Catalogue, label
from models.clock import micros
from models.fields import Id, Money, Query, Text, Time
from models.keys import key, keys, query_key
from models.limits import MAX_BATCH
from models.safety import BlockList


class Rule(BaseModel):
    """With `item_id` the rule is about that item, in the results for `query` if one is given."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["block", "pin", "boost"]
    query: Query | None = None
    item_id: Id | None = None
    factor: Annotated[float, Field(ge=0.001, le=1_000)] = Field(2, description="Of a boost.")
    starts: Time | None = None
    ends: Time | None = None

    @model_validator(mode="after")
    def _is_about_something(self) -> Self:
        if not self.query and not self.item_id:
            raise ValueError("a rule needs a query, an item_id or both")
        if self.starts and self.ends and self.starts >= self.ends:
            raise ValueError("ends must be later than starts")
        return self

    def holds_at(self, now: int) -> bool:
        has_started = self.starts is None or micros(self.starts) <= now
        return has_started and (self.ends is None or now < micros(self.ends))


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    categories: list[Text] = Field([], max_length=100, description="Paths, or their beginnings.")
    brands: list[Text] = Field([], max_length=100)
    min_price: Money | None = None
    max_price: Money | None = None
    exclude: list[Id] = Field([], max_length=MAX_BATCH, fail_fast=True, description="Item ids.")

    def passed(self, catalogue: Catalogue) -> Array:
        passed = np.ones(len(catalogue), bool)
        if self.categories:
            passed &= self._in_categories(catalogue)
        if self.brands:
            passed &= _among(catalogue.about.brand, list(map(label, self.brands)))
        if self.min_price is not None:
            passed &= catalogue.offers.price >= self.min_price
        if self.max_price is not None:
            passed &= catalogue.offers.price <= self.max_price
        passed[catalogue.vocabulary[keys(self.exclude)]] = False
        return passed

    def _in_categories(self, catalogue: Catalogue) -> Array:
        by_depth = defaultdict(list)
        for path in self.categories:
            by_depth[min(path.count(">"), CATEGORY_DEPTH - 1)].append(label(path))
        found = np.zeros(len(catalogue), bool)
        for depth, labels in by_depth.items():
            found |= _among(catalogue.about.ancestors_by_depth[depth], labels)
        return found

    def passes_unknown(self, item_id: str) -> bool:
        """Whether an item that is not in the catalogue passes."""
        is_priced = self.min_price is not None or self.max_price is not None
        return not (self.categories or self.brands or is_priced or item_id in self.exclude)


def _among(column: Array, labels: list[int]) -> Array:
    # For a few labels, this kind compares each with the column; the default builds a table.
    return np.isin(column, np.array(labels, column.dtype), kind="sort")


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
