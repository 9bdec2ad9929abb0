"""What shoppers chose under a query, and under queries like it."""

from dataclasses import dataclass, replace

import numpy as np

from maywant.models.artifacts import PastQueries
from maywant.models.context import ServingContext
from maywant.models.core.arrays import Array, largest
from maywant.models.text.matching import Hits, match, postings_of
from maywant.models.text.probe import Probe
from maywant.models.text.terms import bm25_idf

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


def past_clicks(context: ServingContext, probe: Probe, key: int, pool_row: int) -> PastClicks:
    artifacts = context.artifacts
    subjects, similarity = np.array([key, pool_row], np.uint64), np.ones(2)
    if pool_row >= len(artifacts.pool) or artifacts.counts.searches[pool_row, 0, -1] < _WELL_KNOWN:
        keys, alike = _similar_queries(artifacts.past_queries, probe, key)
        subjects, similarity = np.append(subjects, keys), np.append(similarity, alike)
    items, counts, source = artifacts.clicks.under(subjects)
    trained = (items, counts * context.trends.click_decay, source)
    live = context.trends.counts.clicks.under(subjects)
    items, counts, source = map(np.concatenate, zip(trained, live, strict=True))
    overall = counts @ np.ones(counts.shape[1], np.float32)
    totals = np.bincount(source, overall, len(subjects))
    weight = overall * (similarity / (totals + 4))[source]
    return PastClicks(items, counts, source, weight, similarity)


def _similar_queries(past: PastQueries, probe: Probe, key: int) -> tuple[Array, Array]:
    """Their keys, and how alike each is."""
    if not len(past.keys):
        return past.keys, np.zeros(0)
    # A word that only queries hold, such as "gifts", is as telling as it is rare among them.
    postings, frequency = list(postings_of(probe, past.postings)), np.zeros(len(probe.idf))
    for option, rows, _ in postings:
        frequency[probe.word[option]] = max(frequency[probe.word[option]], len(rows))
    idf = np.where(frequency, bm25_idf(frequency, len(past.keys)), probe.idf)
    hits = Hits.of(replace(probe, idf=idf), postings, len(past.keys))
    rows = np.flatnonzero(hits.coverage > _MIN_SIMILARITY**0.5)
    rows = rows[past.keys[rows] != key]
    fit = hits.coverage[rows] - 0.002 * past.texts.shape[rows, 0]
    rows = rows[largest(fit, 3 * _SIMILAR_QUERIES)]
    found = match(hits, past.texts, rows)
    similarity = found.coverage**2 * found.explained
    best = largest(similarity, _SIMILAR_QUERIES)
    best = best[similarity[best] > _MIN_SIMILARITY]
    return past.keys[rows[best]], similarity[best]
