"""From a shopper's actions to a card of queries."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Final

import numpy as np

from maywant.models.api.replies import Because, Source, Suggestion
from maywant.models.context import Context
from maywant.models.core.arrays import Array, softmax
from maywant.models.core.clock import VISIT
from maywant.models.features.sets import logits
from maywant.models.flows.explain import explain
from maywant.models.flows.recommend import finds_items
from maywant.models.queries.metapath import ReadLists
from maywant.models.retrieval.queries import MOST_CANDIDATES, QueryCandidates, query_candidates
from maywant.models.text.normalization import query_key, stem, words

EXPLORED: Final = 8  # an exploring card shuffles this many of the best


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
    question: str = "{query}",
    exploration: Exploration = NO_EXPLORATION,
    most_candidates: int = MOST_CANDIDATES,
) -> Card:
    candidates = query_candidates(context, read, most_candidates)
    scores = _scores(context, candidates)
    pinned = _pinned(context)
    order = np.lexsort((candidates.rows, -scores))
    wanted = max(k, EXPLORED) if exploration.share else k
    best = list(islice(_fit_to_show(context, candidates, order, set(pinned.values())), wanted))
    chosen, probabilities = _explored(best, exploration)

    suggestions = [Suggestion(query, "", 1.0, "pinned", Because("pinned", [])) for query in pinned]
    # Even a query that only the trends offered was ranked for this history, if there is one.
    source: Source = "personal" if candidates.step_nodes.any() else "popular"
    chosen = chosen[: max(k - len(pinned), 0)]
    for place, because in zip(chosen, explain(context, candidates, chosen), strict=True):
        query = context.pool.queries.texts[candidates.rows[place]]
        score = round(float(scores[place]), 5)
        suggestions.append(Suggestion(query, "", score, source, because))
    for suggestion in suggestions:
        suggestion.question = question.replace("{query}", suggestion.query)
    return Card(suggestions[:k], ([1.0] * len(pinned) + probabilities)[:k])


def _scores(context: Context, candidates: QueryCandidates) -> Array:
    """Each candidate's probability of being the one that the shopper wants."""
    if not len(candidates):
        return np.zeros(0)
    scores = logits("suggest", context, candidates)
    for key, boost in context.rules.query_boosts.items():
        scores[candidates.rows == context.pool.row(key)] += boost
    return softmax(scores)


def _pinned(context: Context) -> dict[str, int]:
    """The pinned queries that the card's rules allow, with their rows of the pool."""
    shopper, pinned = context.shopper, dict[str, int]()
    for query in context.rules.pinned_queries:
        key = query_key(query)
        row = context.pool.row(key)
        same = (shopper.query == key) | (context.history_rows == (row or -1)) & (shopper.query != 0)
        if not (
            (same & (shopper.age <= VISIT)).any()
            or (row and row in pinned.values())
            or context.rules.blocked_queries.blocks(query)
            or not finds_items(context, query)
        ):
            pinned[query] = row
    return pinned


def _fit_to_show(
    context: Context, candidates: QueryCandidates, order: Array, taken: set[int]
) -> Iterator[int]:
    pooled, rules = context.pool.queries, context.rules
    chosen: list[str] = []
    for place in order.tolist():
        row = int(candidates.rows[place])
        query = pooled.texts[row]
        if row in taken or rules.blocked_queries.blocks(query):
            continue
        products = pooled.items[row]
        on_sale = products[rules.allowed[products]].tolist()
        if not set(on_sale).difference(rules.for_items(query).blocked):
            continue
        if context.pool.mapping.from_catalogue:
            # No clicks say which phrases share an intent, but "dessert" ends "frozen dessert".
            phrase = "".join(f" {stem(word)}" for word in words(query))
            if any(phrase.endswith(other) or other.endswith(phrase) for other in chosen):
                continue
            chosen.append(phrase)
        yield place


def _explored(best: list[int], exploration: Exploration) -> tuple[list[int], list[float]]:
    head, tail = best[:EXPLORED], best[EXPLORED:]
    shuffled = head
    if exploration.happens:
        shuffled = np.random.default_rng(exploration.seed).permutation(np.array(head, int)).tolist()
    probabilities = [
        exploration.share / len(head) + (1 - exploration.share) * (place == usual)
        for place, usual in zip(shuffled, head, strict=True)
    ]
    return shuffled + tail, probabilities + [1.0] * len(tail)
