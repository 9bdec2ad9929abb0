"""A guess at the mapping for a file that we cannot read as it is, ready to paste."""

import json
import re
from collections.abc import Iterable, Mapping

import polars as pl

from maywant.models.core.actions import ACTIONS
from maywant.offline.reading.delimited import OVERFLOW
from maywant.offline.reading.guesses import (
    MAX_ACTIONS,
    TIME,
    distinct,
    guess_action,
    guess_columns,
    holds_actions,
    time_column,
)
from maywant.offline.reading.import_report import PLACE
from maywant.offline.reading.mapping import UNSURE, EventSource, ItemSource
from maywant.offline.reading.names import (
    USUAL_IN_ORDERS,
    USUAL_IN_VIEWS,
    USUAL_UNPAID,
    known_names,
    squeeze,
)

_WHICH_ACTION = f'# Replace each "{UNSURE}" with {", ".join(ACTIONS[:-1])} or ignore.'


def propose_actions(names: Iterable[str], mapped: Mapping[str, str]) -> str:
    guesses = {name: guess_action(name) for name in sorted(names)[:MAX_ACTIONS]}
    question = f"  {_WHICH_ACTION}" if UNSURE in guesses.values() else ""
    return f"actions = {_inline({**mapped, **guesses})}{question}"


def propose_columns(columns: Mapping[str, str | int]) -> str:
    question = f'  # Replace each "{UNSURE}" with a column.' if UNSURE in columns.values() else ""
    return f"columns = {_inline(columns)}{question}"


def guess_table(frame: pl.DataFrame) -> str:
    """A catalogue has dates too, but no shoppers, and each of its items once."""
    frame = frame.drop(*PLACE, OVERFLOW, strict=False)
    if _has_no_header(frame):
        return "events" if time_column(frame) else "items"
    named = guess_columns(("user_id", "item_id", "timestamp", "query"), frame, {})
    has_time = "timestamp" in named or time_column(frame)
    if "user_id" in named:
        return "events" if has_time and len(named.keys() - {"timestamp"}) > 1 else "users"
    is_a_list = "item_id" in named and frame[named["item_id"]].drop_nulls().is_unique().all()
    return "events" if has_time and not is_a_list else "items"


def propose_files(table: str, files: list[str]) -> str:
    setting = f"\nfiles = {_toml(files if len(files) > 1 else files[0])}" if files else ""
    return f"[data.{table}]{setting}"


def propose(
    table: str, frame: pl.DataFrame, found: dict[str, str], files: list[str], name: str
) -> str:
    """The TOML for the file `name`, read as `frame`, of which `found` is already understood."""
    frame = frame.drop(*PLACE, OVERFLOW, strict=False)
    fields = {"events": EventSource.fields, "items": ItemSource.fields}.get(table, ("user_id",))
    lines = [propose_files(table, files)]
    if _has_no_header(frame):
        chosen = _by_content(table, frame)
        positions = {ours: frame.columns.index(column) + 1 for ours, column in chosen.items()}
        lines.append(propose_columns(positions))
    else:
        chosen = found | guess_columns(fields, frame, found)
        needed = ("user_id", "timestamp", "item_id") if table == "events" else fields[:1]
        chosen = _action_column(frame, chosen) | chosen if table == "events" else chosen
        renamed = {
            ours: chosen.get(ours, UNSURE)
            for ours in dict.fromkeys((*needed, *chosen))
            if squeeze(chosen.get(ours, "")) != squeeze(ours)
        }
        lines += [propose_columns(renamed)] if renamed else []
    if table == "events" and "action" not in chosen:
        lines += _one_action(frame, chosen, name)
    elif table == "events":
        names = [it for it in distinct(frame[chosen["action"]]) if it not in ACTIONS]
        lines += [propose_actions(names, {})] if names else []
    return "\n".join(lines)


def _has_no_header(frame: pl.DataFrame) -> bool:
    is_data = pl.Series(frame.columns, dtype=pl.String).str.contains(rf"^\s*\d+$|{TIME}").any()
    return is_data and known_names(EventSource()).isdisjoint(map(squeeze, frame.columns))


def _action_column(frame: pl.DataFrame, chosen: dict[str, str]) -> dict[str, str]:
    free = (name for name in frame.columns if name not in chosen.values())
    return (
        {"action": name}
        if (name := next((it for it in free if holds_actions(frame[it])), None))
        else {}
    )


def _one_action(frame: pl.DataFrame, chosen: dict[str, str], name: str) -> list[str]:
    """Only where the names of the file or its columns say which."""
    words = {
        it.lower() for it in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", " ".join([name, *frame.columns]))
    }
    is_an_order = "quantity" in chosen or not words.isdisjoint(USUAL_IN_ORDERS.split())
    if is_an_order and words.isdisjoint(("cart", "carts", "wishlist", "returns", "refunds")):
        return ['action = "purchase"', *_unpaid(frame)]
    if not is_an_order and ("query" in chosen or not words.isdisjoint(USUAL_IN_VIEWS.split())):
        return ['action = "click"']
    return [f'action = "{UNSURE}"  # What did the shopper do in every row: click, cart, purchase?']


def _unpaid(frame: pl.DataFrame) -> list[str]:
    states = {
        name: distinct(frame[name])
        for name in frame.columns
        if re.search("stat(us|e)$", squeeze(name))
    }
    unpaid = {
        name: sorted(it for it in found if squeeze(it) in USUAL_UNPAID.split())
        for name, found in states.items()
    }
    unpaid = {name: found for name, found in unpaid.items() if found}
    return [f"drop = {_inline(unpaid)}"] if unpaid else []


def _by_content(table: str, frame: pl.DataFrame) -> dict[str, str]:
    """Without a header, times and actions give themselves away, and ids usually come first."""
    if table != "events":
        fields = ("item_id", "title") if table == "items" else ("user_id",)
        return dict(zip(fields, frame.columns, strict=False))
    chosen = {"timestamp": time} if (time := time_column(frame)) else {}
    chosen |= _action_column(frame, chosen)
    rest = [name for name in frame.columns if name not in chosen.values()]
    return dict(zip(("user_id", "item_id"), rest, strict=False)) | chosen


def _toml(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def _inline(pairs: Mapping[str, object]) -> str:
    def key(name: str) -> str:
        return name if name.isascii() and name.isidentifier() else _toml(name)

    return f"{{ {', '.join(f'{key(name)} = {_toml(value)}' for name, value in pairs.items())} }}"
