"""The report, in the shape that the HTTP API returns."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

Metric = Literal["impressions", "clicks", "revenue"]
Finding = Literal["higher", "lower", "unclear", "too little data"]


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Day:
    """A UTC day. A card's showing and its tap count on the day that it was served."""

    day: date
    events: int
    shoppers: int
    served: int
    shown: int
    tapped: int


@dataclass(frozen=True)
class Figure:
    metric: Metric
    per_shopper: float
    lift: Interval | None  # over the first arm: 0.03 is 3% more
    finding: Finding | None  # None in the first arm


@dataclass(frozen=True)
class ArmResult:
    name: str
    shoppers: int
    expected_share: float  # of the shoppers, by the arm's weight
    shown: int
    tapped: int
    tap_rate: Interval | None
    figures: list[Figure]


@dataclass(frozen=True)
class ExperimentResult:
    name: str
    running: bool
    first_card: datetime | None
    last_card: datetime | None
    arms: list[ArmResult]  # the first is the control
    sizes_fit: bool  # if not, no lift is given
    verdict: str
    warnings: list[str]


@dataclass(frozen=True)
class Report:
    level: float  # of each tap rate's interval, and of all the lifts' intervals together
    days: list[Day]  # oldest first, up to today
    tap_rate: Interval | None  # over those days; None if no card was shown
    experiments: list[str]  # newest first
    experiment: ExperimentResult | None
