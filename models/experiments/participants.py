"""Who took part in an experiment, in which arm, and what each did from then on."""

import numpy as np
import polars as pl

from maywant.models.api.experiments import Arm, Experiment
from maywant.models.core import clock
from maywant.models.core.keys import keys
from maywant.models.experiments.assignment import arm_of
from maywant.models.experiments.rows import Rows


def experiment_names(rows: Rows) -> list[str]:
    """The running one, then those in the log, newest first."""
    last = rows.cards().drop_nulls("experiment").group_by("experiment").agg(pl.max("position"))
    logged = last.sort("position", descending=True).collect()["experiment"]
    running = rows.running
    return list(dict.fromkeys([*([running.name] if running else []), *logged]))


def stopped_experiment(rows: Rows, name: str) -> Experiment:
    """Each arm owns one range of a hash, so its shoppers give the arms' order and weights."""
    own = rows.cards().filter(pl.col("experiment") == name, pl.col("shopper") == pl.col("account"))
    served = own.select("arm", "account").unique().collect()
    lots = keys(f"{name}:{account}" for account in served["account"]) / 2**64
    starts = served.with_columns(lot=lots).group_by("arm").agg(pl.min("lot")).sort("lot")
    weights = np.diff([0, *starts["lot"][1:], 1]).clip(1e-9)
    arms = [Arm(name=arm, weight=it) for arm, it in zip(starts["arm"], weights, strict=False)]
    return Experiment.model_construct(name=name, arms=arms)


def participants(rows: Rows, experiment: Experiment) -> pl.DataFrame:
    """A row for each account: its `arm`, its cards, and its totals since the `first` of them."""
    cards = rows.cards().filter(pl.col("experiment") == experiment.name)
    if experiment.started:
        cards = cards.filter(pl.col("position") >= clock.micros(experiment.started))
    found = (
        rows.answered(cards)
        .group_by("account")
        .agg(
            pl.col("shown", "tapped").sum(),
            served=pl.col("arm").min(),
            served_too=pl.col("arm").max(),
            first=pl.min("time"),
            last=pl.max("time"),
        )
        .collect()
    )
    # Cards from before a log-in went by another key, but the account's key decides.
    merged = found.join(rows.identities.merges, on="account", how="semi")["account"]
    arms = pl.DataFrame(
        [(account, arm_of(experiment, account).name) for account in merged],
        schema={"account": pl.UInt64, "arm": pl.String},
        orient="row",
    )
    found = found.join(arms, on="account", how="left").with_columns(pl.coalesce("arm", "served"))
    switched = (pl.col("served") != pl.col("arm")) | (pl.col("served_too") != pl.col("arm"))
    totals = _totals(rows, found, is_running=experiment.started is not None)
    return found.join(totals, on="account", how="left").fill_null(0).with_columns(switched=switched)


def _totals(rows: Rows, found: pl.DataFrame, *, is_running: bool) -> pl.DataFrame:
    start, end = found.select(pl.min("first"), pl.max("last")).fill_null(0).row(0)
    events = rows.events(start)
    if not is_running:
        events = events.filter(pl.col("time") <= end)
    is_purchase = pl.col("action") == "purchase"
    return (
        events.join(found.lazy().select("account", "first"), on="account")
        .filter(pl.col("time") >= pl.col("first"))
        .group_by("account")
        .agg(
            impressions=pl.when(action="search").then("impressions").sum(),
            clicks=(pl.col("action") == "click").sum(),
            revenue=pl.when(is_purchase).then("value").sum(),
            unpriced=(is_purchase & pl.col("value").is_null()).sum(),
        )
        .collect()
    )
