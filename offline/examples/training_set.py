"""Which cases each network learns from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from maywant.models.core.clock import HOUR, VISIT
from maywant.models.core.limits import MAX_K
from maywant.models.core.tasks import Task
from maywant.models.settings import ModelSettings
from maywant.offline.dataset.budget import budget
from maywant.offline.dataset.corpus import Corpus
from maywant.offline.examples import cases

# At the usual effort, in a small log.
MOST_CASES: dict[Task, int] = {
    "suggest": 20_000,
    "recommend": 12_000,
    "for_you": 10_000,
    "together": 6_000,
    "cvr": 200_000,
    "ctr": 4_000,
    "intention": 50_000,
}
_GROWTH = 0.25
_NEWCOMER_SHARE = 0.2  # shoppers with no history teach popularity alone, which is soon learned
_FEWEST_RETURNING = 20
_PRIOR_TAPS = 30
_MOST_EVENTS = 2_000_000


@dataclass(frozen=True)
class TrainingSet:
    by_task: dict[Task, pl.DataFrame]
    tap_rate: float

    @classmethod
    def since(
        cls,
        start: int,
        corpus: Corpus,
        settings: ModelSettings,
        implicit: bool,  # an item action stands for a search for that kind of item
        share: float = 1,  # of MOST_CASES; cards are too scarce to leave any out
        clicks_since: int | None = None,  # for conversions, in place of `start`
    ) -> Self:
        size, effort = len(corpus.events), share * settings.effort
        most = {task: budget(count, size, effort, _GROWTH) for task, count in MOST_CASES.items()}
        most["intention"] = MOST_CASES["intention"]
        seed, events = settings.seed, some_shoppers(corpus.between(start - VISIT, corpus.end))
        clicks = events
        if clicks_since is not None and clicks_since < start:
            clicks = some_shoppers(corpus.between(clicks_since, corpus.end))
        cards = corpus.cards.filter(pl.col("time") >= start)
        tapped = cards.filter(pl.col("tap") != 0)
        searches, next_items = cases.searches(events), cases.next_items(events)
        browsed = cases.half_filled_baskets(next_items)
        first_seen = cases.first_item_actions(corpus.events)
        asked = cases.next_searches(searches, first_seen)
        chosen = browsed.filter(implicit).join(first_seen, on="shopper", maintain_order="left")
        chosen = chosen.with_columns(
            has_history=(pl.col("first_seen") < pl.col("time")) | (pl.col("given").list.len() > 0)
        )
        suggest = [
            *_with_some_newcomers(asked, most["suggest"], seed),
            *_with_some_newcomers(chosen, most["suggest"] // 2, seed),
            cases.sample(tapped, MOST_CASES["suggest"], seed).with_columns(
                items=pl.col("queries").list.eval(pl.element() * 0),
                examination=pl.lit(examination(corpus.cards).tolist()),
            ),
        ]
        wanted: dict[Task, pl.DataFrame] = {
            "recommend": with_text(searches.drop_nulls("items"), corpus),
            "for_you": cases.half_filled_baskets(next_items, whole=8),
            "together": cases.baskets(events),
            "cvr": cases.conversions(clicks, round(settings.conversion_hours * HOUR), corpus.end),
            "ctr": cases.impressions(corpus.results, searches),
            "intention": cards,
        }
        by_task = {task: cases.sample(found, most[task], seed) for task, found in wanted.items()}
        by_task["suggest"] = pl.concat(suggest, how="diagonal").sort("time", maintain_order=True)
        return cls(by_task, len(tapped) / max(len(cards), 1))


def _with_some_newcomers(found: pl.DataFrame, most: int, seed: int) -> list[pl.DataFrame]:
    returning = cases.sample(found.filter("has_history"), most, seed)
    if len(returning) < _FEWEST_RETURNING:
        return [returning]  # newcomers alone would teach a network to ignore every history
    newcomers = max(round(_NEWCOMER_SHARE * len(returning)), 500)
    return [returning, cases.sample(found.remove("has_history"), newcomers, seed)]


def some_shoppers(events: pl.DataFrame) -> pl.DataFrame:
    """All the events of enough shoppers to fill every sample."""
    return events.filter(pl.col("shopper") % (1 + len(events) // _MOST_EVENTS) == 0)


def with_text(searches: pl.DataFrame, corpus: Corpus) -> pl.DataFrame:
    return searches.with_columns(text=pl.Series(corpus.wordings).gather(searches["wording"]))


def examination(cards: pl.DataFrame) -> np.ndarray:
    """How often each position is read, relative to the first.

    Exploring cards are shuffled, so their taps differ by position alone. Until there are many,
    the estimate stays near 1 / √position.
    """
    explored = cards.filter("explored", pl.col("tap") != 0)
    taps, expected = np.zeros(MAX_K), np.zeros(MAX_K)
    usual = 1 / np.sqrt(np.arange(1, MAX_K + 1))
    for queries, tap in explored["queries", "tap"].iter_rows():
        if tap in queries:
            taps[queries.index(tap)] += 1
            expected[: len(queries)] += usual[: len(queries)] / usual[: len(queries)].sum()
    estimate = usual * (taps + _PRIOR_TAPS) / (expected + _PRIOR_TAPS)
    relative: np.ndarray = estimate / estimate[0]
    return relative
