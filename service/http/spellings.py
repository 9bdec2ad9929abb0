"""Rewrites a body's times and flags in JSON's own way, by the code that reads them in files."""

import re
from typing import Any

import polars as pl
from fastapi import HTTPException

from maywant.models.core.limits import MAX_BATCH
from maywant.models.text.flags import parse_flags
from maywant.models.text.times import AmbiguousDatesError, parse_times

_TIMES = ("timestamp", "at", "starts", "ends")
_FLAGS = ("in_stock", "card", "exclude_purchased")
_NESTED = ("events", "history", "items", "arms", "filters")
_ISO = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?")
_LONGEST = 100

Place = tuple[dict[str, Any], str]  # an object, and one of its fields


def respell(body: Any) -> None:
    """What cannot be read stays as it is, for the validation to refuse by name."""
    if not isinstance(body, dict):
        return
    objects = [body]
    for nested in filter(None, map(body.get, _NESTED)):
        listed = nested[:MAX_BATCH] if isinstance(nested, list) else [nested]
        objects += [it for it in listed if isinstance(it, dict)]
    if times := [(it, name) for it, name in _places(objects, _TIMES) if not _is_iso(it[name])]:
        try:
            parsed = parse_times(_texts(times))
        except AmbiguousDatesError as error:
            raise HTTPException(
                422, f"{times[error.rows[0]][1]}: {error}. Send ISO 8601."
            ) from None
        _write(times, parsed)
    if flags := _places(objects, _FLAGS):
        _write(flags, pl.select(parse_flags(pl.lit(_texts(flags)))).to_series())


def _places(objects: list[dict[str, Any]], names: tuple[str, ...]) -> list[Place]:
    return [
        (it, name) for name in names for it in objects if type(it.get(name)) in (str, int, float)
    ]


def _is_iso(value: object) -> bool:
    return isinstance(value, str) and _ISO.fullmatch(value) is not None


def _texts(places: list[Place]) -> pl.Series:
    return pl.Series([str(it[name])[:_LONGEST].strip() for it, name in places])


def _write(places: list[Place], values: pl.Series) -> None:
    for (it, name), value in zip(places, values.to_list(), strict=True):
        if value is not None:
            it[name] = value
