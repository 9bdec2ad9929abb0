"""What a shop's own columns and action names probably mean, by their names and their values."""

from collections.abc import Iterable
from typing import Final

import polars as pl

from maywant.models.core.actions import ACTIONS
from maywant.offline.reading.mapping import UNSURE
from maywant.offline.reading.names import USUAL_ACTIONS, USUAL_COLUMNS, squeeze
from maywant.offline.reading.values import shopper_ids

TIME: Final = r"^\s*(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*|1\d{9}(\d{3})*)$"
MAX_ACTIONS: Final = 20
_ROWS = 50_000  # that a guess looks at


def guess_columns(
    fields: Iterable[str], frame: pl.DataFrame, found: dict[str, str]
) -> dict[str, str]:
    """For the `fields` that are not yet `found`: a usual name, on a column that is well filled."""
    # Where there is no title, a column called "description" tends to be one.
    taken = [name for ours, name in found.items() if ours != "description"]
    frame = frame.gather_every(len(frame) // _ROWS + 1)
    free = {squeeze(name): name for name in frame.columns if name not in taken}
    fields, guesses = list(fields), dict[str, str]()
    for ours in (it for it in fields if it not in found):
        usual = (squeeze(ours), *USUAL_COLUMNS.get(ours, "").split())
        names = [free[name] for name in usual if name in free]
        if "action" in fields:
            names = [it for it in names if _suits_events(ours, frame, it, found | guesses)]
        filled = {name: _filled(frame[name]) for name in names}
        # A shop's own ids are worth having even where most visitors are not logged in.
        least = 1 if ours == "user_id" else max([1, *filled.values()]) / 2
        if name := next((it for it in names if filled[it] >= least or frame.is_empty()), None):
            guesses[ours] = free.pop(squeeze(name))
    return guesses


def _filled(column: pl.Series) -> int:
    return (column if column.dtype.is_nested() else shopper_ids(column).replace("", None)).count()


def _suits_events(ours: str, frame: pl.DataFrame, name: str, known: dict[str, str]) -> bool:
    """In a log, `id` numbers the rows, and `name` and `type` may be the customer's or order's."""
    if frame[name].dtype.is_nested():
        return False
    if ours == "device_id":
        return "user_id" not in known or _filled(frame[known["user_id"]]) < len(frame)
    if ours == "action" and squeeze(name) == "type":
        return holds_actions(frame[name])
    if ours == "title" and squeeze(name) == "name" and "item_id" in known:
        pairs = pl.DataFrame({"item": frame[known["item_id"]], "name": frame[name]}).unique()
        return len(pairs) <= 1.2 * min(pairs["item"].n_unique(), pairs["name"].n_unique() * 4)
    return not (ours == "item_id" and squeeze(name) == "id")


def guess_action(name: str) -> str:
    word = squeeze(name)
    known = (*ACTIONS, "ignore")
    usual = (ours for ours in known if word in (ours, *USUAL_ACTIONS.get(ours, "").split()))
    return next(usual, UNSURE)


def holds_actions(column: pl.Series) -> bool:
    names = distinct(column.head(_ROWS))
    return len(names) <= MAX_ACTIONS and any(
        guess_action(it) in ("click", "cart", "purchase") for it in names
    )


def time_column(frame: pl.DataFrame) -> str | None:
    for name in frame.columns:
        values = distinct(frame[name].head(100))
        if len(values) and values.str.contains(TIME).all():
            return name
    return None


def distinct(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        return pl.Series(dtype=pl.String)
    return column.drop_nulls().unique().cast(pl.String, strict=False).drop_nulls()
