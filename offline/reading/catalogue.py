"""The items table: checked from the shop's files, or derived from what its events say."""

from typing import Final

import polars as pl

from maywant.offline.reading import attributes, values
from maywant.offline.reading.import_report import PLACE, ImportReport
from maywant.offline.reading.joining import OTHER_IDS
from maywant.offline.reading.mapping import DESCRIPTIONS
from maywant.offline.reading.schema import ITEMS
from maywant.offline.reading.sources import Batch

CLEANERS: Final = {
    "item_id": values.ids,
    "group_id": values.ids,
    "title": values.label,
    "category": values.category,
    "brand": values.label,
    "image_url": values.text,
    "url": values.text,
    "barcode": values.ids,
    "description": values.description,
}


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Exactly the columns of `schema`, null where `frame` has none."""
    if frame.is_empty():
        return pl.DataFrame(schema=schema)
    absent = {name: pl.lit(None, dtype) for name, dtype in schema.items() if name not in frame}
    return frame.with_columns(**absent).select(schema.names())


def newest_rows(frame: pl.DataFrame, key: str, report: ImportReport) -> pl.DataFrame:
    """One row for each id: the last one of the last file."""
    frame = report.reject(frame.sort(PLACE), pl.col(key).is_null(), f"no {key}", key)
    frame = values.without_broken_ids(frame, key, report)
    cause = f"a later row has the same {key}"
    return report.exclude(frame, ~pl.col(key).is_last_distinct(), cause, key).drop(PLACE)


def check_items(batches: list[Batch], report: ImportReport) -> pl.DataFrame:
    """ITEMS, and OTHER_IDS where a platform's export has them."""
    if not batches:
        return pl.DataFrame(schema=ITEMS)
    items = pl.concat([_typed(batch, report) for batch in batches], how="diagonal_relaxed")
    items = newest_rows(items, "item_id", report)
    return conform(items, ITEMS).with_columns(items.select(pl.col(f"^{OTHER_IDS}$")))


def _typed(batch: Batch, report: ImportReport) -> pl.DataFrame:
    frame = batch.frame
    columns = [clean(frame[name]) for name, clean in CLEANERS.items() if name in frame]
    if "price" in frame:
        columns.append(values.numbers(frame, "price", batch.source, report))
    if "in_stock" in frame:
        columns.append(values.flags(frame, "in_stock", report))
    if (found := attributes.gathered(frame, report)) is not None:
        columns.append(found)
    return frame.with_columns(columns).select(pl.exclude(f"^{attributes.PREFIX}.*$"))


def sightings(events: pl.DataFrame, by_name: bool) -> pl.DataFrame | None:
    """How often the events gave each description of an item."""
    described = [name for name in DESCRIPTIONS if name in events]
    if "item_id" not in events:
        return None
    rows = events.lazy().drop_nulls("item_id")
    if "quantity" in events:  # stock corrections have remarks for titles: "damaged"
        rows = rows.remove(pl.col("quantity") <= 0)
    return rows.group_by("item_id", *described).len().with_columns(by_name=by_name).collect()


def derive_items(seen: list[pl.DataFrame]) -> pl.DataFrame:
    """Each item's commonest description. The items seen most come first."""
    if not seen:
        return pl.DataFrame(schema=ITEMS)
    rows = pl.concat(seen, how="diagonal")
    items = rows.group_by("item_id").agg(pl.col("len").sum(), pl.col("by_name").any())
    described = [name for name in DESCRIPTIONS if name in rows and rows[name].count()]
    if not described:
        return pl.DataFrame(schema=ITEMS)
    for name in described:
        items = items.join(_commonest(rows, name), on="item_id", how="left")
    items = items.sort("len", "item_id", descending=[True, False])
    if "title" in items:
        # A tracker often knows one product by one id on its page and by its variants' in the cart.
        shared = pl.col("by_name") & pl.col("title").is_not_null() & pl.col("title").is_duplicated()
        items = items.with_columns(
            group_id=pl.when(shared).then(pl.col("item_id").first().over("title"))
        )
    return conform(items, ITEMS)


def _commonest(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    rows = rows.filter(pl.col(name) > 0) if name == "price" else rows.drop_nulls(name)
    counts = rows.group_by("item_id", name).agg(pl.col("len").sum())
    # An item is listed under "Sale" and "New" too. The deepest path says most about it.
    depth = [pl.col(name).str.count_matches(" > ")] if name == "category" else []
    ranked = counts.sort(*depth, "len", name, descending=True)
    return ranked.unique("item_id", keep="first").select("item_id", name)
