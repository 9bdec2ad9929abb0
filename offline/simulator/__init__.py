"""An invented shop with known patterns, for the demo, the tests and the benchmarks.

Shoppers follow `MISSIONS`: product types in the order in which people need them. A shop of under
about 850 items stocks only the first few missions, and the earlier ones are always more popular.
"""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from maywant.offline.reading.schema import EVENTS, ShopData
from maywant.offline.simulator.catalogue import make_catalogue
from maywant.offline.simulator.events import act_out
from maywant.offline.simulator.shoppers import make_shoppers
from maywant.offline.simulator.visits import plan_steps
from maywant.offline.simulator.vocabulary import MISSIONS

__all__ = ["MISSIONS", "simulate", "write_shop"]

_TRIAL_VISITS = 2_000
_VISITS_AT_ONCE = 100_000


def simulate(
    *,
    events: int,
    shoppers: int | None = None,
    items: int | None = None,
    days: int = 30,
    end: datetime | None = None,
    seed: int = 0,
) -> ShopData:
    """A shop with about `events` events, in time order, over the `days` before `end`.

    The same arguments give the same shop, and another `end` only shifts its times.
    """
    shoppers = max(10, events // 20) if shoppers is None else shoppers
    items = max(40, round(0.1 * max(events, 0) ** 0.9)) if items is None else items
    if events < 0 or min(shoppers, items, days) < 1:
        raise ValueError("shoppers, items and days must be at least 1, and events at least 0")
    end = (end or datetime.now(UTC)).astimezone(UTC)
    rng = np.random.default_rng(seed)
    catalogue = make_catalogue(items, rng)
    people = make_shoppers(shoppers, catalogue, rng)

    def log(visits: int) -> pl.DataFrame:
        steps = plan_steps(visits, days, people, catalogue, rng)
        parts = steps.with_columns(part=pl.col("visit") // _VISITS_AT_ONCE).partition_by("part")
        return pl.concat(act_out(part, people, catalogue, end, rng) for part in parts)

    # How much a visit does depends on the catalogue, so measure it.
    visits = round(events * _TRIAL_VISITS / len(log(_TRIAL_VISITS)))
    rows = log(visits) if visits else pl.DataFrame(schema=EVENTS)
    rows = rows.filter(pl.col("timestamp") < end).sort("timestamp", maintain_order=True)
    return ShopData(items=catalogue.items, events=rows, users=people.users)


def write_shop(data: ShopData, folder: Path) -> None:
    """Writes `data` as a folder that `maywant train` reads."""
    folder.mkdir(parents=True, exist_ok=True)
    data.items.write_parquet(folder / "items.parquet")
    data.events.write_parquet(folder / "events.parquet")
    data.users.write_parquet(folder / "users.parquet")
