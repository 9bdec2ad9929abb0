"""From a shopper's actions to a card of queries."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import Final

import numpy as np

from maywant.models.api.replies import Because, Source, Suggestion
from maywant.models.context import Context
from maywant.models.core.arrays import Array, locate, softmax
from maywant.models.core.clock import VISIT
from maywant.models.core.keys import mixed
from maywant.models.features.sets import logits
from maywant.models.flows.compose import composed
from maywant.models.flows.explain import explain
from maywant.models.flows.filler import Worth
from maywant.models.flows.recommend import finds_items
from maywant.models.queries.metapath import ReadLists
from maywant.models.queries.pool import TEXT_WORDS
from maywant.models.retrieval.items import viewed_now
from maywant.models.retrieval.queries import (
    MOST_CANDIDATES,
    USUAL_CANDIDATES,
    QueryCandidates,
    query_candidates,
)
from maywant.models.text.normalization import query_key
from maywant.models.text.terms import terms_of

EXPLORED: Final = 8  # an exploring card shuffles this many of the best
_CANDIDATES_A_PLACE = 8
_PLACES = mixed(np.arange(1, TEXT_WORDS + 1))  # weights that make one key of a query's terms


@dataclass(frozen=True)
class Exploration:
    share: float = 0.0
    seed: int = 0  # 64 bits that are the same on every replica

    @property
    def happens(self) -> bool:
        return self.seed < self.share * 2**64


NO_EXPLORATION: Final = Exploration()


@dataclass(frozen=True)
class Card:
    suggestions: list[Suggestion]
    probabilities: list[float]  # that each query would stand where it does


def suggest(
    context: Context,
    read: ReadLists,
    k: int,
    *,
    fill: bool = False,
    question: str = "{query}",
    exploration: Exploration = NO_EXPLORATION,
    most_candidates: int | None = None,
) -> Card:
    """Without `fill`, the card has fewer than `k` queries if no more are likely enough."""
    most = most_candidates or min(max(USUAL_CANDIDATES, _CANDIDATES_A_PLACE * k), MOST_CANDIDATES)
    candidates = query_candidates(context, read, most)
    scores, pinned = probabilities(context, candidates), _pinned(context, k)
    worth = Worth.of(context, candidates, scores)
    order = np.lexsort((candidates.rows, -scores))
    places, best = (
        dict(zip(candidates.rows[order].tolist(), order.tolist(), strict=True)),
        list[int](),
    )
    # Lazily, since what a query must be worth depends on how many stand before it.
    deserving = (row for row, it in places.items() if worth.deserves(it, len(best)))
    rows = composed(context, chain(deserving, places if fill else ()), pinned.values())
    for row in islice(rows, max(k, EXPLORED) if exploration.share else k):
        best.append(places[row])
    chosen, chances = _explored(best, exploration)

    suggestions = [Suggestion(query, "", 1.0, "pinned", Because("pinned", [])) for query in pinned]
    chosen, personal = chosen[: max(k - len(pinned), 0)], worth.is_personal
    for place, because in zip(chosen, explain(context, candidates, chosen, personal), strict=True):
        query = context.pool.queries.texts[candidates.rows[place]]
        source: Source = "personal" if personal[place] else "popular"
        suggestions.append(Suggestion(query, "", round(float(scores[place]), 5), source, because))
    for suggestion in suggestions:
        suggestion.question = question.replace("{query}", suggestion.query)
    return Card(suggestions[:k], ([1.0] * len(pinned) + chances)[:k])


def probabilities(context: Context, candidates: QueryCandidates) -> Array:
    """Each candidate's probability of being the one that the shopper wants."""
    if not len(candidates):
        return np.zeros(0)
    scores = logits("suggest", context, candidates)
    if boosts := context.rules.query_boosts:
        scores = scores + _boosts(context, candidates.rows, boosts)
    return softmax(scores)


def _boosts(context: Context, rows: Array, boosts: dict[str, float]) -> Array:
    """A rule finds its pool query by any spelling that the pool knows, or else by its words."""
    pool, (spellings, terms) = context.pool, _forms(tuple(boosts))
    named, added = pool.mapping.spellings[spellings], np.array(list(boosts.values()))
    alike = mixed(pool.queries.words[rows]) @ _PLACES == terms[:, None]
    found: Array = added @ np.where(named[:, None], rows == named[:, None], alike)
    return found


@lru_cache(maxsize=4)
def _forms(queries: tuple[str, ...]) -> tuple[Array, Array]:
    terms = np.array([terms_of(query, TEXT_WORDS) for query in queries], np.uint32)
    return np.fromiter(map(query_key, queries), np.uint64), mixed(terms) @ _PLACES


def _pinned(context: Context, most: int) -> dict[str, int]:
    """The first pinned queries that the card's rules allow, with their rows of the pool."""
    shopper, pinned = context.shopper, dict[str, int]()
    if not context.rules.pinned_queries:
        return pinned
    just_searched = (shopper.age <= VISIT) & (shopper.query != 0)
    taken = {*shopper.query[just_searched].tolist(), *context.history_rows[just_searched].tolist()}
    latest = viewed_now(context)
    for pin in context.rules.pinned_queries:
        if len(pinned) == most:
            break
        is_due = pin.after is None or locate(pin.after, latest)[1].any()
        if is_due and pin.key not in taken and _finds_items(context, pin.key, pin.text):
            row = context.pool.row(pin.key)
            if not row or row not in taken:
                pinned[pin.text] = row
                taken |= {pin.key, row}
    return pinned


def _finds_items(context: Context, key: int, query: str) -> bool:
    """A search costs as much as a card, so it is tried once in each bucket."""
    bucket, tried = context.trends.counts.until, context.rules.tried_pins
    if key not in tried or tried[key][0] != bucket:
        tried[key] = bucket, finds_items(context, query)
    return tried[key][1]


def _explored(best: list[int], exploration: Exploration) -> tuple[list[int], list[float]]:
    head, tail = best[:EXPLORED], best[EXPLORED:]
    shuffled = head
    if exploration.happens:
        shuffled = np.random.default_rng(exploration.seed).permutation(np.array(head, int)).tolist()
    chances = [
        exploration.share / len(head) + (1 - exploration.share) * (place == usual)
        for place, usual in zip(shuffled, head, strict=True)
    ]
    return shuffled + tail, chances + [1.0] * len(tail)
