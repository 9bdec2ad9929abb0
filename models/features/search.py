"""Features of a query and a product."""

import numpy as np

from maywant.models.context import Context
from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import Array, largest, or_unknown, softmax, sums_at, unit
from maywant.models.embeddings.vectors import DIMENSIONS
from maywant.models.features.contract import Columns, shared
from maywant.models.retrieval.past_clicks import AS_POOLED, AS_TYPED
from maywant.models.retrieval.search import SearchCandidates
from maywant.models.text.matching import Match
from maywant.models.text.terms import WIDTH

_CLICKS_COMPARED = 50
_MEANING_PRIOR = 8  # half a cosine weighs as much as holding all the query's words
_SALES_PRIOR = 8  # among those that hold them all, it outweighs the wording of a title
_INTEREST_PRIOR = 2  # the same in a log without purchases, where a click says less
_THE_THING_PRIOR = 3
_TELLING_PRIOR = 1.5
_ABSENCE_PRIOR = 2
_PERSONAL_PRIOR = 0.6  # enough to tell paper rolls from bread rolls, not to outweigh a missing word


def relevance(context: Context, items: SearchCandidates) -> Columns:
    return [_relevance(context, items)]


@shared
def _relevance(context: Context, items: SearchCandidates) -> Array:
    places, there = items.clicked
    by_clicks = np.bincount(places, items.search.clicks.weight * there, len(items))
    score: Array = 4 * items.text.coverage**2 + items.text.explained + np.log1p(30 * by_clicks)
    score += _PERSONAL_PRIOR * items.vectors @ context.shopper_embedding.recent[1]
    # What stands in for clicks gives way to them.
    unknown = 1 - items.search.clicks.weight @ (items.search.clicks.source == AS_TYPED)
    score += unknown * _without_clicks(context, items)
    return score


def _without_clicks(context: Context, items: SearchCandidates) -> Array:
    has_sales = context.trends.counts.item_totals[PURCHASE, -1] > 0
    sales = (_SALES_PRIOR if has_sales else _INTEREST_PRIOR) * context.trends.sales_rank(items.rows)
    score: Array = _MEANING_PRIOR * items.search.meaning_weight * items.cosines
    score += _TELLING_PRIOR * _telling_words(items.text) + _absence(context, items)
    score += (sales + _THE_THING_PRIOR * _is_the_thing(context, items)) * items.text.coverage**2
    return score


@shared
def _is_the_thing(context: Context, items: SearchCandidates) -> Array:
    """Whether the query's head noun says what it is: a mower, and not a mower's belt."""
    found, nouns = items.text, context.artifacts.head_nouns
    if nouns is None or found.probe.head is None:
        return np.zeros(len(items), bool)
    wanted = found.probe.terms[found.probe.word == found.probe.head]
    own = nouns[or_unknown(items.rows, len(nouns))]
    by_place = context.catalogue.lexicon.texts.terms[items.rows][np.arange(len(items)), found.head]
    own[:, 0] = np.where(own[:, 0], own[:, 0], by_place)
    is_it: Array = (own[..., None] == wanted).any((1, 2))
    return is_it


def head_noun(context: Context, items: SearchCandidates) -> Columns:
    """Whether it is the thing that the query asks for, and what share of the candidates is."""
    is_it = _is_the_thing(context, items)
    return [is_it, float(is_it.mean())]


def _telling_words(found: Match) -> Array:
    """Words that few of these very texts hold are the ones that tell them apart."""
    held: Array = ((1 - found.cover.mean(1)) * found.probe.is_needed) @ found.cover
    return held


def _absence(context: Context, items: SearchCandidates) -> Array | float:
    """Up for a product that says it lacks what is unwanted, and down for one that has it."""
    if not (unwanted := items.text.probe.unwanted):
        return 0
    lacks = items.text.cover[list(unwanted)].any(0)
    has = np.isin(items.rows, context.catalogue.lexicon.products.rows(unwanted.values()))
    return _ABSENCE_PRIOR * np.where(lacks, 1, -1.0 * has)


def text_similarity(_: Context, items: SearchCandidates) -> Columns:
    """By the text encoder; and how far that falls short of the best candidate's."""
    return [items.cosines, items.cosines.max() - items.cosines]


def text_neighbours(context: Context, items: SearchCandidates) -> Columns:
    """How like the best candidates its text is, and how like those of what shoppers chose."""
    if not (texts := context.artifacts.text_vectors):
        return [np.zeros((4, len(items)))]
    clicks, own = items.search.clicks, texts.directions(items.rows)
    best = unit(softmax(_relevance(context, items)) @ own)
    top = largest(clicks.weight, _CLICKS_COMPARED)
    likeness = np.maximum(texts.directions(clicks.items[top]) @ own.T, 0)
    squared, weight = likeness * likeness, clicks.weight[top]
    sharp = squared * squared * squared
    similarity = clicks.similarity[clicks.source[top], None]
    closest = (similarity * sharp).max(0, initial=0)
    return [own @ best, weight @ squared / (weight.sum() + 0.01), weight @ sharp, closest]


def text_match(_: Context, items: SearchCandidates) -> Columns:
    """Which of the query's words the title holds, and where."""
    found = items.text
    probe, cover, size = found.probe, found.cover, len(found.length)
    count = len(probe.idf)
    word, weight = probe.word[found.option], probe.weight[found.option]
    place = found.column % WIDTH + (found.column >= WIDTH)
    in_title = place < found.length[found.text]
    from_head = place - found.head[found.text]
    is_last = word == count - 1

    def most(values: Array) -> Array:
        best = np.zeros(size)
        np.maximum.at(best, found.text, values.astype(float))
        return best

    def share(values: Array) -> Array:
        return np.bincount(found.text, values, size) / count

    coverage = found.coverage
    score = found.bm25
    missing = 1 - cover
    is_pair = probe.is_pair[found.option]
    return [
        coverage,
        coverage - coverage.max(),
        score / max(score.max(), 1e-9),
        cover.mean(0),
        (cover == 1).mean(0),
        cover.min(0),
        cover[0],
        cover[-1],
        cover[max(count - 2, 0)],
        (probe.idf[:, None] * missing).max(0),
        probe.is_number @ missing,
        ~probe.is_number @ missing,
        _telling_words(found),
        share(is_pair),
        most(is_pair & is_last),
        share(~in_title),
        share(weight * (from_head <= 0)),
        most(weight * (from_head == 0)),
        most(weight * (is_last & (from_head == 0))),
        most(is_last / (1 + np.abs(from_head))),
        most(is_last & (from_head <= 0)),
        most(weight * (place <= 1) * (word == 0)),
        most((place + 1) * in_title) / np.maximum(found.length, 1),
        found.explained,
        found.length,
        count,
        float(coverage.max()),
        float((coverage > 0.95 * coverage.max()).sum()),
    ]


def click_shares(_: Context, items: SearchCandidates) -> Columns:
    """Under the query as typed, and under its pool query: shares by half-life, count and total."""
    clicks, (places, there) = items.search.clicks, items.clicked
    columns: list[Array | float] = []
    for source in (AS_TYPED, AS_POOLED):
        own = (clicks.source == source).nonzero()[0]
        counts = clicks.counts[own].T
        totals = counts.sum(1)
        sums = np.array([np.bincount(places[own], row * there[own], len(items)) for row in counts])
        columns += [sums / (totals[:, None] + 1), sums[-1], totals[-1]]
    return columns


def similar_query_clicks(_: Context, items: SearchCandidates) -> Columns:
    """The product's clicks under similar queries, and how similar the closest of those is."""
    clicks, (places, there) = items.search.clicks, items.clicked
    similar = there & (clicks.source > AS_POOLED)
    closest = np.zeros(len(items))
    np.maximum.at(closest, places[similar], clicks.similarity[clicks.source[similar]])
    return [np.bincount(places, clicks.weight * similar, len(items)), closest]


def query_similarity(context: Context, items: SearchCandidates) -> Columns:
    """In each space: to the best candidates, the words, the pool query and own earlier choices."""
    search, vectors, score = items.search, items.vectors, _relevance(context, items)
    best = unit(np.exp(3 * (score - score.max())) @ vectors)
    (pooled,) = context.pool.queries.vectors[np.array([search.pool_row])]
    aims = np.array([best, search.words, pooled, search.own_vector], np.float32)
    spaces = (slice(DIMENSIONS), slice(DIMENSIONS, None))
    return [aims[:, space] @ vectors[:, space].T for space in spaces]


def own_choices(_: Context, items: SearchCandidates) -> Columns:
    """How often the shopper chose this product under the query, and any product."""
    chosen = items.search.own_items
    return [sums_at(items.rows, chosen, np.ones(len(chosen))), len(chosen)]
