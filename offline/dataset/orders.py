"""Purchases as orders. A log has no order numbers, so an order is what one visit bought."""

import polars as pl

from maywant.models.core.actions import PURCHASE
from maywant.models.core.clock import VISIT


def orders(events: pl.DataFrame) -> pl.DataFrame:
    """Each product once, with its `order`, that order's first `time` and its number of `lines`."""
    bought = events.filter(pl.col("action") == PURCHASE, pl.col("item") > 0)
    is_first = (pl.col("time").diff() > VISIT) | (pl.col("shopper") != pl.col("shopper").shift())
    return (
        bought.sort("shopper", maintain_order=True)
        .with_columns(order=is_first.fill_null(True).cum_sum())
        .unique(["order", "item"], keep="first", maintain_order=True)
        .with_columns(pl.col("time").min().over("order"), lines=pl.len().over("order"))
    )
