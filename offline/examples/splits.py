"""Keeps apart the data that fits a network, stops it, calibrates it and judges it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final, Self

import polars as pl

from maywant.offline.examples.replay import TimeFold

_LOT = pl.col("shopper") // 2**32
# Of the held-out time: these shoppers judge a release, and the others stop or calibrate networks.
JUDGES: Final = _LOT % 2 == 0
# Of the earlier time: these stop the networks that need the held-out time for calibration.
STOPPERS: Final = _LOT // 2 % 8 == 0


@dataclass(frozen=True)
class Split:
    earlier: list[TimeFold]
    held_out: list[TimeFold]

    @classmethod
    def at(cls, time: int, folds: Sequence[TimeFold]) -> Self:
        return cls(
            [replace(it, end=min(it.end, time)) for it in folds if it.start < time],
            [replace(it, start=max(it.start, time)) for it in folds if it.end > time],
        )
