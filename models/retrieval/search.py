"""The products that are relevant to a query."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from maywant.models.catalogue.filters import Allowed
from maywant.models.catalogue.search import product_hits
from maywant.models.context import Context
from maywant.models.core.arrays import (
    Array,
    distinct,
    in_order_once,
    largest,
    locate,
    sums_at,
    unit,
)
from maywant.models.embeddings.vectors import DIMENSIONS
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.retrieval.items import MOST_BY_VECTOR
from maywant.models.retrieval.past_clicks import PastClicks, past_clicks
from maywant.models.retrieval.relevance import are_relevant
from maywant.models.text.matching import Hits, Match, match
from maywant.models.text.normalization import query_key
from maywant.models.text.probe import Probe
from maywant.models.text.query_reading import forgiving

_MOST_BY_TEXT, _MOST_BY_SALES, _MOST_BY_MEANING, _MOST_BY_CLICKS, _MOST_OWN = 80, 40, 40, 100, 50
_NEAREST = 200  # before stock and filters
_LEAST_COVERAGE = 0.4  # of the best product's
_SAME_INTENT = 0.25  # a past query's similarity; "mouse pad" has half of this with "brake pad"
_ONE_CLICK, _ENOUGH = 0.9, 5
_NEED_WEIGHT = 5
THEME_SHARE: Final = 0.15  # of the chosen items, at most, have the words of a theme
_THEME_ITEMS = 3


@dataclass(frozen=True)
class Search:
    """What is known of a query before any product is scored."""

    hits: Hits
    pool_row: int
    clicks: PastClicks
    words: Array  # (2 * DIMENSIONS,) where its words stand
    own_items: Array  # that this shopper chose under it
    own_vector: Array  # their mean
    meaning: Array | None  # by the text encoder, if there is one

    @cached_property
    def meaning_weight(self) -> float:
        """A sentence's words are in many titles that have nothing to do with it."""
        is_a_need = self.hits.probe.is_a_sentence and not self.hits.holding_all().any()
        return _NEED_WEIGHT if is_a_need else 1

    @cached_property
    def chosen(self) -> Array:
        """The products that shoppers chose under it, or under a query of the same intent."""
        clicks = self.clicks
        found: Array = clicks.items[clicks.similarity[clicks.source] >= _SAME_INTENT]
        return found


@dataclass(frozen=True)
class SearchCandidates(ItemCandidates):
    search: Search
    text: Match
    cosines: Array  # by the text encoder, or 0

    @cached_property
    def clicked(self) -> tuple[Array, Array]:
        """The candidate of each past click, and whether it has one."""
        return locate(self.rows, self.search.clicks.items)


def read_query(context: Context, query: str) -> Probe:
    language = context.artifacts.text_vectors or None
    return forgiving(query, context.catalogue.lexicon, language, context.rules.synonyms)


def understand(context: Context, query: str, probe: Probe, allowed: Allowed) -> Search:
    embeddings, shopper, key = context.artifacts.embeddings, context.shopper, query_key(query)
    texts, pool_row = context.artifacts.text_vectors, context.pool.row(key)
    own_items = shopper.item[shopper.query == key][:_MOST_OWN]
    return Search(
        product_hits(context.catalogue, probe, allowed.variants),
        pool_row,
        past_clicks(context, probe, key, pool_row),
        embeddings.words.embed(probe.terms[None, probe.weight > 0.8])[0],
        own_items,
        unit(embeddings.of_items(own_items).sum(0)),
        texts.meaning(probe.reworded) if texts else None,
    )


def for_query(
    context: Context, search: Search, allowed: Array, boosts: Array | None = None
) -> SearchCandidates:
    """The likeliest of the relevant products that are `allowed`."""
    chosen = np.concatenate(
        [search.chosen, context.pool.queries.items[search.pool_row], search.own_items]
    )
    found = [
        *_by_text(context, search.hits, allowed, boosts),
        _by_meaning(context, search, allowed),
        _most_clicked(context, search.clicks, allowed),
        context.pool.queries.items[search.pool_row],
        search.own_items,
        _near_in_topic(context, search),
    ]
    rows = _among(allowed, *found)
    cosines = _similarity(context, search, rows)
    known = None if search.meaning is None else cosines
    by_text = are_relevant(search.hits, rows, known, search.meaning_weight)
    if _is_a_theme(context, search, rows[by_text]):
        return matched(context, search, _among(allowed, rows, *_personal(context, search)))
    kept = by_text | (locate(np.sort(chosen), rows)[1] & ~_are_strays(search, rows, by_text))
    return matched(context, search, rows[kept], cosines[kept])


def _are_strays(search: Search, products: Array, by_text: Array) -> Array:
    """Those with none of the words, and one click under a query that is only similar.

    Where enough products fit, these come after them all: one was a dishwasher, for "fridge".
    """
    clicks = search.clicks
    evidence = sums_at(
        products, clicks.items, clicks.counts[:, -1] * clicks.similarity[clicks.source]
    )
    is_unfounded = (evidence < _ONE_CLICK) & (search.hits.coverage[products] == 0)
    found: Array = is_unfounded & (evidence > 0) & (np.count_nonzero(by_text) >= _ENOUGH)
    return found


def further(search: Search, allowed: Array) -> Array:
    """For each product, whether it is surely relevant. A list goes on with these."""
    found = search.hits.holding_all()
    found[search.chosen] = True
    found &= allowed
    return found


def matched(
    context: Context, search: Search, products: Array, cosines: Array | None = None
) -> SearchCandidates:
    text = match(search.hits, context.catalogue.lexicon.texts, products)
    cosines = _similarity(context, search, products) if cosines is None else cosines
    return SearchCandidates(products, context.artifacts.embeddings, search, text, cosines)


def _among(allowed: Array, *products: Array) -> Array:
    found = np.concatenate(products)
    return in_order_once(found[allowed[found]])


def _by_text(context: Context, hits: Hits, allowed: Array, boosts: Array | None) -> list[Array]:
    """Of those that hold most of the query: the shortest titles, and the best sellers."""
    coverage = hits.coverage * allowed
    rows = np.flatnonzero(coverage > _LEAST_COVERAGE * coverage.max())
    if len(rows) <= _MOST_BY_TEXT:
        return [rows]
    fit = coverage.take(rows) + (0 if boosts is None else 0.05 * np.sign(boosts.take(rows)))
    lengths = context.catalogue.lexicon.texts.shape[:, 0].take(rows)
    return [
        rows[largest(fit - 0.001 * lengths, _MOST_BY_TEXT)],
        rows[largest(fit + 0.1 * context.trends.sales_rank(rows), _MOST_BY_SALES)],
    ]


def _similarity(context: Context, search: Search, products: Array) -> Array:
    if (texts := context.artifacts.text_vectors) and search.meaning is not None:
        return texts.similarity(search.meaning, products)
    return np.zeros(len(products), np.float32)


def _by_meaning(context: Context, search: Search, allowed: Array) -> Array:
    if not (texts := context.artifacts.text_vectors) or search.meaning is None:
        return np.zeros(0, np.intp)
    found = texts.nearest(search.meaning, _NEAREST)
    found = found[allowed[found]]
    return found.take(largest(_similarity(context, search, found), _MOST_BY_MEANING))


def _aim(context: Context, search: Search) -> Array:
    """Where the query's words and clicks stand."""
    clicks, top = search.clicks, largest(search.clicks.weight, MOST_BY_VECTOR)
    vectors = context.artifacts.embeddings.of_items(clicks.items[top])
    aim: Array = search.words + clicks.weight[top] @ vectors
    return aim


def _near_in_topic(context: Context, search: Search) -> Array:
    return context.artifacts.topic_index.nearest(_aim(context, search)[DIMENSIONS:], MOST_BY_VECTOR)


def _personal(context: Context, search: Search) -> list[Array]:
    """The shopper's own products, and those between the shopper and the query."""
    aim = unit(_aim(context, search)) + search.own_vector + context.shopper_embedding.recent[0]
    own = [*dict.fromkeys(context.shopper.item[:500].tolist())][:_MOST_OWN]
    near = context.artifacts.collaborative_index.nearest(aim[:DIMENSIONS], MOST_BY_VECTOR)
    return [near, np.array(own, int)]


def _most_clicked(context: Context, clicks: PastClicks, allowed: Array) -> Array:
    """Where there are too many, the shopper's embedding has a say in which."""
    clicked, slots = distinct(clicks.items, len(allowed))
    if len(clicked) <= _MOST_BY_CLICKS:
        return clicked
    vectors = context.artifacts.embeddings.items.vectors[clicked]
    liking = vectors @ context.shopper_embedding.recent[0, :DIMENSIONS]
    strength = np.bincount(slots, clicks.weight) * allowed[clicked] * np.exp(3 * liking)
    return clicked[largest(strength, _MOST_BY_CLICKS)]


def _is_a_theme(context: Context, search: Search, fitting: Array) -> bool:
    """Whether shoppers choose many items that the query does not describe, as under "gifts"."""
    clicks = search.clicks
    if context.artifacts.past_queries.are_themes:
        return bool(len(clicks.items) or len(fitting))  # or else it is nonsense
    if len(in_order_once(search.chosen)) < _THEME_ITEMS:
        return False
    is_named = locate(fitting, clicks.items)[1] | (search.hits.coverage[clicks.items] > 0.5)
    return bool(clicks.weight @ is_named < THEME_SHARE * clicks.weight.sum())
