"""Candidate products for a query."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maywant.models.context import Context
from maywant.models.core.arrays import Array, distinct, in_order_once, largest, locate, unit
from maywant.models.embeddings.vectors import DIMENSIONS
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.retrieval.items import MOST_BY_VECTOR
from maywant.models.retrieval.past_clicks import PastClicks, past_clicks
from maywant.models.text.lexicon import Probe
from maywant.models.text.matching import Match, match
from maywant.models.text.normalization import query_key

_MOST_BY_TEXT = _MOST_BY_CLICKS = 100
_MOST_OWN = 50
_THEME_SHARE = 0.15


@dataclass(frozen=True)
class Search:
    """What is known of a query before any product is scored."""

    probe: Probe
    pool_row: int
    clicks: PastClicks
    words: Array  # (2 * DIMENSIONS,) where its words stand
    own_items: Array  # that this shopper chose under it
    own_vector: Array  # their mean


@dataclass(frozen=True)
class SearchCandidates(ItemCandidates):
    search: Search
    text: Match

    @cached_property
    def clicked(self) -> tuple[Array, Array]:
        """The candidate of each past click, and whether it has one."""
        return locate(self.rows, self.search.clicks.items)


def understand(context: Context, query: str) -> Search:
    embeddings, shopper, key = context.artifacts.embeddings, context.shopper, query_key(query)
    probe, pool_row = context.catalogue.lexicon.probe(query), context.pool.row(key)
    own_items = shopper.item[shopper.query == key][:_MOST_OWN]
    return Search(
        probe,
        pool_row,
        past_clicks(context, query, key, pool_row),
        embeddings.words.embed(probe.terms[None, probe.weight > 0.8])[0],
        own_items,
        unit(embeddings.of_items(own_items).sum(0)),
    )


def for_query(context: Context, search: Search, allowed: Array, breadth: int = 1) -> Array:
    """Sorted: the `allowed` text matches and past choices and, if any, their neighbours."""
    by_text = context.catalogue.search(search.probe, _MOST_BY_TEXT * breadth, allowed)
    matches = [
        by_text,
        _most_clicked(context, search.clicks, allowed, _MOST_BY_CLICKS * breadth),
        context.pool.queries.items[search.pool_row],
        search.own_items,
    ]
    if allowed[np.concatenate(matches)].any():
        matches += _neighbours(context, search, _is_a_theme(search.clicks, by_text, len(allowed)))
    found = np.concatenate(matches)
    return in_order_once(found[allowed[found]])


def matched(context: Context, search: Search, products: Array) -> SearchCandidates:
    text = match(search.probe, context.catalogue.lexicon.texts, products)
    return SearchCandidates(products, context.artifacts.embeddings, search, text)


def _neighbours(context: Context, search: Search, is_a_theme: bool) -> list[Array]:
    """Near the query's words and clicks. Under a theme, near the shopper too."""
    artifacts, clicks = context.artifacts, search.clicks
    top = largest(clicks.weight, MOST_BY_VECTOR)
    aim = search.words + clicks.weight[top] @ artifacts.embeddings.of_items(clicks.items[top])
    found = [artifacts.topic_index.nearest(aim[DIMENSIONS:], MOST_BY_VECTOR)]
    if is_a_theme:
        personal = (unit(aim) + search.own_vector + context.shopper_embedding.recent[0])[
            :DIMENSIONS
        ]
        own = [*dict.fromkeys(context.shopper.item[:500].tolist())][:_MOST_OWN]
        found += [
            artifacts.collaborative_index.nearest(personal, MOST_BY_VECTOR),
            np.array(own, int),
        ]
    return found


def _most_clicked(context: Context, clicks: PastClicks, allowed: Array, most: int) -> Array:
    """Where there are too many, the shopper's embedding has a say in which."""
    clicked, slots = distinct(clicks.items, len(allowed))
    if len(clicked) <= most:
        return clicked
    vectors = context.artifacts.embeddings.items.vectors[clicked]
    liking = vectors @ context.shopper_embedding.recent[0, :DIMENSIONS]
    strength = np.bincount(slots, clicks.weight) * allowed[clicked] * np.exp(3 * liking)
    return clicked[largest(strength, most)]


def _is_a_theme(clicks: PastClicks, by_text: Array, products: int) -> bool:
    """Whether shoppers mostly choose items that do not have the query's words, as under "gifts"."""
    named = np.zeros(products, bool)
    named[by_text] = True
    return bool(clicks.weight @ named[clicks.items] < _THEME_SHARE * clicks.weight.sum())
