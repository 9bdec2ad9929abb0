"""The questions that a log poses, with what the shopper did next as the answer.

Every frame has `shopper` and `time`, and names queries and items by key.
"""

import numpy as np
import polars as pl

from maywant.models.core.actions import CLICK, ITEM_ACTIONS, PURCHASE, SEARCH
from maywant.models.core.clock import BUCKET, MINUTE, VISIT
from maywant.models.core.keys import mixed
from maywant.models.signals.activity import ACTION_WEIGHTS
from maywant.offline.dataset.orders import orders

_MOST_BUCKETS = 250
_LARGEST_ORDER = 50


def _starts_a_visit(*same: str) -> pl.Expr:
    return (pl.col("time").diff().over("shopper", *same) > VISIT).fill_null(True)


def _on_items(events: pl.DataFrame) -> pl.DataFrame:
    return events.filter(pl.col("item") > 0, pl.col("action") < ITEM_ACTIONS)


def searches(events: pl.DataFrame) -> pl.DataFrame:
    """Each search with the `items` chosen under it in the next 30 minutes, and their `gains`.

    A click under a query with no search before it counts as that search.
    """
    asked = events.filter(pl.col("query") != 0)
    started = asked.filter((pl.col("action") == SEARCH) | _starts_a_visit("query"))
    started = started.group_by("shopper", "time", "query").agg(
        pl.col("wording").min(), pl.col("tapped").any()
    )
    gain = pl.lit(pl.Series(ACTION_WEIGHTS)).gather(pl.col("action"))
    chosen = _on_items(asked).select("shopper", "query", "item_key", gain=gain, chosen="time")
    # Only a visit's own searches can be joined to its clicks, however busy a robot is.
    nearby = pl.concat(
        started.select("shopper", "time", "query", slot=pl.col("time") // VISIT + step)
        for step in (0, 1)
    ).filter(pl.int_range(pl.len()).over("shopper", "query", "slot") < 20)
    answers = (
        nearby.join(
            chosen.with_columns(slot=pl.col("chosen") // VISIT), on=["shopper", "query", "slot"]
        )
        .filter(pl.col("chosen").is_between(pl.col("time"), pl.col("time") + VISIT))
        .group_by("shopper", "time", "query", "item_key")
        .agg(pl.col("gain").max())
        .sort("item_key")
        .group_by("shopper", "time", "query")
        .agg(items="item_key", gains="gain")
    )
    return started.join(answers, on=["shopper", "time", "query"], how="left").sort(
        "time", "shopper", "query"
    )


def next_searches(
    found: pl.DataFrame, first_seen: pl.DataFrame, same: str = "query"
) -> pl.DataFrame:
    """The `queries` new to a visit at each instant, with one of the `items` that each led to."""
    return (
        found.filter(_starts_a_visit(same), ~pl.col("tapped"))
        .group_by("shopper", "time", maintain_order=True)
        .agg(queries="query", items=pl.col("items").list.first().fill_null(0))
        .join(first_seen, on="shopper", how="left", maintain_order="left")
        .with_columns(has_history=(pl.col("first_seen") < pl.col("time")).fill_null(False))
    )


def first_item_actions(events: pl.DataFrame) -> pl.DataFrame:
    return _on_items(events).group_by("shopper").agg(first_seen=pl.col("time").min())


def next_items(events: pl.DataFrame) -> pl.DataFrame:
    """The `items` new to a visit at each instant, and their `gains`."""
    gain = pl.lit(pl.Series(ACTION_WEIGHTS)).gather(pl.col("action"))
    return (
        _on_items(events)
        .filter(_starts_a_visit("item"))
        .with_columns(gain=gain)
        .group_by("shopper", "time", maintain_order=True)
        .agg(items="item_key", gains="gain")
    )


def half_filled_baskets(browsed: pl.DataFrame, whole: int = 1) -> pl.DataFrame:
    """An order's lines share one instant, which hides what goes with what.

    So one, two or three of the items become `given`, as if chosen a minute before. For every three
    such cases, `whole` are left as they are.
    """
    lots = whole + 3
    lot = (pl.col("time") // MINUTE + (pl.col("shopper") % lots).cast(pl.Int64)) % lots
    given = pl.min_horizontal(
        (lot - whole + 1).clip(0), pl.col("items").list.len().cast(pl.Int64) - 1
    )
    stirred = pl.int_ranges(pl.col("items").list.len()).list.eval(pl.element().shuffle(0))
    return browsed.with_columns(pl.col("items", "gains").list.gather(stirred)).with_columns(
        pl.col("items", "gains").list.slice(given), given=pl.col("items").list.head(given)
    )


def baskets(events: pl.DataFrame) -> pl.DataFrame:
    """Orders, with a line or a few as the `basket` and the others as `items`.

    Half are `anonymous`, since a product page is often asked for without a shopper.
    """
    lines = orders(events).filter(pl.col("lines").is_between(2, _LARGEST_ORDER))
    lots = mixed(mixed(lines["time"].to_numpy()) + lines["item_key"].to_numpy())
    stirred = lines.with_columns(lot=lots).sort("time", "shopper", "lot")
    found = stirred.group_by("shopper", "time", maintain_order=True).agg(
        items="item_key", lot=(pl.col("lot").first() % 8).cast(pl.Int64)
    )
    size = pl.min_horizontal((pl.col("lot") // 2).clip(1), pl.col("items").list.len() - 1)
    return found.select(
        "shopper",
        "time",
        basket=pl.col("items").list.head(size),
        items=pl.col("items").list.slice(size),
        anonymous=pl.col("lot") % 2 == 0,
    )


def conversions(events: pl.DataFrame, window: int, end: int) -> pl.DataFrame:
    """The `items` clicked at each instant, and as `gains` whether each was bought in the window."""
    on_items = _on_items(events)
    bought = on_items.filter(pl.col("action") == PURCHASE).select("shopper", "item", bought="time")
    return (
        on_items.filter(pl.col("action") == CLICK, pl.col("time") + window < end)
        .unique(["shopper", "item", "time"], maintain_order=True)
        .join_asof(
            bought,
            left_on="time",
            right_on="bought",
            by=["shopper", "item"],
            strategy="forward",
            check_sortedness=False,
        )
        .with_columns(gain=(pl.col("bought") - pl.col("time") < window).fill_null(False))
        .group_by("shopper", "time", maintain_order=True)
        .agg(items="item_key", gains=pl.col("gain").cast(pl.Float32))
    )


def impressions(results: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Searches with the results that they showed (`shown`), and the `items` chosen among them."""
    return results.join(found, on=["shopper", "time", "query"], maintain_order="left")


def sample(cases: pl.DataFrame, most: int, seed: int, *, spread: bool = False) -> pl.DataFrame:
    """At most `most` cases, oldest first. Unless `spread`, from few buckets, to replay quickly."""
    if len(cases) <= most:
        return cases
    times = cases["time"].to_numpy()
    buckets = mixed(times // BUCKET + seed)
    share = min(max(most / len(cases), _MOST_BUCKETS / len(np.unique(buckets))), 1)
    eligible = np.argsort(buckets, kind="stable")[: None if spread else round(share * len(cases))]
    lots = mixed(cases["shopper"].to_numpy()[eligible] + mixed(times[eligible] + seed))
    return cases[np.sort(eligible[np.argsort(lots, kind="stable")[:most]])]
