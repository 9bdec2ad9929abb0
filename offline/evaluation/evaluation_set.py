"""The questions that an evaluation asks. No model has a say in them, nor in what is right."""

from collections.abc import Mapping

import polars as pl

from maywant.models.core.actions import CLICK
from maywant.models.core.clock import HOUR, VISIT
from maywant.models.core.tasks import Measured
from maywant.models.settings import ModelSettings
from maywant.offline.dataset.corpus import Corpus
from maywant.offline.examples import cases
from maywant.offline.examples.training_set import some_shoppers, with_text

EvaluationSet = dict[Measured, pl.DataFrame]
_EVERYONE = pl.lit(True)


def evaluation_set(
    corpus: Corpus,
    starts: Mapping[Measured, int],
    settings: ModelSettings,
    most: int,
    among: pl.Expr = _EVERYONE,
) -> EvaluationSet:
    """Up to `most` cases of each task from its start; of clicks and cards, five times as many."""
    if not starts:
        return {}
    events = some_shoppers(corpus.between(min(starts.values()) - VISIT, corpus.end).filter(among))
    intents, first_seen = _intents(corpus.events), cases.first_item_actions(corpus.events)
    searches = cases.searches(events).join(intents, on="query", maintain_order="left")
    browsed = cases.next_items(events).join(first_seen, on="shopper", maintain_order="left")
    # After a tap, the active release chose what could be clicked, so it would always win.
    typed = searches.remove("tapped")
    had_time = pl.col("time") + VISIT < corpus.end
    found: EvaluationSet = {
        "suggest": cases.next_searches(searches, first_seen, same="intent").filter("has_history"),
        "recommend": with_text(typed.drop_nulls("items"), corpus),
        "for_you": browsed.filter(pl.col("first_seen") < pl.col("time")),
        "together": cases.baskets(events),
        "cvr": cases.conversions(events, round(settings.conversion_hours * HOUR), corpus.end),
        "ctr": cases.impressions(corpus.results, typed).filter(had_time),
        "intention": corpus.cards.filter(among, had_time),
    }
    # Only where nobody searches, since searches are the better answer.
    found["card"] = found["for_you"].filter(found["suggest"].is_empty())
    questions = {
        task: cases.sample(
            found[task].filter(pl.col("time") >= start),
            most * (5 if task in ("cvr", "intention") else 1),
            settings.seed,
            spread=True,
        )
        for task, start in starts.items()
    }
    if "suggest" in questions:
        questions["suggest"] = _with_right_wordings(questions["suggest"], intents)
    return questions


def _with_right_wordings(asked: pl.DataFrame, intents: pl.DataFrame) -> pl.DataFrame:
    right = (
        asked.select("shopper", "time", query="queries")
        .explode("query")
        .join(intents, on="query")
        .join(intents, on="intent")
        .group_by("shopper", "time")
        .agg(right="query_right")
    )
    return asked.join(right, on=["shopper", "time"], maintain_order="left")


def _intents(events: pl.DataFrame) -> pl.DataFrame:
    """A query that sends over half of its clicks to one product means it; any other, itself."""
    asked = events.filter(pl.col("query") != 0)
    focused = (
        asked.filter(pl.col("action") == CLICK, pl.col("item") > 0)
        .group_by("query", "item")
        .len()
        .filter(2 * pl.col("len") > pl.col("len").sum().over("query"))
    )
    return (
        asked.select(pl.col("query").unique())
        .join(focused, on="query", how="left")
        .select("query", intent=pl.coalesce(pl.col("item").cast(pl.UInt64), "query"))
    )
