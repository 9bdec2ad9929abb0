"""Who took part in an experiment, in which arm, and what each did from then on."""

import polars as pl

from maywant.models.controls.experiments import PARTICIPANTS, StoredExperiment
from maywant.models.experiments.rows import Rows


def participants(rows: Rows, test: StoredExperiment) -> pl.DataFrame:
    """A row for each account, in the arm of its first card, with its totals since then."""
    rows = rows if test.stopped is None else rows.until(test.stopped)
    cards = rows.cards().filter(
        pl.col("experiment") == test.experiment.name, pl.col("position") >= test.started
    )
    found = (
        rows.answered(cards)
        .group_by("account")
        .agg(
            pl.col("shown", "tapped").sum(),
            arm=pl.col("arm").sort_by("time", "row").first(),
            switched=pl.col("arm").n_unique() > 1,
            first=pl.min("time"),
            last=pl.max("time"),
        )
        .collect()
    )
    found = found.join(_totals(rows, found), on="account", how="left").fill_null(0)
    return (
        found.select(PARTICIPANTS.names())
        .cast(PARTICIPANTS)
        .sort(pl.col("account").reinterpret(signed=True))
    )


def _totals(rows: Rows, found: pl.DataFrame) -> pl.DataFrame:
    start = found.select(pl.min("first").fill_null(0)).item()
    is_purchase, value = pl.col("action") == "purchase", pl.col("value")
    return (
        rows.events(start)
        .join(found.lazy().select("account", "first"), on="account")
        .filter(pl.col("time") >= pl.col("first"))
        .group_by("account")
        .agg(
            impressions=pl.when(action="search").then("impressions").sum(),
            clicks=(pl.col("action") == "click").sum(),
            revenue=pl.when(is_purchase).then(value).when(action="return").then(-value.abs()).sum(),
            unpriced=(is_purchase & value.is_null()).sum(),
        )
        .collect()
    )
