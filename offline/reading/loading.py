"""One file as a frame under the shop's own column names, its rows numbered."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import polars as pl
from fastexcel import FastExcelError

from maywant.models.core.errors import DataError
from maywant.offline.reading.delimited import column_names, read_delimited
from maywant.offline.reading.discovery import DELIMITED, JSON, PARQUET, WORKBOOK, suffix
from maywant.offline.reading.formats.merchant import read_xml
from maywant.offline.reading.import_report import ROW, quoted
from maywant.offline.reading.mapping import Source
from maywant.offline.reading.workbooks import workbook_as_csv

_HEAD = 2**16  # characters


@dataclass
class File:
    path: Path
    name: str
    source: Source
    is_mapped: bool = True  # false while it belongs to no table

    def keys(self) -> list[str]:
        """The top-level names of a Parquet file or of the first JSON line, to tell its format."""
        with self._errors():
            if suffix(self.path) in PARQUET:
                return list(pl.read_parquet_schema(self.path))
            if not self._is_json():
                return []
            if self._data.lstrip().startswith(b"["):
                return pl.read_json(self._data, infer_schema_length=None).columns
            return list(self._first_record())

    def read(self, schema: pl.Schema | None = None) -> pl.DataFrame:
        """A nested format passes its `schema`, so that the rest of its fields cost nothing."""
        with self._errors():
            if suffix(self.path) in PARQUET:
                scan = pl.scan_parquet(self.path, glob=False)
                kept = [name for name in scan.collect_schema() if not schema or name in schema]
                return scan.select(kept).with_row_index(ROW, 1).collect()
            if suffix(self.path) == ".xml":
                return self._read_xml().with_row_index(ROW, 1)
            if not self._data or self._data.isspace():
                return pl.DataFrame(schema={ROW: pl.UInt32})
            if self._is_json():
                return self._read_json(schema)
            return read_delimited(self._data, self.source)

    def header(self) -> list[str]:
        """A table's column names, at little cost however long it is."""
        if suffix(self.path) not in DELIMITED:
            return self.read().columns if suffix(self.path) == WORKBOOK else self.keys()
        with self._errors(), self._open("rt", self.source.encoding) as stream:
            return column_names(stream.read(_HEAD).removeprefix("\ufeff"), self.source)

    def _open(self, mode: str, encoding: str | None = None) -> IO[Any]:
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        stream: IO[Any] = opener(self.path, mode, encoding=encoding)
        return stream

    def _read_xml(self) -> pl.DataFrame:
        with self._open("rb") as stream:
            data = stream.read()
        try:
            return read_xml(data)
        except ParseError as error:
            number, column = error.position
            line = data.split(b"\n")[number - 1][max(column - 30, 0) :].decode(errors="replace")
            fix = " A bare & must be written &amp;." if re.search(r"&(?!#?\w+;)", line[:31]) else ""
            cause = str(error).partition(":")[0]
            raise DataError(
                f"{self.name}, line {number}: bad XML, {cause}: {quoted(line)}.{fix}"
            ) from None

    def _is_json(self) -> bool:
        if suffix(self.path) in (*JSON, *DELIMITED, ".xml", WORKBOOK):
            return suffix(self.path) in JSON
        # Segment's archives are named like 1710408600.2a4f.gz.
        return self._data.startswith(b"{")

    @cached_property
    def _data(self) -> bytes:
        """The text as UTF-8 with plain line ends, which is what Polars reads."""
        if suffix(self.path) == WORKBOOK:
            return workbook_as_csv(self.path, self.name, self.source)
        with self._open("rt", self.source.encoding) as stream:
            return str(stream.read()).removeprefix("\ufeff").encode()

    def _lines(self) -> pl.DataFrame:
        lines = pl.read_lines(self._data).with_row_index(ROW, 1)
        return lines.filter(pl.col("line").str.contains(r"\S"))

    def _first_record(self) -> dict[str, object]:
        start = self._data.find(b"{")
        end = self._data.find(b"\n", start)
        try:
            return dict(json.loads(self._data[start : end if end > 0 else None]))
        except ValueError:
            return {}  # read() names the line

    def _read_json(self, schema: pl.Schema | None) -> pl.DataFrame:
        if self._data.lstrip().startswith(b"["):
            frame = pl.read_json(self._data, schema=schema, infer_schema_length=None)
            return frame.with_row_index(ROW, 1)
        try:
            frame = pl.read_ndjson(self._data, schema=schema, infer_schema_length=None)
        except pl.exceptions.SchemaError as error:
            found = str(error).partition("\n")[0].partition("; ")[2] or self._misshapen(schema)
            cause = "a field that must hold a list or an object holds something else"
            raise DataError(f"{self.name}: {cause}: {quoted(found or error)}.") from None
        except pl.exceptions.PolarsError:
            lines = self._lines()
            is_object = pl.col("line").str.json_path_match("$").str.starts_with("{")
            broken = lines.remove(is_object)
            if broken.is_empty():
                raise
            row, line = broken.row(0)
            cause = "a line must be one whole JSON object"
            raise DataError(f"{self.name}, row {row}: {cause}: {quoted(line)}.") from None
        return frame.with_columns(self._lines()[ROW])

    def _misshapen(self, schema: pl.Schema | None) -> str | None:
        """The first plain value in a top-level field that must be nested."""
        for name in (name for name, dtype in (schema or {}).items() if dtype.is_nested()):
            given = self._lines()["line"].str.json_path_match(f"$.{name}")
            if len(plain := given.filter(~given.str.contains(r"^[\[{]"))):
                return f"{name} is {plain[0]}"
        return None

    @contextmanager
    def _errors(self) -> Iterator[None]:
        setting = f"data.{self.source.table}"
        try:
            yield
        except UnicodeError as error:
            place = self.name
            if isinstance(error, UnicodeDecodeError):
                row = error.object.count(b"\n", 0, error.start) + 1
                place += f", row {row}"
            encoding = f"{setting}.encoding" if self.is_mapped else "encoding under [data]"
            raise DataError(
                f"{place}: the text is not {self.source.encoding}. Set {encoding}, for "
                'example to "cp1252" (Excel in Western Europe), "utf-16" or "gb18030".'
            ) from None
        except (
            OSError,
            EOFError,
            ValueError,
            LookupError,  # an unknown encoding in an XML declaration
            zlib.error,
            FastExcelError,
            pl.exceptions.PolarsError,
        ) as error:
            cause = repr(str(error).partition("\n")[0][:200])
            if suffix(self.path) in DELIMITED and isinstance(error, pl.exceptions.PolarsError):
                cause += f". If quotation marks are part of the text, set {setting}.quoted = false"
            raise DataError(f"{self.name} cannot be read: {cause}.") from None
