"""Puts an evaluation set to the flows and to simple baselines, and scores each answer."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from maywant.models.catalogue.search import product_hits
from maywant.models.context import Context
from maywant.models.core.arrays import Array, largest, or_unknown
from maywant.models.core.keys import keys
from maywant.models.core.tasks import Measured
from maywant.models.features.items import impressions
from maywant.models.features.sets import RATE
from maywant.models.flows.cvr import cvr
from maywant.models.flows.recommend import recommend
from maywant.models.flows.related import allowed_beside, related
from maywant.models.flows.suggest import suggest
from maywant.models.flows.when_to_ask import has_just_searched, the_moment
from maywant.models.queries.metapath import U2I2Q
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.retrieval.items import open_now
from maywant.models.retrieval.queries import META_SCORE, MOST_CANDIDATES, query_candidates
from maywant.models.signals.shopper import Shopper
from maywant.models.text.matching import match
from maywant.models.text.normalization import query_key
from maywant.models.text.query_reading import forgiving
from maywant.offline.evaluation.cards import named_share
from maywant.offline.evaluation.evaluation_set import EvaluationSet
from maywant.offline.examples.replay import TimeFold, replay
from maywant.offline.execution.workers import Workers

MODEL = "maywant"
CARD, PAGE = 4, 10
METHODS = {
    "suggest": (MODEL, "popular queries", "U2I2Q alone"),
    "card": (MODEL, "popular queries", "own queries again"),
    "recommend": (MODEL, "BM25", "past clicks"),
    "for_you": (MODEL, "popular items", "own items again"),
    "together": (MODEL, "popular items", "shared orders"),
    "cvr": (MODEL, "item rate"),
    "ctr": (MODEL, "item rate"),
    "intention": (MODEL, "unless just searched"),
}
_DISCOUNTS = 1 / np.log2(np.arange(2, PAGE + 2))

Row = dict[str, Any]


def scored(
    folds: Mapping[Measured, list[TimeFold]], questions: EvaluationSet, workers: Workers
) -> dict[Measured, pl.DataFrame]:
    """For each task, a row for each answer, with a column for each method."""
    futures = {
        task: [
            workers.submit(score_cases, task, fold, own)
            for fold in folds.get(task, [])
            if len(own := fold.cases(cases))
        ]
        for task, cases in questions.items()
    }
    parts = {
        task: [rows for it in jobs if len(rows := it.result())] for task, jobs in futures.items()
    }
    return {task: pl.concat(rows, how="vertical_relaxed") for task, rows in parts.items() if rows}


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


def _suggest(context: Context, case: Row, most_candidates: int | None = None) -> Iterator[Row]:
    artifacts, texts = context.artifacts, context.pool.queries.texts
    card = suggest(context, artifacts.index.read, CARD, most_candidates=most_candidates)
    queries = [suggestion.query for suggestion in card.suggestions]
    hits = [s for s in card.suggestions if query_key(s.query) in case["right"]]
    found = query_candidates(context, artifacts.index.read, MOST_CANDIDATES)
    searched = artifacts.counts.searches[:, 0, -1]
    popular = searched[or_unknown(found.rows, len(searched))]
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


def _card(context: Context, case: Row) -> Iterator[Row]:
    texts, popularity = context.pool.queries.texts, context.trends.popularity
    if len(texts) == 1:
        return
    answer = [it.query for it in suggest(context, context.artifacts.index.read, CARD).suggestions]
    own = np.bincount(context.history_rows, minlength=len(texts))
    simple = (
        [texts[row + 1] for row in largest(it[1:], CARD)] for it in (popularity, own + popularity)
    )
    right = _right_products(context, case)
    shares = (named_share(context.catalogue, it, right) for it in (answer, *simple))
    yield dict(zip(METHODS["card"], shares, strict=True)) | {"answer": answer}


def _right_products(context: Context, case: Row) -> Array:
    """Items that the release does not know share row 0, and each is a miss of its own."""
    chosen = context.catalogue.vocabulary[np.array(case["items"], np.uint64)]
    return np.append(np.unique(chosen[chosen > 0]), chosen[chosen == 0])


def _ndcgs(task: Measured, right: Array, *rankings: Array) -> Row:
    hits = (np.isin(ranking[:PAGE], right) for ranking in rankings)
    gains = (float(_DISCOUNTS[: len(it)] @ it / _DISCOUNTS[: len(right)].sum()) for it in hits)
    return dict(zip(METHODS[task], gains, strict=True))


def _recommend(context: Context, case: Row) -> Iterator[Row]:
    catalogue, right = context.catalogue, _right_products(context, case)
    answer = [item.item_id for item in recommend(context, case["text"], PAGE).items]
    probe = forgiving(case["text"], catalogue.lexicon)
    hits = product_hits(catalogue, probe, catalogue.variants.in_stock)
    by_text = np.flatnonzero(hits.coverage * context.rules.allowed)
    by_text = by_text[largest(hits.coverage[by_text], 300)]
    by_text = by_text[np.argsort(-match(hits, catalogue.lexicon.texts, by_text).bm25)]
    clicked, counts, _ = context.artifacts.clicks.under(np.array([case["query"]], np.uint64))
    rankings = (catalogue.vocabulary[keys(answer)], by_text, clicked[np.argsort(-counts[:, -1])])
    is_new = bool(_is_new(context, right).all())
    yield _ndcgs("recommend", right, *rankings) | {"new_item": is_new, "answer": answer}


def _for_you(context: Context, case: Row) -> Iterator[Row]:
    answer = [item.item_id for item in recommend(context, None, PAGE).items]
    allowed = context.rules.personal.allowed.without(open_now(context)).products
    own, counts = np.unique(context.item_history.items, return_counts=True)
    again = own[np.argsort(-counts * allowed[own], kind="stable")]
    rankings = (
        context.catalogue.vocabulary[keys(answer)],
        context.trends.popular_items(allowed, PAGE),
        again,
    )
    yield _ndcgs("for_you", _right_products(context, case), *rankings) | {"answer": answer}


def _together(context: Context, case: Row) -> Iterator[Row]:
    catalogue, links = context.catalogue, context.artifacts.item_links
    given = catalogue.vocabulary[np.array(case["basket"], np.uint64)]
    ids = [catalogue.item_id(row) for row in given[given > 0].tolist()]
    answer = [item.item_id for item in related(context, ids, "together", PAGE)]
    allowed, shared = allowed_beside(context, given).products, given[:0]
    if links:
        votes = links.same_order.of(given)
        shared = np.sort(votes.best(PAGE, allowed))
        shared = shared[np.argsort(-votes.at(shared), kind="stable")]
    rankings = (
        catalogue.vocabulary[keys(answer)],
        context.trends.popular_items(allowed, PAGE),
        shared,
    )
    yield _ndcgs("together", _right_products(context, case), *rankings) | {"answer": answer}


def _ctr(context: Context, case: Row) -> Iterator[Row]:
    if network := context.networks.get("ctr"):
        shown = context.catalogue.vocabulary[np.array(case["shown"], np.uint64)]
        products, places = np.unique(shown, return_inverse=True)
        candidates = ItemCandidates(products, context.artifacts.embeddings)
        _, rates = impressions(context, candidates)
        scores = zip(network(context, candidates)[places], np.asarray(rates)[places], strict=True)
        for item, (score, rate) in zip(case["shown"], scores, strict=True):
            label = float(item in (case["items"] or ()))
            yield {MODEL: float(score), "item rate": float(rate), "label": label}


def _intention(context: Context, case: Row) -> Iterator[Row]:
    if network := context.networks.get("intention"):
        score, by_rule = (
            network(context, the_moment()).item(),
            not has_just_searched(context.shopper),
        )
        yield {
            MODEL: score,
            "unless just searched": float(by_rule),
            "label": float(case["tap"] != 0),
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
    "card": _card,
    "recommend": _recommend,
    "for_you": _for_you,
    "together": _together,
    "cvr": _cvr,
    "ctr": _ctr,
    "intention": _intention,
}
