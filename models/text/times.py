"""Times, from typed columns, epoch numbers and the usual spellings, in files and over HTTP."""

import re
from datetime import datetime
from typing import Final
from zoneinfo import ZoneInfo

import polars as pl

from maywant.models.core.errors import MaywantError, SettingsError
from maywant.models.core.limits import EARLIEST_TIME, FIRST_EPOCH, LATEST_TIME

TIME: Final = pl.Datetime("us", "UTC")
_DATES: Final = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"),
    *("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y"),
)
_CLOCKS: Final = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p")
_COMPACT: Final = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_YEAR_LAST: Final = r"^(?<first>\d\d?)[/.-](?<second>\d\d?)[/.-]\d{4}"
_LAST_EPOCH: Final = int(LATEST_TIME.timestamp())
_EXCEL_DAYS_TO_1970: Final = 25_569
_SAMPLE: Final = 100


class AmbiguousDatesError(MaywantError):
    def __init__(self, cause: str, rows: pl.Series) -> None:
        super().__init__(cause)
        self.rows = rows


def parse_times(column: pl.Series, zone: str = "UTC", form: str | None = None) -> pl.Series:
    """In UTC; null where a value is no time that we accept. `zone` is for times without one."""
    if column.dtype == pl.Date:
        column = column.cast(pl.Datetime("us"))
    if column.dtype == pl.Datetime:
        times = _in_utc(column, zone)
    elif form:
        times = _as_set(column.cast(pl.String).str.strip_chars(), form, zone)
    else:
        times = _epochs(column)
        if times.null_count() > column.null_count():
            rest = times.is_null().arg_true()
            times = times.scatter(rest, _spelled(column.gather(rest), rest, zone))
    usable = times.is_between(EARLIEST_TIME, LATEST_TIME, closed="left")
    return times if usable.all() else pl.select(pl.when(usable).then(times)).to_series()


def _in_utc(times: pl.Series, zone: str) -> pl.Series:
    if times.dtype.time_zone is None:  # type: ignore[attr-defined]
        times = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return times.dt.convert_time_zone("UTC").dt.cast_time_unit("us")


def _epochs(column: pl.Series) -> pl.Series:
    if not column.dtype.is_numeric():
        column = column.cast(pl.String).str.strip_chars()
    whole, real = pl.col("whole"), pl.col("real")

    def fits(per_second: int) -> pl.Expr:
        return real.is_between(float(FIRST_EPOCH * per_second), float(_LAST_EPOCH * per_second))

    microseconds = (
        pl.when(fits(1))
        .then((real * 1e6).round().cast(pl.Int64, strict=False))
        .when(fits(10**3))
        .then((real * 1e3).round().cast(pl.Int64, strict=False))
        .when(fits(10**6))
        .then(real.cast(pl.Int64, strict=False))
        .when(fits(10**9))
        .then(whole // 1000)  # a float is too short for nanoseconds
    )
    numbers = {
        "whole": column.cast(pl.Int64, strict=False),
        "real": column.cast(pl.Float64, strict=False),
    }
    return pl.DataFrame(numbers).select(microseconds.cast(TIME)).to_series()


def _as_set(text: pl.Series, form: str, zone: str) -> pl.Series:
    if form == "%s":
        return (text.cast(pl.Float64, strict=False) * 1e6).cast(pl.Int64, strict=False).cast(TIME)
    if form == "excel":
        days = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        seconds = ((days - _EXCEL_DAYS_TO_1970) * 86_400).round()
        local = (seconds * 1e6).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        return _in_utc(local, zone)
    form = form.replace(".%f", "%.f")  # in Python's spelling, Polars reads nanoseconds
    if "%Z" in form:
        text, form = _with_offsets(text, zone), form.replace("%Z", "%z")
    try:
        if any(clock in form for clock in ("%H", "%I", "%T", "%R")):
            return _first_fit(text, [form], zone)
        return _first_fit(_tidy(text), _with_clocks([form]), zone)
    except pl.exceptions.PolarsError as error:
        raise SettingsError(f"data.events.date_format is {form!r}: {error}") from None


def _with_offsets(text: pl.Series, zone: str) -> pl.Series:
    """CST and IST each name several zones, so only UTC and the names of `zone` itself are read."""
    seasons = (datetime(2024, month, 1, tzinfo=ZoneInfo(zone)) for month in (1, 7))
    offsets = {"UTC": "+0000", "GMT": "+0000"} | {f"{it:%Z}": f"{it:%z}" for it in seasons}
    for name, offset in offsets.items():
        text = text.str.replace(rf"\b{re.escape(name)}\b", offset)
    return text


def _spelled(column: pl.Series, rows: pl.Series, zone: str) -> pl.Series:
    text = _tidy(column.cast(pl.String).str.strip_chars())
    order = _day_and_month(text, rows)
    dates = [*_DATES, *(mark.join((*order, "%Y")) for mark in "/.-")]
    times = _first_fit(text, _with_clocks(dates), zone)
    for length, form in _COMPACT.items():
        if times.has_nulls():
            digits = text.str.extract(rf"^(\d{{{length}}})$")
            times = times.fill_null(_first_fit(digits, [form], zone))
    return times


def _tidy(text: pl.Series) -> pl.Series:
    if text.str.contains(r"\d(T|,\s)\d\d?:").any():
        text = text.str.replace(r"T(\d\d?:)|,\s(\d\d?:)", " ${1}${2}")
    return text.str.replace(r" ?(UTC|GMT)$", "Z")


def _with_clocks(dates: list[str]) -> list[str]:
    clocks = [f" {clock}{zone}" for clock in _CLOCKS for zone in ("", "%#z")]
    return [date + clock for date in dates for clock in (*clocks, "")]


def _day_and_month(text: pl.Series, rows: pl.Series) -> list[str]:
    """Their order in dates like 03/04/2024, which some day above 12 must give away."""
    year_last = text.str.contains(_YEAR_LAST)
    rows = rows.filter(year_last)
    parts = text.filter(year_last).str.extract_groups(_YEAR_LAST).struct.unnest().cast(pl.Int8)
    day_first, month_first = parts["first"] > 12, parts["second"] > 12
    if day_first.any() and month_first.any():
        rarer = min(day_first, month_first, key=lambda found: found.sum())
        cause = "some dates have the day first and others the month"
        raise AmbiguousDatesError(cause, rows.filter(rarer))
    either = rows.filter(parts["first"] != parts["second"])
    if len(either) and not (day_first.any() or month_first.any()):
        raise AmbiguousDatesError("either the day or the month may come first", either)
    return ["%m", "%d"] if month_first.any() else ["%d", "%m"]


def _first_fit(text: pl.Series, forms: list[str], zone: str) -> pl.Series:
    """Each form sees only what the others left, and the commonest goes first."""

    def parse(values: pl.Series, form: str) -> pl.Series:
        return values.str.to_datetime(form, time_unit="us", strict=False, cache=False)

    times = pl.repeat(None, len(text), dtype=TIME, eager=True)
    pending = text.is_not_null().arg_true()
    if len(pending) > _SAMPLE:
        sample = text.gather(pending.gather_every(len(pending) // _SAMPLE))
        forms = sorted(forms, key=lambda form: parse(sample, form).null_count())
    for form in forms:
        if pending.is_empty():
            break
        parsed = parse(text.gather(pending), form)
        if parsed.count():
            times = times.scatter(pending, _in_utc(parsed, zone))
            pending = pending.filter(parsed.is_null())
    return times
