"""Exports in which a product has a row of its own, and each of its variants another."""

import polars as pl

from maywant.offline.reading.platforms.sheet import Sheet


class Families:
    def __init__(self, sheet: Sheet, item: pl.Expr, parent: pl.Expr) -> None:
        """`parent` is the `item` of another row, or null."""
        self._sheet, self._item = sheet, item
        self.group = sheet.kept(parent)
        ids = sheet.series(item).to_frame("id").with_row_index("row").unique("id", keep="first")
        rows = self.group.replace_strict(
            ids["id"], ids["row"], default=None, return_dtype=pl.UInt32
        )
        self._row = pl.when(self.group.is_not_null()).then(rows)

    def parents(self, cells: pl.Expr) -> pl.Expr:
        own = self._sheet.kept(cells)
        return self._sheet.kept(own.gather(self._row))

    def inherited(self, cells: pl.Expr) -> pl.Expr:
        return pl.coalesce(cells, self.parents(cells))

    def attributes(self, pairs: pl.Expr) -> pl.Expr:
        """A variant's own value of an attribute replaces the parent's list of them."""
        series = self._sheet.series
        merged = []
        for own, parents in zip(
            series(pairs).to_list(), series(self.parents(pairs)).to_list(), strict=True
        ):
            given = {it["name"]: it for it in (*(parents or ()), *own) if it["value"]}
            merged.append(list(given.values()))
        return self._sheet.kept(pl.Series(merged, dtype=series(pairs).dtype))

    def leave_out_parents(self) -> None:
        """Their ids live on as `group_id`."""
        is_a_parent = self._item.is_in(self.group.drop_nulls().implode())
        self._sheet.frame = self._sheet.frame.remove(is_a_parent)
