"""Queries that people might type, from the catalogue alone."""

import polars as pl

from maywant.offline.phrases.heads import title_phrases
from maywant.offline.phrases.labels import brand_queries, category_queries, name_queries
from maywant.offline.phrases.tokens import tokenise

__all__ = ["catalogue_queries"]

_MOST_PER_ITEM = 6
_CATEGORY_WEIGHT = 0.5
_BRAND_AND_TYPE_WEIGHT = 0.45
_BRAND_WEIGHT = 0.3
# Where fewer titles than this end in a shared phrase, titles are names and not descriptions.
_DESCRIBED_SHARE = 0.3


def catalogue_queries(products: pl.DataFrame, most: int) -> pl.DataFrame:
    """Up to `most` queries, each with the items that it describes.

    `products` has `item`, `title`, `category` and `brand`, with nulls anywhere but in `item`. The
    result has `query`, `item` and `weight` in (0, 1], sorted by item with its best query first.
    """
    products = products.select(
        pl.col("item").cast(pl.Int32), pl.col("title", "category", "brand").cast(pl.String)
    ).sort("item")
    titled = products.drop_nulls("title")
    tokens = tokenise(titled)
    phrases = title_phrases(tokens, products.select("item", "category"))
    if len(phrases.filter("modified", weight=1)) < _DESCRIBED_SHARE * len(titled):
        phrases = name_queries(titled).with_columns(weight=1.0)
    described = _with_categories(phrases, category_queries(products, tokens, phrases))
    brands = brand_queries(products)
    rows = [described, _with_brand(described, brands), brands.with_columns(weight=_BRAND_WEIGHT)]
    return _strongest(pl.concat(rows), most)


def _with_categories(phrases: pl.DataFrame, categories: pl.DataFrame) -> pl.DataFrame:
    """A category that the title confirms ("bikes" for a "road bike") is the best description."""
    # Titles say "shampoo" where a menu says "shampoos".
    as_in_titles = phrases.select("key", "query").sort("query").unique("key", keep="first")
    categories = categories.update(as_in_titles, on="key")
    confirms = (" " + pl.col("key")).str.ends_with(" " + pl.col("key_right"))
    confirmed = phrases.join(categories, on="item").filter(confirms)["item"].implode()
    is_confirmed = pl.when(pl.col("item").is_in(confirmed))
    weight = pl.col("weight") * is_confirmed.then(0.9).otherwise(1.0)
    return pl.concat(
        [
            phrases.select("item", "query", "key", weight=weight),
            categories.with_columns(weight=is_confirmed.then(1.0).otherwise(_CATEGORY_WEIGHT)),
        ]
    )


def _with_brand(described: pl.DataFrame, brands: pl.DataFrame) -> pl.DataFrame:
    """Brand and type, where several items share both."""
    types = described.sort("weight", "key", descending=True).unique("item", keep="first")
    pairs = brands.join(types, on="item", suffix="_type").filter(
        pl.len().over("key", "key_type") > 1,
        ~pl.col("key_type").str.contains(pl.col("key"), literal=True),
    )
    return pairs.select(
        "item",
        query=pl.format("{} {}", "query", "query_type"),
        key=pl.format("{} {}", "key", "key_type"),
        weight=_BRAND_AND_TYPE_WEIGHT,
    )


def _strongest(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """One spelling for each query, and the `most` queries that describe the most."""
    # Whole numbers add up to the same total in any order.
    rows = rows.with_columns(points=(pl.col("weight") * 1_000).ceil().cast(pl.Int64))
    spellings = rows.group_by("key", "query").agg(pl.col("points").sum(), pl.col("item").min())
    # The search tells "hair brush" from "hairbrush" and "knife" from "knives", so their items
    # cannot be pooled; only the commoner form stays.
    form = pl.col("key").str.replace_all(" ", "").str.replace("(ve|fe)$", "f")
    chosen = (
        spellings.with_columns(total=pl.col("points").sum().over("key"))
        .sort("total", "points", "item", "query", descending=[True, True, False, False])
        .filter(form.is_first_distinct())
        .head(max(most, 0))
        .select("key", "query")
    )
    return (
        rows.group_by("item", "key")
        .agg(weight=(pl.col("points").max() / 1_000).cast(pl.Float32))
        .join(chosen, on="key")
        .sort("item", "weight", "query", descending=[False, True, False])
        .filter(pl.int_range(pl.len()).over("item") < _MOST_PER_ITEM)
        .select("query", "item", "weight")
    )
