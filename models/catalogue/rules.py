"""The shop's rules, in one catalogue's rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Final, Self

import numpy as np

from maywant.models.api.rules import Rule
from maywant.models.catalogue.filters import Allowed, in_categories, of_brands
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.core.keys import key
from maywant.models.text.normalization import form_key, query_key, search_words
from maywant.models.text.probe import Synonyms
from maywant.models.text.safety import BlockList
from maywant.models.text.terms import term

BURIED: Final = -1e3  # added to a logit, it outweighs any boost

_OnItems = tuple[Rule, Array]  # with the products that it is about


@dataclass(frozen=True)
class ItemRules:
    """What holds for one list."""

    allowed: Allowed  # in stock and not blocked
    pinned: Array  # products
    boosts: Array | None  # (products,) added to logits

    def with_rules(self, rules: Sequence[_OnItems]) -> ItemRules:
        """Of two boosts with one target, the later counts."""
        if not rules:
            return self

        def products(kind: str) -> Array:
            return np.concatenate(
                [self.pinned[:0], *(it for rule, it in rules if rule.kind == kind)]
            )

        boosts = self.boosts
        if moved := [pair for pair in rules if pair[0].kind in ("boost", "bury")]:
            boosts = np.zeros(len(self.allowed.products), "f4") if boosts is None else boosts.copy()
            for rule, rows in {_target(pair[0]): pair for pair in moved}.values():
                boosts[rows] += _logit(rule)
        return ItemRules(self.allowed.without(products("block")), products("pin"), boosts)


@dataclass(frozen=True)
class PinnedQuery:
    key: int
    text: str
    after: Array | None  # the products to which it is tied, sorted


@dataclass(frozen=True)
class Rules:
    """The rules that hold at some time."""

    blocked_queries: BlockList
    pinned_queries: list[PinnedQuery]  # without the blocked ones
    query_boosts: dict[str, float]  # added to logits
    synonyms: Synonyms
    on_sale: ItemRules  # before any rule
    everywhere: list[_OnItems]
    by_query: dict[int, list[_OnItems]]  # by `form_key`
    personal: ItemRules
    # For each pinned query, the bucket in which it was last tried, and whether it found items.
    tried_pins: dict[int, tuple[int, bool]] = field(default_factory=dict)

    @classmethod
    def of(cls, rules: Sequence[Rule], catalogue: Catalogue) -> Self:
        by_query: dict[int, list[_OnItems]] = defaultdict(list)
        for rule in rules:
            if rule.is_about_items:
                by_query[form_key(rule.query)].append((rule, products_of(rule, catalogue)))
        everywhere = by_query.pop(0, [])
        in_stock = Allowed(catalogue.offers.in_stock, catalogue.variants.in_stock)
        on_sale = ItemRules(in_stock, np.zeros(0, np.intp), None)
        on_queries = [(it.query, it) for it in rules if it.query and not it.is_about_items]
        blocked = BlockList(query for query, rule in on_queries if rule.kind == "block")
        pins = (
            pair for pair in on_queries if pair[1].kind == "pin" and not blocked.blocks(pair[0])
        )
        return cls(
            blocked,
            [PinnedQuery(query_key(query), query, tie_of(rule, catalogue)) for query, rule in pins],
            {query: _logit(it) for query, it in on_queries if it.kind in ("boost", "bury")},
            _synonyms(rule for rule in rules if rule.kind == "synonyms"),
            on_sale,
            everywhere,
            dict(by_query),
            on_sale.with_rules(everywhere),
        )

    @property
    def allowed(self) -> Array:
        """For each product, whether it is in stock and not blocked everywhere."""
        return self.personal.allowed.products

    def for_query(self, *forms: str | None) -> ItemRules:
        """A pin without a query is for the personal list: it would be noise in every search."""
        own_keys = dict.fromkeys(map(form_key, forms)) if self.by_query else {}
        if own := [rule for it in own_keys for rule in self.by_query.get(it, ())]:
            unpinned = [pair for pair in self.everywhere if pair[0].kind != "pin"]
            return self.on_sale.with_rules(unpinned + own)
        return ItemRules(self.personal.allowed, self.on_sale.pinned, self.personal.boosts)


def _logit(rule: Rule) -> float:
    return BURIED if rule.kind == "bury" else math.log(rule.factor)


def _target(rule: Rule) -> tuple[str | None, ...]:
    return rule.item_id, rule.brand, rule.category


def products_of(rule: Rule, catalogue: Catalogue) -> Array:
    """Those that fit all that it names."""
    named = []
    if rule.item_id:
        named.append(np.array([catalogue.vocabulary.row(key(rule.item_id))]))
    if rule.brand:
        named.append(np.flatnonzero(of_brands([rule.brand], catalogue)))
    if rule.category:
        named.append(np.unique(in_categories([rule.category], catalogue)))
    return reduce(np.intersect1d, named)


def tie_of(rule: Rule, catalogue: Catalogue) -> Array | None:
    if not (rule.after_item_id or rule.after_category):
        return None
    rows = in_categories(filter(None, [rule.after_category]), catalogue)
    product = catalogue.vocabulary.row(key(rule.after_item_id))
    return np.unique(np.append(rows, [product]) if product else rows)


def _synonyms(rules: Iterable[Rule]) -> Synonyms:
    def terms(phrase: str) -> tuple[int, ...]:
        return tuple(map(term, search_words(phrase)))

    found: dict[tuple[int, ...], list[tuple[int, ...]]] = defaultdict(list)
    for rule in rules:
        targets = list(filter(None, map(terms, rule.synonyms or ())))
        for source in [terms(rule.query)] if rule.query else targets:
            found[source] += [target for target in targets if target != source]
    return dict(found)
