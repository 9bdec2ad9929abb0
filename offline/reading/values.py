"""Ids, text, numbers and flags, from the ways in which files spell them."""

import html
from typing import Final

import polars as pl

from maywant.models.core.limits import MAX_ID_LENGTH, MAX_TEXT_LENGTH
from maywant.models.text.flags import parse_flags
from maywant.models.text.markup import plain_text
from maywant.offline.reading.import_report import ImportReport
from maywant.offline.reading.mapping import Source

_PLACEHOLDERS: Final = [
    *("", "(not set)", "(not provided)", "(none)", "(data deleted)", "<obfuscated>", "<Other>"),
    *("NULL", "\\N", "#N/A"),
]
# These could be a brand or a query, but never an id or a number.
_NO_VALUE: Final = [*_PLACEHOLDERS, "null", "None", "undefined", "nan", "NaN", "n/a", "N/A", "-"]
_UNUSUAL_TEXT: Final = r"[^ -~]|^ | $|  "
_CURRENCY: Final = r"[A-Z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč|元|円"
_GROUPED: Final = (
    r"^[+-]?(\d*|[1-9]\d{{0,2}}([{0}]\d{{2,3}})*[{0}]\d{{3}})([{1}]\d*)?([eE][+-]?\d+)?$"
)


def as_id(column: pl.Expr) -> pl.Expr:
    # A table with a missing id turns the others into floats: 17850.0.
    text = column.cast(pl.String).str.strip_chars().str.replace(r"^(-?\d+)\.0+$", "${1}")
    return pl.when(~text.is_in(_NO_VALUE)).then(text)


def ids(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    # Two scans spare a clean log the copies that cleaning makes.
    if text.str.contains(r"^\s|\s$|\.0+$").any() or text.is_in(_NO_VALUE).any():
        return text.to_frame("id").select(as_id(pl.col("id")).alias(column.name)).to_series()
    return text


def shopper_ids(column: pl.Series) -> pl.Series:
    """R writes NA for a missing value. That could be an item's code, but is no shopper."""
    found = ids(column)
    return found.replace("NA", None) if (found == "NA").any() else found


def id_lists(column: pl.Series) -> pl.Series:
    if not isinstance(column.dtype, pl.List | pl.Array):
        column = text(column).str.extract_all(r"""[^,;|"'\[\]]+""")
    lists = column.cast(pl.List(pl.String))
    # A few ids make up millions of lists, and in most logs none of them needs cleaning.
    each = lists.to_frame("id").lazy().drop_nulls().explode("id").unique()
    named = each.collect(engine="streaming")["id"].drop_nulls()
    if not ids(named).equals(named):
        lists = lists.list.eval(as_id(pl.element()))
    return lists.list.drop_nulls()


def without_broken_ids(frame: pl.DataFrame, name: str, report: ImportReport) -> pl.DataFrame:
    column = pl.col(name)
    frame = report.reject(
        frame,
        column.str.contains(r"^\d(\.\d+)?[eE]\+\d+$"),
        f"{name} was rounded like a number",
        name,
        "Export it as text.",
    )
    cause = f"{name} has over {MAX_ID_LENGTH} characters"
    return report.reject(frame, column.str.len_chars() > MAX_ID_LENGTH, cause, name)


def text(column: pl.Series) -> pl.Series:
    column = column.cast(pl.String)
    if column.str.contains(_UNUSUAL_TEXT).any():
        spaced = column.str.replace_all(r"(\x1b\[[0-9;]*m|[\s\p{Cc}])+", " ")
        column = spaced.str.strip_chars().str.normalize("NFC")
    missing = column.is_in(_PLACEHOLDERS)
    return column.set(missing.fill_null(False), None) if missing.any() else column


def label(column: pl.Series) -> pl.Series:
    """A title, brand or category, which shop systems often export with HTML entities."""
    column = column.cast(pl.String)
    escaped = column.filter(column.str.contains(r"&#?\w+;")).unique()
    if len(escaped):
        column = column.replace({value: html.unescape(value) for value in escaped})
    return text(column).str.slice(0, MAX_TEXT_LENGTH)


def description(column: pl.Series) -> pl.Series:
    column = column.cast(pl.String)
    given = column.drop_nulls().unique()
    plain = pl.Series(list(map(plain_text, given)), dtype=pl.String)
    return text(column.replace_strict(given, plain, default=None, return_dtype=pl.String))


def category(column: pl.Series) -> pl.Series:
    path = label(column).str.replace_all(r"( ?> ?)+", " > ").str.strip_chars(" >")
    return text(path)


def parse_numbers(
    frame: pl.DataFrame, name: str, source: Source, report: ImportReport
) -> pl.Series:
    """Null where a value is no number. The column as a whole decides what 1,234 means."""
    column = frame[name]
    if column.dtype.is_numeric():
        column = column.cast(pl.Float64)
        return column.set(~column.is_finite().fill_null(True), None)
    # Prices and quantities repeat, so each spelling is read once.
    spellings = column.cast(pl.String).unique().drop_nulls()
    bare = (
        spellings.str.normalize("NFKC")
        .str.replace_all(r"(\d)[\s'’](\d{3})", "${1}${2}")
        .str.replace_all(rf"^\s*(-?)\s*({_CURRENCY})?\s*|\s*({_CURRENCY})?\s*$", "${1}")
    )
    point, comma = _read(bare, ",", "."), _read(bare, ".", ",")
    points = (point.is_not_null() & comma.is_null()).any()
    commas = (comma.is_not_null() & point.is_null()).any()
    either = spellings.filter(point != comma)
    if source.decimal:
        parsed = point if source.decimal == "." else comma
    elif points == commas and len(either):
        rows = frame.filter(column.cast(pl.String).is_in(either.implode()))
        fix = f'Set data.{source.table}.decimal to "." or ",".'
        raise report.error(rows, f"{name} may have decimals or thousands", name, fix)
    else:
        parsed = comma.fill_null(point) if commas else point.fill_null(comma)
    return column.cast(pl.String).replace_strict(
        spellings, parsed, default=None, return_dtype=pl.Float64
    )


def numbers(frame: pl.DataFrame, name: str, source: Source, report: ImportReport) -> pl.Series:
    parsed = parse_numbers(frame, name, source, report)
    unread = as_id(pl.col(name)).is_not_null() & parsed.is_null()
    fix = f"Its decimal mark is data.{source.table}.decimal." if source.decimal else ""
    if parsed.null_count() > frame[name].null_count():
        report.fault(frame, unread, f"{name} is no number (the value only)", name, fix)
    return parsed


def flags(frame: pl.DataFrame, name: str, report: ImportReport) -> pl.Series:
    word = as_id(pl.col(name))
    flag = parse_flags(word)
    cause = f"{name} is neither true, false nor a count (the value only)"
    report.fault(frame, word.is_not_null() & flag.is_null(), cause, name)
    return frame.select(flag.alias(name)).to_series()


def _read(bare: pl.Series, thousands: str, decimal: str) -> pl.Series:
    plain = bare.str.replace_all(thousands, "", literal=True).str.replace(",", ".", literal=True)
    number = plain.cast(pl.Float64, strict=False)
    fits = bare.str.contains(_GROUPED.format(thousands, decimal)) & number.is_finite()
    return number.set(~fits.fill_null(False), None)
