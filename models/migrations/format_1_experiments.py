"""The A/B tests of format 1, which stored only the running one. The log has the others' cards."""

from collections.abc import Iterator

import polars as pl

from maywant.models.api.experiments import Arm, Experiment
from maywant.models.controls.experiments import StoredExperiment
from maywant.models.core import clock
from maywant.models.core.keys import keys
from maywant.models.storage.event_log import CARD, EventLog


def stored_experiments(log: EventLog, running: Experiment | None) -> Iterator[StoredExperiment]:
    if running:
        yield StoredExperiment(running, clock.micros(running.started) if running.started else 0)
    with log.reading() as rows:
        tested = rows.filter(action=CARD).drop_nulls("experiment")
        cards = tested.select("experiment", "arm", "shopper", "position").collect()
    for (name,), own in cards.group_by("experiment"):
        if not running or name != running.name:
            started, stopped = own.select(a=pl.min("position"), b=pl.max("position")).row(0)
            experiment = Experiment(name=name, arms=_arms(name, own), started=clock.moment(started))
            yield StoredExperiment(experiment, started, stopped)


def _arms(name: str, cards: pl.DataFrame) -> list[Arm]:
    """Each arm owned one range of a hash, which gives their order. Their sizes give the weights."""
    served = cards.select("arm", "shopper").unique()
    served = served.with_columns(lot=keys(f"{name}:{it}" for it in served["shopper"]) / 2**64)
    # Those who had logged in went by another key, so their lots are noise that medians ignore.
    middles = served.group_by("arm").agg(pl.median("lot"), pl.len()).sort("lot")
    arms = [Arm(name=arm, weight=size / len(served)) for arm, size in middles["arm", "len"].rows()]
    return arms if len(arms) > 1 else [*arms, Arm(name="(no shoppers)", weight=1e-9)]
