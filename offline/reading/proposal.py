"""A guess at the mapping for a file that we cannot read as it is, ready to paste."""

import json
from collections.abc import Iterable, Mapping

import polars as pl

from maywant.models.core.actions import ACTIONS
from maywant.offline.reading.delimited import OVERFLOW
from maywant.offline.reading.import_report import PLACE
from maywant.offline.reading.mapping import EventSource, ItemSource
from maywant.offline.reading.names import USUAL_ACTIONS, USUAL_COLUMNS, known_names, squeeze

_TIME = r"^\s*(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*|1\d{9}(\d{3})*)$"
_MAX_ACTIONS = 20


def guess_columns(
    fields: Iterable[str], theirs: list[str], found: dict[str, str]
) -> dict[str, str]:
    """The usual names of the `fields` that are not yet `found`."""
    # Where there is no title, a column called "description" tends to be one.
    taken = [name for ours, name in found.items() if ours != "description"]
    free = {squeeze(name): name for name in theirs if name not in taken}
    guesses = {}
    for ours in fields:
        usual = (squeeze(ours), *USUAL_COLUMNS.get(ours, "").split())
        if ours not in found and (name := next((name for name in usual if name in free), None)):
            guesses[ours] = free.pop(name)
    return guesses


def guess_action(name: str) -> str:
    word = squeeze(name)
    usual = (ours for ours in ACTIONS if word in (ours, *USUAL_ACTIONS.get(ours, "").split()))
    return next(usual, "ignore")


def propose_actions(names: Iterable[str], mapped: Mapping[str, str]) -> str:
    guesses = {name: guess_action(name) for name in sorted(names)[:_MAX_ACTIONS]}
    return f"actions = {_inline({**mapped, **guesses})}"


def propose_columns(columns: Mapping[str, str | int]) -> str:
    return f"columns = {_inline(columns)}"


def guess_table(frame: pl.DataFrame) -> str:
    return "events" if _time_column(frame) else "items"


def propose_files(table: str, files: list[str]) -> str:
    setting = f"\nfiles = {_toml(files if len(files) > 1 else files[0])}" if files else ""
    return f"[data.{table}]{setting}"


def propose(table: str, frame: pl.DataFrame, found: dict[str, str], files: list[str]) -> str:
    """The TOML for a file that was read as `frame`, of which `found` is already understood."""
    frame = frame.drop(*PLACE, OVERFLOW, strict=False)
    fields = {"events": EventSource.fields, "items": ItemSource.fields}.get(table, ("user_id",))
    lines = [propose_files(table, files)]
    is_data = pl.Series(frame.columns, dtype=pl.String).str.contains(rf"^\s*\d+$|{_TIME}").any()
    if is_data and not known_names(EventSource()).intersection(map(squeeze, frame.columns)):
        chosen = _by_content(table, frame)
        positions = {ours: frame.columns.index(column) + 1 for ours, column in chosen.items()}
        lines.append(propose_columns(positions))
    else:
        chosen = found | guess_columns(fields, frame.columns, found)
        needed = ("user_id", "timestamp", "item_id") if table == "events" else fields[:1]
        renamed = {
            ours: chosen.get(ours, "?")
            for ours in dict.fromkeys((*needed, *chosen))
            if squeeze(chosen.get(ours, "")) != squeeze(ours)
        }
        lines += [propose_columns(renamed)] if renamed else []
    if table == "events" and "action" not in chosen:
        lines.append(f'action = "{"purchase" if "quantity" in chosen else "click"}"')
    elif table == "events":
        names = [name for name in _sample(frame, chosen["action"], None) if name not in ACTIONS]
        lines += [propose_actions(names, {})] if names else []
    return "\n".join(lines)


def _by_content(table: str, frame: pl.DataFrame) -> dict[str, str]:
    """Without a header, times and actions give themselves away, and ids usually come first."""
    if table != "events":
        fields = ("item_id", "title") if table == "items" else ("user_id",)
        return dict(zip(fields, frame.columns, strict=False))
    chosen = {"timestamp": time} if (time := _time_column(frame)) else {}
    for name in frame.columns:
        values = _sample(frame, name, 1000)
        if len(values) <= _MAX_ACTIONS and any(guess_action(v) != "ignore" for v in values):
            chosen.setdefault("action", name)
    rest = [name for name in frame.columns if name not in chosen.values()]
    return dict(zip(("user_id", "item_id"), rest, strict=False)) | chosen


def _time_column(frame: pl.DataFrame) -> str | None:
    for name in frame.columns:
        values = _sample(frame, name, 100)
        if len(values) and values.str.contains(_TIME).all():
            return name
    return None


def _sample(frame: pl.DataFrame, name: str, rows: int | None) -> pl.Series:
    column = frame[name].slice(0, rows)
    if column.dtype.is_nested():
        return pl.Series(dtype=pl.String)
    return column.drop_nulls().unique().cast(pl.String, strict=False).drop_nulls()


def _toml(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def _inline(pairs: Mapping[str, str | int]) -> str:
    def key(name: str) -> str:
        return name if name.isascii() and name.isidentifier() else _toml(name)

    return f"{{ {', '.join(f'{key(name)} = {_toml(value)}' for name, value in pairs.items())} }}"
