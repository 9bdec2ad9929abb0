"""A plain table under our column names."""

from typing import Final

import polars as pl

from maywant.models.core.errors import DataError
from maywant.offline.reading import attributes
from maywant.offline.reading.delimited import OVERFLOW
from maywant.offline.reading.guesses import guess_columns
from maywant.offline.reading.import_report import PLACE, ROW, ImportReport, quoted
from maywant.offline.reading.loading import File
from maywant.offline.reading.mapping import EventSource, ItemSource, Source
from maywant.offline.reading.names import squeeze
from maywant.offline.reading.proposal import propose, propose_columns
from maywant.offline.reading.values import shopper_ids

_FOOTER: Final = r"(?i)^\s*((grand )?(totals?|sum):?|\(\d+ rows?( affected)?\)|[^\w\s]+)\s*$"


def own_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name not in (*PLACE, OVERFLOW)]


def without_stray_rows(frame: pl.DataFrame, source: Source, report: ImportReport) -> pl.DataFrame:
    """Leave out what only delimited files have: rows that are too long, and a footer."""
    if OVERFLOW not in frame:
        return frame
    cause = "more cells than the table has columns"
    fix = f"Quote cells that hold the separator, or set data.{source.table}.separator."
    frame = report.reject(frame, pl.col(OVERFLOW).is_not_null(), cause, OVERFLOW, fix)
    first = frame.columns[0]
    is_footer = pl.first().str.contains(_FOOTER)
    is_last = pl.col(ROW) == pl.col(ROW).max()
    return report.exclude(frame, is_last & is_footer, "a footer", first).drop(OVERFLOW)


def our_columns(frame: pl.DataFrame, file: File, report: ImportReport) -> pl.DataFrame:
    source, theirs = file.source, own_columns(frame)
    found = _match(theirs, file)
    if missing := _missing(found, source):
        raise DataError(
            f"{file.name} has no column for {', '.join(missing)}. Its columns are "
            f"{', '.join(map(quoted, theirs[:30]))}. Check this guess and put it in "
            f"maywant.toml:\n\n{propose(source.table, frame, found, source.files, file.name)}"
        )
    if not source.fields:
        found |= _features([name for name in theirs if name not in found.values()], found)
    else:
        found = {ours: name for ours, name in found.items() if _is_usable(frame[name], ours)}
        found |= _attributes(theirs, found, file) | _sessions(frame, found)
        _note_unread(frame.select(frame[it] for it in theirs), found, source, report)
    # Not pl.col, which takes a name like ^a$ for a pattern.
    columns = [_flat(frame[name].alias(ours), file) for ours, name in found.items()]
    return frame.select(PLACE).with_columns(columns)


def _is_usable(column: pl.Series, ours: str) -> bool:
    """An export's `description` or `url` may be an object, which is no reason to refuse it."""
    return ours not in ("description", "url", "barcode") or not column.dtype.is_nested()


def _sessions(frame: pl.DataFrame, found: dict[str, str]) -> dict[str, str]:
    """A visit's id tells apart the shoppers who have no other."""
    names = [name for name in frame.columns if squeeze(name) == "sessionid"]
    if not names or names[0] in found.values() or "device_id" in found:
        return {}
    if not {"user_id", "timestamp"} <= found.keys():
        return {}
    return {"device_id": names[0]} if shopper_ids(frame[found["user_id"]]).has_nulls() else {}


def _attributes(theirs: list[str], found: dict[str, str], file: File) -> dict[str, str]:
    if not isinstance(file.source, ItemSource):
        return {}
    for name in file.source.attributes:
        if squeeze(name) not in map(squeeze, theirs):
            raise DataError(
                f"{file.name} has no column {quoted(name)}, which data.items.attributes names."
            )
    named = set(map(squeeze, file.source.attributes))
    usual = {squeeze(name) for name in theirs if name not in found.values()} & attributes.USUAL
    return {attributes.PREFIX + name: name for name in theirs if squeeze(name) in named | usual}


def _note_unread(
    theirs: pl.DataFrame, found: dict[str, str], source: Source, report: ImportReport
) -> None:
    guesses = guess_columns(source.fields, theirs, found)
    for ours, name in guesses.items():
        state = "is not read" if name not in found.values() else "is not read as a title"
        report.warnings.append(f"The column {quoted(name)} {state}. Is it the {ours}?")
    if guesses:
        more = propose_columns({**source.columns, **guesses})
        report.proposals.append(f"[data.{source.table}]\n{more}")
    unread = [name for name in theirs.columns if name not in {*found.values(), *guesses.values()}]
    report.unread_columns.setdefault(source.table, {}).update(dict.fromkeys(unread))


def _match(theirs: list[str], file: File) -> dict[str, str]:
    """Our name to the shop's, for each column that is there."""
    source, found = file.source, {}
    mapped = {squeeze(column) for column in source.columns.values() if isinstance(column, str)}
    for ours in dict.fromkeys((*(source.fields or ("user_id",)), *source.columns)):
        column = source.columns.get(ours, ours)
        if isinstance(column, int):
            names = theirs[column - 1 : column]
        elif ours in source.columns or squeeze(ours) not in mapped:
            names = [name for name in theirs if squeeze(name) == squeeze(column)]
        else:
            names = []
        setting = f"data.{source.table}.columns.{ours}"
        if len(names) > 1:
            raise DataError(
                f"{file.name} has {len(names)} columns named {quoted(column)}. "
                f"Set {setting} to the position of one, with header = true."
            )
        if names:
            found[ours] = names[0]
        elif ours in source.columns:
            raise DataError(
                f"{file.name} has no column {quoted(column)}, which {setting} names. "
                f"Its columns are {', '.join(map(quoted, theirs[:30]))}."
            )
    return found


def _missing(found: dict[str, str], source: Source) -> list[str]:
    if not isinstance(source, EventSource):
        key = "item_id" if source.table == "items" else "user_id"
        return [] if key in found else [key]
    needs: list[tuple[str, ...]] = [] if source.action else [("action",)]
    only_cards = "request_id" in found and not found.keys() & {"item_id", "query"}
    if not only_cards:
        needs += [("user_id", "device_id"), ("timestamp",), ("item_id", "query")]
    return [names[0] for names in needs if not found.keys() & names]


def _features(names: list[str], taken: dict[str, str]) -> dict[str, str]:
    features = {"_".join(name.lower().split()).strip("_"): name for name in names}
    return {ours: name for ours, name in features.items() if ours and ours not in taken}


def _flat(column: pl.Series, file: File) -> pl.Series:
    if not file.source.fields and column.name != "user_id":  # a profile feature
        return column
    if column.name.startswith("attributes") and column.dtype.is_nested():
        return column
    if column.name == "category" and column.dtype == pl.List(pl.String):
        are_paths = column.explode().str.contains(">").any()  # and not the levels of one
        return column.list.join(" | " if are_paths else " > ")
    if column.dtype in (pl.Binary, pl.Duration):
        try:
            return column.cast(pl.String)
        except pl.exceptions.PolarsError:
            raise DataError(f"{file.name}: export {quoted(column.name)} as text.") from None
    inner = getattr(column.dtype, "inner", None)
    is_id_list = column.name == "item_ids" and inner is not None and not inner.is_nested()
    if column.dtype.is_nested() and not is_id_list:
        raise DataError(
            f"{file.name}: {column.name} holds lists or objects, but must hold plain values. "
            f"Name another column in data.{file.source.table}.columns."
        )
    return column
