"""Daily traffic and the tap rate."""

from typing import Final

import polars as pl

from maywant.models.api.reports import Day, Interval
from maywant.models.core import clock
from maywant.models.experiments import intervals
from maywant.models.experiments.rows import Rows

DAYS: Final = 28


def traffic(rows: Rows, now: int) -> tuple[list[Day], Interval | None]:
    today, day = now // clock.DAY, (pl.col("time") // clock.DAY).alias("day")
    days = range(today - DAYS + 1, today + 1)
    is_recent = day.is_between(days[0], today)
    events = rows.events(days[0] * clock.DAY)
    cards = rows.answered(rows.cards().filter(is_recent))
    # A `shown` event may name no shopper, and its card does.
    visits = pl.concat(
        frame.select(day, "account") for frame in (events.remove(action="shown"), cards)
    )
    answers = pl.col("shown", "tapped").sum()
    counts = (
        events.group_by(day).agg(events=pl.len()),
        visits.unique().group_by("day").agg(shoppers=pl.len()),
        cards.group_by(day).agg(answers, served=pl.len()),
    )
    table = pl.LazyFrame({"day": days})
    for count in counts:
        table = table.join(count, on="day", how="left")
    table = table.fill_null(0).sort("day").with_columns(pl.col("day").cast(pl.Date))
    daily, shoppers = pl.collect_all([table, cards.group_by("account").agg(answers)])
    rate = intervals.tap_rate(shoppers["shown"].to_numpy(), shoppers["tapped"].to_numpy())
    return [Day(**row) for row in daily.iter_rows(named=True)], rate
