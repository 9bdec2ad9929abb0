"""A worker after a million log-ins, 100,000 deletions and 100 stock syncs, beside one without.

`python -m benchmarks.controls SHOP WORK`, once `commands` has trained that shop.
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.served import private_megabytes
from benchmarks.shops import folder_of
from benchmarks.timing import in_turns, say
from benchmarks.traffic import SHOPPERS, Connection, Traffic
from maywant.models.controls.in_force import Controls
from maywant.models.core.keys import key
from maywant.models.storage import schema
from maywant.models.storage.home import Home
from tests.parts import Service

_MERGES, _DELETIONS, _SYNCS = 1_000_000, 100_000, 100
_STARTS = 5


def fill(home: Home, item_ids: list[str]) -> None:
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, (_MERGES, 2)).tolist()
    merges = [{"shopper": cookie, "account": account, "time": 1} for cookie, account in keys]
    gone = [
        {"shopper": account ^ 1, "time": 1, "revision": 0, "erased": True}
        for _, account in keys[:_DELETIONS]
    ]
    with home.database.writing() as connection:
        connection.execute(schema.merges.insert(), merges)
        connection.execute(schema.deletions.insert(), gone)
    controls = Controls(home)
    for number in range(SHOPPERS):
        controls.identities.merge(key(f"cookie-{number}"), key(f"full-{number}"))
    for _ in range(_SYNCS):
        controls.items.add([{"item_id": item, "in_stock": True} for item in item_ids])


def seconds_to_start(service: Service) -> float:
    began = time.perf_counter()
    with service:
        return time.perf_counter() - began


def compare(what: str, without: float, full: float, unit: str) -> None:
    say(what, f"{full / without:.2f} x ({without:.2f} {unit}, {full:.2f} {unit})")


def main(shop: str, work: str) -> None:
    folder = folder_of(shop, work)
    print(f"Controls, {shop}: with them over without")
    with TemporaryDirectory(dir=folder) as scratch:
        homes = [shutil.copytree(folder / "home", Path(scratch) / name) for name in "ab"]
        fill(
            Home(homes[1]), pl.read_parquet(folder / "data" / "items.parquet")["item_id"].to_list()
        )
        services, traffic = (
            [Service(home, drain_seconds=5) for home in homes],
            Traffic(folder / "data"),
        )
        starts = [list(map(seconds_to_start, services)) for _ in range(_STARTS)]
        compare("ready", *np.median(starts, 0), "s")
        with services[0], services[1]:
            for history in traffic.histories():
                for service in services:
                    Connection(service).send(history)
            for name, requests in traffic.questions(with_cvr=False).items():
                turns = {it.url: Connection(it).each(requests) for it in services}
                compare(name, *map(np.median, in_turns(turns, 600).values()), "ms")
            time.sleep(12)  # for the first drain and expiry, and for freed memory to go back
            compare("private memory", *map(private_megabytes, services), "MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
