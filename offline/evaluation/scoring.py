"""Puts an evaluation set to the flows and to simple baselines, and scores each answer."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from maywant.models.context import Context
from maywant.models.core.arrays import Array, largest
from maywant.models.core.keys import keys
from maywant.models.features.sets import RATE
from maywant.models.flows.cvr import cvr
from maywant.models.flows.recommend import recommend
from maywant.models.flows.suggest import suggest
from maywant.models.queries.metapath import U2I2Q
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.retrieval.queries import META_SCORE, MOST_CANDIDATES, query_candidates
from maywant.models.signals.shopper import Shopper
from maywant.models.text.matching import match
from maywant.models.text.normalization import query_key
from maywant.offline.evaluation.evaluation_set import EvaluationSet
from maywant.offline.examples.replay import TimeFold, replay
from maywant.offline.execution.workers import Workers

MODEL = "maywant"
CARD, PAGE = 4, 10
METHODS = {
    "suggest": (MODEL, "popular queries", "U2I2Q alone"),
    "recommend": (MODEL, "BM25", "past clicks"),
    "cvr": (MODEL, "item rate"),
}
_DISCOUNTS = 1 / np.log2(np.arange(2, PAGE + 2))

Row = dict[str, Any]


def scored(fold: TimeFold, exam: EvaluationSet, workers: Workers) -> dict[str, pl.DataFrame]:
    """For each task, a row for each answer, with a column for each method."""
    futures = {
        task: workers.submit(score_cases, task, fold, cases)
        for task, cases in exam.items()
        if len(cases)
    }
    return {task: rows for task, future in futures.items() if len(rows := future.result())}


def score_cases(task: str, fold: TimeFold, cases: pl.DataFrame, **options: Any) -> pl.DataFrame:
    rows = [
        {
            "shopper": str(context.shopper.key),
            "time": context.shopper.now,
            "returning": _is_returning(context.shopper, fold),
        }
        | row
        for context, case in replay(fold, cases)
        for row in _SCORERS[task](context, case, **options)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _is_returning(shopper: Shopper, fold: TimeFold) -> bool:
    return bool(len(shopper.age) and shopper.now - shopper.age[-1] < fold.start)


def _is_new(context: Context, products: Array) -> Array:
    """Nobody had touched it when the tables were built."""
    return np.asarray(~context.artifacts.counts.items[products].any((1, 2)))


def _suggest(context: Context, case: Row, most_candidates: int = MOST_CANDIDATES) -> Iterator[Row]:
    artifacts, texts = context.artifacts, context.pool.queries.texts
    card = suggest(context, artifacts.index.read, CARD, most_candidates=most_candidates)
    queries = [suggestion.query for suggestion in card.suggestions]
    hits = [s for s in card.suggestions if query_key(s.query) in case["right"]]
    found = query_candidates(context, artifacts.index.read)
    searched = artifacts.counts.searches[:, 0, -1]
    popular = searched[found.rows * (found.rows < len(searched))]
    by_items = found.walk.scores[META_SCORE, U2I2Q, found.places] + 1e-9 * popular

    def is_hit(scores: Array) -> float:
        best = found.rows[largest(scores, CARD)]
        return float(any(query_key(texts[row]) in case["right"] for row in best))

    catalogue, seen = context.catalogue, dict.fromkeys(context.shopper.item[:8].tolist())
    history = [catalogue.about.titles[item] or catalogue.item_id(item) for item in seen if item]
    yield {
        **dict(
            zip(
                METHODS["suggest"],
                (float(bool(hits)), is_hit(popular), is_hit(by_items)),
                strict=True,
            )
        ),
        "path": hits[0].because.path if hits else None,
        "answer": queries,
        "history": history[:3],
    }


def _recommend(context: Context, case: Row) -> Iterator[Row]:
    artifacts, products = context.artifacts, context.catalogue.vocabulary
    chosen = products[np.array(case["items"], np.uint64)]
    # Items that the release does not know share row 0, and each is a miss of its own.
    right = np.append(np.unique(chosen[chosen > 0]), chosen[chosen == 0])
    answer = [item.item_id for item in recommend(context, case["text"], PAGE)]
    probe = context.catalogue.lexicon.probe(case["text"])
    by_text = artifacts.search_titles(probe, 100, context.rules.allowed)
    if len(by_text):
        by_text = by_text[np.argsort(-match(probe, context.catalogue.lexicon.texts, by_text).bm25)]
    clicked, counts, _ = artifacts.clicks.under(np.array([case["query"]], np.uint64))
    rankings = (products[keys(answer)], by_text, clicked[np.argsort(-counts[:, -1])])

    def ndcg(ranking: Array) -> float:
        hits = np.isin(ranking[:PAGE], right)
        return float(_DISCOUNTS[: len(hits)] @ hits / _DISCOUNTS[: len(right)].sum())

    yield {
        **dict(zip(METHODS["recommend"], map(ndcg, rankings), strict=True)),
        "new_item": bool(_is_new(context, right).all()),
        "answer": answer,
    }


def _cvr(context: Context, case: Row) -> Iterator[Row]:
    if "cvr" not in context.networks:
        return
    rows = context.catalogue.vocabulary[np.array(case["items"], np.uint64)]
    scores = cvr(context, [context.catalogue.item_id(row) for row in rows])
    products, places = np.unique(rows, return_inverse=True)
    candidates = ItemCandidates(products, context.artifacts.embeddings)
    rates = expit(RATE.simple_score(context, candidates)[places]).tolist()
    for score, rate, label, new in zip(
        scores, rates, case["gains"], _is_new(context, rows).tolist(), strict=True
    ):
        yield {MODEL: score.cvr, "item rate": rate, "label": label, "new_item": new}


_SCORERS: dict[str, Callable[..., Iterator[Row]]] = {
    "suggest": _suggest,
    "recommend": _recommend,
    "cvr": _cvr,
}
