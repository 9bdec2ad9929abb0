"""Daily training beside a fresh one: `python -m benchmarks.retraining [DATA]`.

Without DATA: 60 simulated days of growing traffic, with carts from day 20 and a shift in taste on
day 35. With DATA: its log is cut at 70%, and then grows in five steps to 85%. Both releases answer
what follows, so a positive change favours the daily chain.
"""

import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.timing import say
from maywant.models.core import clock
from maywant.models.releases.manifest import MANIFEST, Manifest
from maywant.models.settings import ModelSettings, Settings
from maywant.models.storage.home import Home
from maywant.offline.dataset.corpus import encode
from maywant.offline.dataset.sources import gather
from maywant.offline.evaluation.evaluation_set import evaluation_set
from maywant.offline.evaluation.metrics import NAMES, difference, value
from maywant.offline.evaluation.scoring import MODEL, scored
from maywant.offline.examples.replay import TimeFold
from maywant.offline.execution import workers
from maywant.offline.execution.progress import Progress
from maywant.offline.reading.folder import read_data
from maywant.offline.reading.schema import ShopData
from maywant.offline.simulator import simulate, write_shop
from maywant.offline.training.trainer import train

_FIRST_DAY, _CARTS_DAY, _SHIFT_DAY, _LAST_DAY, _DAYS_AHEAD = 7, 20, 35, 60, 3
_COMPARED_ON = (18, 30, 45, _LAST_DAY)
_END = datetime(2026, 6, 1, tzinfo=UTC)
_START = _END - timedelta(days=_LAST_DAY + _DAYS_AHEAD)


def changing_shop() -> ShopData:
    shop = simulate(events=200_000, items=1_000, days=(_END - _START).days, end=_END)
    items = shop.items.select(
        "item_id", side=pl.col("category").str.extract("^([^>]+)").rank("dense") % 2
    )
    day = (pl.col("timestamp") - _START).dt.total_days()
    events = shop.events.join(items, on="item_id", how="left", maintain_order="left").with_columns(
        day=day
    )
    # Whole visits stay or go. Half of the departments are in fashion, and then the other half.
    visit = ("user_id", "day")
    in_fashion = pl.col("side").drop_nulls().first().over(visit) == (pl.col("day") >= _SHIFT_DAY)
    share = (0.2 + 0.8 * pl.col("day") / _LAST_DAY) * pl.when(in_fashion).then(1).otherwise(0.25)
    stays = pl.struct(visit).hash(0) / 2**64 < share
    is_unsent = (pl.col("action") == "cart") & (pl.col("day") < _CARTS_DAY)
    return replace(shop, events=events.filter(stays).remove(is_unsent).select(shop.events.columns))


class Told(Progress):
    """Keeps only why the trainer started afresh."""

    def say(self, line: str) -> None:
        if "afresh" in line:
            say("", line)


def before(shop: ShopData, time: datetime) -> ShopData:
    return replace(shop, events=shop.events.filter(pl.col("timestamp") < time))


def trained(shop: ShopData, home: Home) -> Path:
    """The active release after one more training."""
    write_shop(shop, data := home.path.with_name("data"))
    outcome = train(home, Settings(), Told(quiet=True), data)
    if not outcome.verdict.accepted:
        say("", outcome.verdict.reason)
    return home.release_folder(home.registry().active)


def compare(chain: Path, fresh: Path, shop: ShopData, start: datetime) -> None:
    corpus, tasks = encode(gather(shop)), list(Manifest.read(fresh / MANIFEST).features)
    questions = evaluation_set(
        corpus, dict.fromkeys(tasks, clock.micros(start)), ModelSettings(), 3_000
    )
    with workers.started() as pool:
        ours, theirs = (
            scored({task: [fold] for task in tasks}, questions, pool)
            for fold in (TimeFold.of_release(it, corpus, corpus.end) for it in (chain, fresh))
        )
    print(f"  After {Manifest.read(chain / MANIFEST).fine_tunes} fine-tunes in a row")
    for task in filter(ours.__contains__, theirs):
        change = difference(ours[task], theirs[task], MODEL)
        say(f"  {task} {NAMES[task]}", f"fresh {value(theirs[task], MODEL):.3f}, change {change}")


def follow(shop: ShopData, times: list[datetime], compared: dict[datetime, datetime]) -> None:
    """Trains at each of `times`. `compared` gives some of them the end of their questions."""
    with TemporaryDirectory() as scratch:
        daily = Home(Path(scratch) / "daily")
        for time in times:
            print(f"{time:%Y-%m-%d %H:%M}", flush=True)
            chain = trained(before(shop, time), daily)
            if time in compared:
                fresh = trained(before(shop, time), Home(Path(scratch) / f"{time:%j%H%M}"))
                compare(chain, fresh, before(shop, compared[time]), time)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        real, _ = read_data(Path(sys.argv[1]), {})
        stamps = real.events["timestamp"].sort()
        steps = [stamps[len(stamps) * percent // 100] for percent in range(70, 86, 3)]
        follow(real, steps, {steps[-1]: stamps[-1]})
    else:
        days = {day: _START + timedelta(days=day) for day in range(_FIRST_DAY, _LAST_DAY + 1)}
        ends = {days[day]: days[day] + timedelta(days=_DAYS_AHEAD) for day in _COMPARED_ON}
        follow(changing_shop(), list(days.values()), ends)
