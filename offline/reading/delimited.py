"""CSV and its kin: find the separator and the header, then let Polars read every cell as text."""

import csv
from collections import Counter
from typing import Final, Literal

import polars as pl

from maywant.offline.reading.import_report import ROW
from maywant.offline.reading.mapping import Source
from maywant.offline.reading.names import known_names, squeeze

OVERFLOW: Final = "_overflow"  # the first cell beyond the header's
_SEPARATORS: Final = ",;\t|"
_HEAD_BYTES: Final = 2**16
HEAD_LINES: Final = 30
_SPARE_CELLS: Final = 3


def read_delimited(data: bytes, source: Source) -> pl.DataFrame:
    """Rows are numbered as a spreadsheet shows them. Without a header, columns are "1", "2"..."""
    lines = data[:_HEAD_BYTES].decode(errors="ignore").split("\n")[source.skip_rows :][:HEAD_LINES]
    separator, offset, cells = _layout(lines or [""], source)
    skipped = source.skip_rows + offset + source.has_header
    mark = separator.encode()
    if source.quoted and lines and lines[offset].count(separator + " ") >= len(cells) - 1 > 0:
        data = data.replace(mark + b' "', mark + b'"')
    # Where no cell starts with one, a quotation mark means inches.
    quoted = source.quoted and (data.startswith(b'"') or b'\n"' in data or mark + b'"' in data)
    names = [str(position + 1) for position in range(len(cells) + _SPARE_CELLS)]
    own, spare = names[: len(cells)], names[len(cells) :]
    frame = pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char='"' if quoted else None,
        skip_lines=skipped,
        schema=dict.fromkeys(names, pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )
    filled = {name: pl.col(name).str.contains(r"\S") for name in names}
    frame = frame.with_row_index(ROW, skipped + 1).filter(pl.any_horizontal(filled.values()))
    overflow = pl.coalesce(pl.when(filled[name]).then(name) for name in spare)
    frame = frame.select(*own, overflow.alias(OVERFLOW), ROW)
    if not source.has_header:
        return frame
    return frame.rename(dict(zip(own, _distinct(cells), strict=True)))


def column_names(head: str, source: Source) -> list[str]:
    return _layout(head.split("\n")[:HEAD_LINES], source)[2]


def _layout(lines: list[str], source: Source) -> tuple[str, int, list[str]]:
    """The separator, and the number and cells of the table's first line."""
    known = known_names(source) if source.has_header else set()
    layouts = []
    for separator in source.separator or _SEPARATORS:
        rows = [_cells(line, separator, source.quoted) for line in lines]
        filled = [(number, cells) for number, cells in enumerate(rows) if any(cells)] or [(0, [""])]
        width, alike = Counter(len(cells) for _, cells in filled).most_common(1)[0]
        for number, cells in filled if source.has_header else filled[:1]:
            named = len(known.intersection(map(squeeze, cells)))
            if not source.has_header:
                cells = [""] * width
            regular = len(cells) == width > 1
            # Known names decide, then an even number of cells. Text holds commas, but no tabs.
            rank = (named, regular, alike * regular, separator == "\t" and regular, -number)
            layouts.append((rank, (separator, number, cells)))
    return max(layouts, key=lambda layout: layout[0])[1]


def _cells(line: str, separator: str, quoted: bool) -> list[str]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader([line], delimiter=separator, skipinitialspace=True, quoting=quoting)
    return [cell.strip() for cell in next(reader, [])]


def _distinct(names: list[str]) -> list[str]:
    """Repeated names differ by trailing spaces, so they still clash if we need that column."""
    found: list[str] = []
    for name in names:
        while name in (*found, ROW, OVERFLOW):
            name += " "
        found.append(name)
    return found
