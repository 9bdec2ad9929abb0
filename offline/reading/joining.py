"""Events that call the catalogue's items by another id, or only by name."""

from typing import Final

import orjson
import polars as pl

from maywant.offline.reading.import_report import ImportReport, quoted

OTHER_IDS: Final = "other_ids"
# What shop platforms send to GA4: shopify_US_PRODUCT_VARIANT, gla_PRODUCT, wc_post_id_PRODUCT.
_WRAPPED = r"(?i)^(?:shopify_[a-z]{2}_\d+|gla|(?:.*_)?wc_post_id|woocommerce_gpf)_(\d+)$"


def with_catalogue_ids(
    events: pl.DataFrame, items: pl.DataFrame, described: pl.DataFrame, report: ImportReport
) -> pl.DataFrame:
    """`described` is what the events say of their items. A doubtful match is no match."""
    if items.is_empty() or events.is_empty():
        return events
    known = pl.concat([items["item_id"], items["group_id"]]).drop_nulls().implode()
    strangers = events.select(pl.col("item_id").unique()).remove(pl.col("item_id").is_in(known))
    if strangers.drop_nulls().is_empty():
        return events
    strangers = strangers.join(described.select("item_id", "title"), on="item_id", how="left")
    meanings, item = _meanings(items), pl.col("item_id")
    found = pl.coalesce(
        clue.str.to_lowercase().replace_strict(*meanings, default=None, return_dtype=pl.String)
        for clue in (item, item.str.extract(_WRAPPED), pl.col("title"))
    )
    matches = strangers.select(item, found=found).drop_nulls().sort("item_id")
    if matches.is_empty():
        return events
    report.warnings.append(
        f"{len(matches):,} of the events' item ids were matched to the catalogue by another id or "
        f"by name, such as {quoted(matches['item_id'][0])} to {quoted(matches['found'][0])}."
    )
    theirs, ours = matches
    return events.with_columns(
        item.replace(theirs, ours), pl.col("item_ids").list.eval(pl.element().replace(theirs, ours))
    )


def _meanings(items: pl.DataFrame) -> list[pl.Series]:
    """Each name that only one product has, with its variant's id if only one variant has it."""
    skus = pl.Series([_skus(it) for it in items["attributes"]], dtype=pl.List(pl.String))
    rows = items.with_columns(skus=skus, product=pl.coalesce("group_id", "item_id"))
    columns = ["item_id", "product", "barcode", "title", "skus", *({OTHER_IDS} & {*items.columns})]
    names = pl.concat(
        rows.select("item_id", "product", name=pl.concat_list(column)).explode("name")
        for column in columns
    )
    variant, product = pl.col("item_id"), pl.col("product")
    meant = (
        names.drop_nulls("name")
        .group_by(pl.col("name").str.to_lowercase())
        .agg(
            pl.when(variant.n_unique() == 1)
            .then(variant.first())
            .when(product.n_unique() == 1)
            .then(product.first())
        )
    )
    return meant.drop_nulls().get_columns()


def _skus(attributes: str | None) -> list[str]:
    found = orjson.loads(attributes) if attributes else {}
    return [it for name, values in found.items() if name.lower() in ("sku", "mpn") for it in values]
