"""What the platforms' translations share: cells by name, and the rules for ids and sales."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final

import polars as pl

from maywant.offline.reading import values
from maywant.offline.reading.import_report import PLACE, ImportReport
from maywant.offline.reading.mapping import Source
from maywant.offline.reading.names import squeeze
from maywant.offline.reading.times import is_running, with_times

NOTHING: Final = pl.lit(None, pl.String)
NOT_ON_SALE: Final = "a draft, or hidden from shoppers"


class Sheet:
    """A file's cells, whatever the case and spacing of its header. It notes what was read."""

    def __init__(self, frame: pl.DataFrame, source: Source, report: ImportReport) -> None:
        self.source, self.report = source, report
        own = [it for it in frame.columns if it not in PLACE and not frame[it].dtype.is_nested()]
        self._unread = {squeeze(name): name for name in reversed(own)}
        self.frame = frame.select(PLACE).with_columns(
            _cells(frame[name]).alias(short) for short, name in self._unread.items()
        )

    @property
    def unread(self) -> list[str]:
        return list(reversed(self._unread.values()))

    def has(self, *names: str) -> bool:
        return any(squeeze(name) in self.frame for name in names)

    def numbered(self, pattern: str) -> list[int]:
        """The numbers in the columns that are named like `option(\\d+)name`."""
        found = (re.fullmatch(pattern, name) for name in self.frame.columns)
        return sorted(int(it[1]) for it in found if it)

    def text(self, *names: str) -> pl.Expr:
        """The first of these columns that is filled."""
        there = [short for short in map(squeeze, names) if short in self.frame]
        for short in there:
            self._unread.pop(short, None)
        return pl.coalesce(*there, NOTHING)

    def word(self, *names: str) -> pl.Expr:
        """In lower case, and empty where there is none."""
        return self.text(*names).str.to_lowercase().fill_null("")

    def number(self, name: str, *others: str) -> pl.Expr:
        return self.parsed(name, self.text(name, *others))

    def parsed(self, name: str, cells: pl.Expr) -> pl.Expr:
        frame = self.frame.select(PLACE).with_columns(self.series(cells).alias(name))
        return self.kept(values.numbers(frame, name, self.source, self.report))

    def is_running(self, first: str, last: str, *other_dates: str) -> pl.Expr:
        """Whether today lies between two columns' days. Other dates may tell day from month."""
        edges = [self._days(name) for name in (first, last)]
        if not any(it["date"].count() for it in edges):
            return pl.lit(True)
        dates = pl.concat([*edges, *map(self._days, other_dates)]).with_row_index("place")
        source = self.source.model_copy(update={"timezone": "UTC"})
        read = with_times(dates, "date", source, self.report)
        days = dates.select("place").join(read, "place", "left", maintain_order="left")["date"]
        size = len(self.frame)
        return is_running(*(self.kept(days.slice(it, size).dt.date()) for it in (0, size)))

    def _days(self, name: str) -> pl.DataFrame:
        text = self.text(name).str.replace(r"[ ,T]+\d\d?:\d\d.*$", "")
        if not self.source.date_format:
            text = text.str.replace(r"^(\d\d?[/.]\d\d?[/.])(\d\d)$", "${1}20${2}")
        return self.select(date=text)

    def series(self, cells: pl.Expr) -> pl.Series:
        return self.frame.with_columns(_cells=cells)["_cells"]

    def kept(self, cells: pl.Expr | pl.Series) -> pl.Expr:
        """As a column, so that it stays with its row when others are left out."""
        name = f"_{self.frame.width}"
        self.frame = self.frame.with_columns(cells.alias(name))
        return pl.col(name)

    def leave_out(self, where: pl.Expr, cause: str, show: pl.Expr) -> None:
        shown = self.frame.with_columns(_shown=show, _out=where)
        self.frame = self.report.exclude(shown, pl.col("_out"), cause, "_shown").drop(
            "_shown", "_out"
        )

    def select(self, **columns: pl.Expr) -> pl.DataFrame:
        return self.frame.with_columns(**columns).select(*PLACE, *columns)


def _cells(column: pl.Series) -> pl.Series:
    """Exports put an apostrophe before what a spreadsheet would take for a number or a formula."""
    text = column.cast(pl.String).str.strip_chars().str.replace(r"^'([-+=@\d])", "${1}")
    return text.str.replace(r"^(-?\d+)\.0$", "${1}").replace("", None)


@dataclass(frozen=True)
class Export:
    """A translation gives our columns, and may add these:

    other_ids  of an item: what else orders and trackers call it
    cancelled  of an order's line: true if it is no purchase after all
    """

    format: str
    table: str
    marks: Sequence[str]  # each lists columns, as `squeeze` spells them, of which it has one
    translate: Callable[[Sheet], pl.DataFrame]

    def fits(self, names: set[str]) -> bool:
        return all(names.intersection(mark.split()) for mark in self.marks)


def own_sku(sku: pl.Expr, otherwise: pl.Expr) -> pl.Expr:
    """An item goes by its SKU, unless it has none or an earlier row has the same."""
    return pl.when(sku.is_not_null() & sku.is_first_distinct()).then(sku).otherwise(otherwise)


def pairs(*named: tuple[str | pl.Expr, pl.Expr]) -> pl.Expr:
    """Attributes, as a list of names with values."""
    return pl.concat_list(
        pl.struct(name=pl.lit(name) if isinstance(name, str) else name, value=value)
        for name, value in named
    )


def one_category(name: pl.Expr) -> pl.Expr:
    """So that its commas do not part it."""
    return name.str.replace_all(",", "\\,", literal=True)


def first_link(links: pl.Expr) -> pl.Expr:
    return links.str.extract(r"^(.+?)(?:,\s*(?:https?:)?//|,\s|\|\s*http|$)")


def order_lines(
    sheet: Sheet, order: pl.Expr, shopper: pl.Expr, cancelled: pl.Expr, **columns: pl.Expr
) -> pl.DataFrame:
    """A guest who left no address is a shopper of their own, so the order still teaches."""
    name = "order " + order
    return sheet.select(
        action=pl.lit("purchase"),
        user_id=pl.coalesce(shopper, name),
        event_id=name,
        cancelled=(cancelled | (columns["quantity"] <= 0)).fill_null(False),
        **columns,
    )
