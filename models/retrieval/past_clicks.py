"""What shoppers chose under a query, and under queries like it."""

from dataclasses import dataclass

import numpy as np

from maywant.models.artifacts import PastQueries
from maywant.models.context import ServingContext
from maywant.models.core.arrays import Array, largest
from maywant.models.text.matching import match

AS_TYPED, AS_POOLED = 0, 1  # the first two sources; similar queries follow
_SIMILAR_QUERIES = 12
_MIN_SIMILARITY = 0.1
_WELL_KNOWN = 100  # searches, after which a query's own clicks say enough


@dataclass(frozen=True)
class PastClicks:
    items: Array  # (clicks,)
    counts: Array  # (clicks, half-lives)
    source: Array  # (clicks,)
    weight: Array  # (clicks,) the share of its source's clicks, times the similarity
    similarity: Array  # (sources,)


def past_clicks(context: ServingContext, query: str, key: int, pool_row: int) -> PastClicks:
    artifacts = context.artifacts
    subjects, similarity = np.array([key, pool_row], np.uint64), np.ones(2)
    if pool_row >= len(artifacts.pool) or artifacts.counts.searches[pool_row, 0, -1] < _WELL_KNOWN:
        keys, alike = _similar_queries(artifacts.past_queries, query, key)
        subjects, similarity = np.append(subjects, keys), np.append(similarity, alike)
    items, counts, source = artifacts.clicks.under(subjects)
    trained = (items, counts * context.trends.click_decay, source)
    live = context.trends.counts.clicks.under(subjects)
    items, counts, source = map(np.concatenate, zip(trained, live, strict=True))
    overall = counts @ np.ones(counts.shape[1], np.float32)
    totals = np.bincount(source, overall, len(subjects))
    weight = overall * (similarity / (totals + 4))[source]
    return PastClicks(items, counts, source, weight, similarity)


def _similar_queries(past: PastQueries, query: str, key: int) -> tuple[Array, Array]:
    """Their keys, and how alike each is."""
    probe = past.lexicon.probe(query)
    rows = past.lexicon.search(probe, 3 * _SIMILAR_QUERIES)
    rows = rows[past.keys[rows] != key]
    if not len(rows):
        return past.keys[:0], np.zeros(0)
    found = match(probe, past.lexicon.texts, rows)
    similarity = found.coverage**2 * found.explained
    best = largest(similarity, _SIMILAR_QUERIES)
    best = best[similarity[best] > _MIN_SIMILARITY]
    return past.keys[rows[best]], similarity[best]
