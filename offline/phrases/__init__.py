"""Queries that people might type, from the catalogue alone."""

import polars as pl

from maywant.offline.phrases.breadth import Holders
from maywant.offline.phrases.heads import title_phrases
from maywant.offline.phrases.labels import brand_queries, category_queries, name_queries
from maywant.offline.phrases.meaning import Meaning
from maywant.offline.phrases.tokens import tokenise

__all__ = ["catalogue_queries"]

_MOST_PER_ITEM = 6
_CATEGORY_WEIGHT = 0.5
_BRAND_AND_TYPE_WEIGHT = 0.45
_SCATTERED_WEIGHT = 0.4
_BRAND_WEIGHT = 0.3
_BROAD_WEIGHT = 0.02
_OWN_BRAND_SHARE = 0.4
# Where fewer titles than this end in a shared phrase, titles are names and not descriptions.
_DESCRIBED_SHARE = 0.3


def catalogue_queries(
    products: pl.DataFrame, most: int, meaning: Meaning | None = None
) -> pl.DataFrame:
    """Up to `most` queries, each with the items that it describes.

    `products` has `item`, `title`, `category` and `brand`, with nulls anywhere but in `item`. The
    result has `query`, `item` and `weight` in (0, 1], sorted by item with its best query first.
    """
    products = products.select(
        pl.col("item").cast(pl.Int32), pl.col("title", "category", "brand").cast(pl.String)
    ).sort("item")
    titled, holders = products.drop_nulls("title"), Holders.of(products)
    tokens = tokenise(titled)
    phrases = title_phrases(tokens, products.select("item", "category"), meaning)
    if len(phrases.filter("modified", weight=1)) < _DESCRIBED_SHARE * len(titled):
        phrases = name_queries(titled).with_columns(weight=1.0)
    categories = category_queries(products, tokens, phrases, meaning, holders.most)
    described = _with_categories(phrases, categories)
    # The shop's own brand, on nearly everything, narrows nothing down.
    brands = brand_queries(products).filter(
        pl.len().over("key") <= max(_OWN_BRAND_SHARE * len(products), 10)
    )
    rows = [
        described,
        _with_brand(described, _said_in_titles(brands, products)),
        _scattered(described, holders),
        brands.join(titled, on="item", how="anti").with_columns(weight=_BRAND_WEIGHT),
    ]
    return _strongest(_narrow(pl.concat(rows), holders), most)


def _said_in_titles(brands: pl.DataFrame, products: pl.DataFrame) -> pl.DataFrame:
    """A brand that titles leave out is a supplier, whom shoppers do not search for."""
    is_said = pl.col("title").str.to_lowercase().str.contains(pl.col("query"), literal=True)
    found = brands.join(products, on="item").filter(
        is_said.fill_null(True).mean().over("key") > 0.3
    )
    return found.select(brands.columns)


def _scattered(described: pl.DataFrame, holders: Holders) -> pl.DataFrame:
    """A "gel nail polish" is also a polish that has "gel" and "nail" anywhere in its title."""
    parts = pl.col("key").str.split(" ")
    heads = described.select("item", head=parts.list.last()).unique()
    phrases = described.select(
        "query", "key", word=parts.list.first(), head=parts.list.last()
    ).unique()
    pairs = heads.join(holders.words, on="item").join(
        phrases.filter(pl.col("word") != pl.col("head")), on=["word", "head"]
    )
    return holders.holding(pairs.select("item", "query", "key")).with_columns(
        weight=_SCATTERED_WEIGHT
    )


def _narrow(rows: pl.DataFrame, holders: Holders) -> pl.DataFrame:
    """A broad phrase stays only for the items that have no other."""
    is_broad = pl.col("key").is_in(holders.too_broad(rows["key"]).implode())
    weight = pl.when(is_broad).then(pl.col("weight") * _BROAD_WEIGHT).otherwise("weight")
    return rows.filter(~is_broad | is_broad.all().over("item")).with_columns(weight=weight)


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
    words = pl.col("key").str.split(" ")
    pairs = brands.join(types, on="item", suffix="_type").filter(
        pl.len().over("key", "key_type") > 1,
        words.list.set_intersection(pl.col("key_type").str.split(" ")).list.len() == 0,
        ~pl.col("query_type").str.contains("&"),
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
