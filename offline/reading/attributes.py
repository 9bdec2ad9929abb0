"""An item's attributes, from columns of their own and from one column that lists them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Final

import orjson
import polars as pl
import regex

from maywant.models.catalogue.indexing import stored_attributes
from maywant.models.core.limits import MAX_ATTRIBUTES, MAX_ID_LENGTH
from maywant.offline.reading import values
from maywant.offline.reading.import_report import ImportReport

PREFIX: Final = "attributes."  # of a column that holds one
# As `squeeze` spells them.
USUAL: Final = frozenset(
    {"color", "colour", "size", "material", "pattern", "gender", "agegroup", "sku", "mpn"}
)
_PAIR = regex.compile(r"(?:^|[,;|])\s*([^=:,;|]+)[=:](.*?)(?=[,;|][^=:,;|]+[=:]|$)")


def gathered(frame: pl.DataFrame, report: ImportReport) -> pl.Series | None:
    columns = [name for name in frame.columns if name == "attributes" or name.startswith(PREFIX)]
    if not columns:
        return None
    given = pl.DataFrame([_cleaned(frame[name]) for name in columns]).rows(named=True)
    if "attributes" in columns:
        unread = [bool(row["attributes"]) and not _is_listing(row["attributes"]) for row in given]
        cause = "attributes are neither JSON nor pairs such as size=M (the value only)"
        report.exclude(frame, pl.lit(pl.Series(unread, dtype=pl.Boolean)), cause, "attributes")
    return pl.Series("attributes", [_stored(row) or None for row in given], pl.String)


def _cleaned(column: pl.Series) -> pl.Series:
    if not column.dtype.is_nested():
        text = values.label(column)
        return text.str.strip_suffix(".0") if column.dtype.is_float() else text
    encoded = [orjson.dumps(value, default=str).decode() for value in column.to_list()]
    return pl.Series(column.name, encoded, pl.String).replace("null", None)


def _is_listing(text: str) -> bool:
    return text in ("{}", "[]") or any(named_values(text))


def _stored(row: dict[str, str | None]) -> str:
    found: dict[str, list[str]] = {}
    for column, text in row.items():
        if text:
            own = [(column.removeprefix(PREFIX), _parsed(text))]
            for name, value in named_values(text) if column == "attributes" else own:
                found.setdefault(name[:MAX_ID_LENGTH], []).extend(_texts(value))
    return stored_attributes(dict([*found.items()][:MAX_ATTRIBUTES]))


def _parsed(text: str) -> Any:
    with suppress(orjson.JSONDecodeError):
        if text[0] in "[{":
            return orjson.loads(text)
    return text


def named_values(text: str) -> Iterator[tuple[str, Any]]:
    """Of an object, of a list of objects with a name and a value, or of `size=M, color=red`."""
    parsed = _parsed(text)
    if isinstance(parsed, dict):
        yield from parsed.items()
    elif isinstance(parsed, list):
        for it in parsed:
            if isinstance(it, dict) and (name := it.get("name") or it.get("key")):
                yield str(name), it.get("value")
    else:
        yield from _PAIR.findall(text)


def _texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for it in value for text in _texts(it)]
    if isinstance(value, str):
        return [part[:MAX_ID_LENGTH] for part in value.split("|")]
    if isinstance(value, int | float):
        return [str(value).lower().removesuffix(".0")]
    return []
