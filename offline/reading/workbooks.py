"""A workbook's sheet as CSV, so that one reader finds the header and the spellings of both."""

from pathlib import Path

import fastexcel
import polars as pl

from maywant.models.core.errors import DataError
from maywant.offline.reading.delimited import HEAD_LINES
from maywant.offline.reading.import_report import quoted
from maywant.offline.reading.mapping import Source
from maywant.offline.reading.names import known_names, squeeze


def workbook_as_csv(path: Path, name: str, source: Source) -> bytes:
    book = fastexcel.read_excel(path)
    wanted = [it for it in book.sheet_names if source.sheet in (None, it)]
    sheets = (book.load_sheet(it, header_row=None, skip_rows=0, dtypes="string") for it in wanted)
    filled = [it for it in sheets if it.height and (source.sheet or it.visible == "visible")]
    if len(filled) > 1:  # the others may be notes or a cover
        filled = [it for it in filled if _has_a_header(it.to_polars(), source)] or filled
    if len(filled) > 1 or not wanted:
        raise DataError(
            f"{name} has the sheets {', '.join(map(quoted, book.sheet_names))}. "
            f"Set data.{source.table}.sheet to one of them."
        )
    if not filled:
        return b""
    cells = filled[0].to_polars()
    return cells.write_csv(include_header=False, separator=source.separator or ",").encode()


def _has_a_header(cells: pl.DataFrame, source: Source) -> bool:
    texts = (cell for row in cells.head(HEAD_LINES).rows() for cell in row if cell)
    return not known_names(source).isdisjoint(map(squeeze, texts))
