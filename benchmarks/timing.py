"""Times several entities in turns, so that a busy moment slows them all alike."""

import time
from collections.abc import Callable, Mapping

import lightgbm
import numpy as np

from maywant.models.core.arrays import Array

_TURNS = 10


def milliseconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - began)


def in_turns(work: Mapping[str, Callable[[], object]], calls: int) -> dict[str, Array]:
    """Milliseconds for each call. The first of each turn warms the caches and is not counted."""
    times: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(_TURNS):
        for name, call in work.items():
            call()
            times[name] += [milliseconds(call) for _ in range(max(calls // _TURNS, 1))]
    return {name: np.array(found) for name, found in times.items()}


def lightgbm_ranking() -> Callable[[], object]:
    """The usual alternative's ranking step: 300 trees of 63 leaves on 600 rows of 30 features."""
    random = np.random.default_rng(0)
    rows = random.standard_normal((20_000, 30))
    labels = rows[:, :10].sum(1) + rows[:, 10] * rows[:, 11] + random.normal(0, 2, len(rows)) > 0
    options = {"objective": "binary", "num_leaves": 63, "verbose": -1, "num_threads": 1}
    model = lightgbm.train(options, lightgbm.Dataset(rows, labels), 300)
    return lambda: model.predict(rows[:600], num_threads=1)


def say(what: str, figure: str) -> None:
    print(f"  {what:<58}{figure}", flush=True)
