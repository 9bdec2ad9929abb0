"""The questions that an evaluation asks. No model has a say in them, nor in what is right."""

import polars as pl

from maywant.models.core.actions import CLICK
from maywant.models.core.clock import HOUR, VISIT
from maywant.models.core.tasks import Task
from maywant.models.settings import ModelSettings
from maywant.offline.dataset.corpus import Corpus
from maywant.offline.examples import cases
from maywant.offline.examples.training_set import some_shoppers, with_text

EvaluationSet = dict[Task, pl.DataFrame]


def evaluation_set(corpus: Corpus, start: int, settings: ModelSettings, most: int) -> EvaluationSet:
    """Up to `most` searches of each kind from `start` on, and five times as many clicks."""
    events = some_shoppers(corpus.between(start - VISIT, corpus.end))
    intents = _intents(corpus.events)
    searches = cases.searches(events).join(intents, on="query", maintain_order="left")
    asked = cases.next_searches(searches, cases.first_item_actions(corpus.events), same="intent")
    window = round(settings.conversion_hours * HOUR)
    found: EvaluationSet = {
        "suggest": asked.filter("has_history"),
        # After a tap, the active release chose what could be clicked, so it would always win.
        "recommend": with_text(searches.drop_nulls("items").remove("tapped"), corpus),
        "cvr": cases.conversions(events, window, corpus.end),
    }
    limits = {"suggest": most, "recommend": most, "cvr": 5 * most}
    questions = {
        task: cases.sample(
            frame.filter(pl.col("time") >= start), limits[task], settings.seed, spread=True
        )
        for task, frame in found.items()
    }
    right = (
        questions["suggest"]
        .select("shopper", "time", query="queries")
        .explode("query")
        .join(intents, on="query")
        .join(intents, on="intent")
        .group_by("shopper", "time")
        .agg(right="query_right")
    )
    questions["suggest"] = questions["suggest"].join(
        right, on=["shopper", "time"], maintain_order="left"
    )
    return questions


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
