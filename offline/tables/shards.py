"""The data stages: each a Polars function over a shard of shoppers, with counts that add up."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from maywant.models.core.actions import ITEM_ACTIONS, PURCHASE, SEARCH
from maywant.models.core.clock import DAY, VISIT
from maywant.models.core.keys import Vocabulary
from maywant.models.queries.admission import ESTABLISHED_AFTER
from maywant.models.queries.pool import QueryMapping
from maywant.offline.dataset.corpus import Corpus
from maywant.offline.execution.workers import Workers

_SHARD_EVENTS = 1_000_000
_SEARCHES_AHEAD, _BASKET_LINES = 4, 20


@dataclass(frozen=True)
class Shard:
    events_file: Path
    results_file: Path
    before: int

    def events(self) -> pl.DataFrame:
        """Oldest first. `caused` marks what followed from our own cards."""
        events = pl.read_ipc(self.events_file).filter(pl.col("time") < self.before)
        tap = pl.col("tapped") & (pl.col("query") != 0)
        if not events.select(tap.any()).item():
            return events.with_columns(caused=False)
        return events.with_columns(
            caused=tap.cum_max().over("shopper", "query", pl.col("time") // DAY)
        )

    def searches(self) -> pl.DataFrame:
        return _own_searches(self.events())


def _own_searches(events: pl.DataFrame) -> pl.DataFrame:
    return events.filter(pl.col("query") != 0, ~pl.col("caused"))


@dataclass(frozen=True)
class Shards:
    files: list[tuple[Path, Path]]
    workers: Workers

    @classmethod
    def write(cls, corpus: Corpus, folder: Path, workers: Workers) -> Self:
        count = 2 + len(corpus.events) // _SHARD_EVENTS
        files = [
            (folder / f"events-{n}.arrow", folder / f"results-{n}.arrow") for n in range(count)
        ]
        for number, paths in enumerate(files):
            for frame, path in zip((corpus.events, corpus.results), paths, strict=True):
                frame.filter(pl.col("shopper") % count == number).write_ipc(path)
        return cls(files, workers)

    def total(self, stage: Callable[..., pl.DataFrame], before: int, *more: Any) -> pl.DataFrame:
        """The sum of the stage's `count` column over all shards, sorted by its other columns."""
        parts = self.workers.map(stage, [(Shard(*paths, before), *more) for paths in self.files])
        groups = [name for name in parts[0].columns if name != "count"]
        return pl.concat(parts).group_by(groups).agg(pl.col("count").sum()).sort(groups)


def _shoppers_by(frame: pl.DataFrame, *columns: str) -> pl.DataFrame:
    return frame.select("shopper", *columns).unique().group_by(columns).agg(count=pl.len())


def searchers(shard: Shard) -> pl.DataFrame:
    """Shoppers for each wording and `day`, which is -1 for those whom the shop had long known.

    Each counts once for a query, under their first wording.
    """
    known_for = pl.col("time") - pl.col("time").min().over("shopper")
    day = pl.when(known_for >= ESTABLISHED_AFTER).then(-1).otherwise(pl.col("time") // DAY)
    searches = _own_searches(shard.events().with_columns(day=day))
    first = searches.unique(["shopper", "query"], keep="first")
    return first.group_by("query", "wording", "day").agg(count=pl.len())


def choosers(shard: Shard) -> pl.DataFrame:
    return _shoppers_by(shard.searches().filter(pl.col("item") > 0), "query", "item")


def viewers(shard: Shard, products: Vocabulary) -> pl.DataFrame:
    """Shoppers who were shown each item for each query of their own."""
    own = shard.searches().select("shopper", "time", "query")
    shown = pl.read_ipc(shard.results_file).join(own, on=own.columns, how="semi").explode("shown")
    rows = pl.LazyFrame({"shown": products.keys, "item": products.rows}).filter(pl.col("item") > 0)
    return _shoppers_by(shown.lazy().join(rows, on="shown").collect(), "query", "item")


def followers(shard: Shard, mapping: QueryMapping, first_query: int) -> pl.DataFrame:
    """Shoppers who searched each pool query soon after each node. Row 0 counts any search."""
    events = shard.events().filter(pl.col("action") <= SEARCH)
    rows = mapping.rows_of_events(events["query"].to_numpy(), events["item"].to_numpy())
    events = events.with_columns(pool_row=rows).sort("shopper", maintain_order=True)
    gap = pl.col("time").diff().over("shopper", "pool_row")
    searches = (
        events.filter(pl.col("pool_row") > 0)
        .filter((gap > VISIT).fill_null(True), ~pl.col("caused"))
        .select("shopper", "time", "pool_row")
        .with_row_index("next")
    )
    on_items = events.filter(pl.col("item") > 0, pl.col("action") < ITEM_ACTIONS)
    sources = pl.concat(
        [
            on_items.select("shopper", "time", node=pl.col("item").cast(pl.Int32)),
            searches.select(
                "shopper", "time", node=(pl.col("pool_row") + first_query).cast(pl.Int32)
            ),
        ]
    )
    sources = (
        sources.sort("time")
        .join_asof(
            searches.select("shopper", "time", "next"),
            on="time",
            by="shopper",
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .select("shopper", "node", "next")
        .drop_nulls()
        .unique()
    )
    ahead = pl.concat(
        sources.with_columns(pl.col("next") + step) for step in range(_SEARCHES_AHEAD)
    ).join(searches.drop("time"), on=["shopper", "next"])
    if mapping.from_catalogue:
        # Without searches, what is ordered together is the best sign of what comes next.
        lines = on_items.filter(pl.int_range(pl.len()).over("shopper", "time") < _BASKET_LINES)
        together = lines.select(
            "shopper", "time", "pool_row", node=pl.col("item").cast(pl.Int32)
        ).join(lines.select("shopper", "time", "pool_row").unique(), on=["shopper", "time"])
        together = together.filter(
            pl.col("pool_row_right") > 0, pl.col("pool_row") != pl.col("pool_row_right")
        )
        ahead = pl.concat(
            [ahead, together.select("shopper", "node", pool_row="pool_row_right")], how="diagonal"
        )
    anything = (
        ahead.select("shopper", "node")
        .unique()
        .with_columns(pool_row=pl.lit(0, ahead["pool_row"].dtype))
    )
    return _shoppers_by(pl.concat([ahead, anything], how="diagonal"), "node", "pool_row")


def buyers(shard: Shard) -> pl.DataFrame:
    """Shoppers who bought each item, by whether they did so `again` over a day later."""
    bought = shard.events().filter(pl.col("action") == PURCHASE, pl.col("item") > 0)
    span = pl.col("time").max() - pl.col("time").min()
    return _shoppers_by(bought.group_by("shopper", "item").agg(again=span > DAY), "item", "again")
