"""Picks the phrases that name products, from where they stand in titles."""

import polars as pl

from maywant.offline.phrases.uses import phrase_uses
from maywant.offline.phrases.wordlists import CONTAINERS, QUALITY_SUFFIXES

_TINY_CATALOGUE = 60  # titles; up to here one item is enough for a one-word type
_STAND_IN_WEIGHT = 0.7

_size, _unspaced = pl.col("size"), pl.col("unspaced")


def title_phrases(tokens: pl.DataFrame, categories: pl.DataFrame) -> pl.DataFrame:
    """`item`, `query`, `key` and `weight`, which is 1 for the phrase that names an item's type.

    `modified` is true where that phrase has a word before it, as in "wool hat".
    """
    uses = _shared(phrase_uses(tokens), titles=tokens["item"].n_unique())
    uses = uses.join(categories, on="item").with_columns(
        alike=pl.len().over("phrase", pl.col("category").hash())
    )
    phrases = _counts(uses).filter(_is_whole()).filter(_names_a_product())
    # Categories such as "Sale" say little about what a thing is: trust them as far as they agree
    # with the titles.
    heads, concentration = pl.col("heads"), pl.col("concentration")
    trust = (concentration * heads**2).sum() / (heads**2).sum()
    phrases = phrases.with_columns(trust=trust.round(3)).filter(
        (concentration >= pl.col("trust") / 2) | (~_unspaced & (pl.col("head_share") > 0.7))
    )
    columns = ["phrase", "query", "key", "uses", "heads", "head_share", "trust"]
    return _weigh(uses.drop("key").join(phrases.select(columns), on="phrase"))


def _shared(uses: pl.DataFrame, titles: int) -> pl.DataFrame:
    several = 2 if titles < 2_000 else 3 if titles < 20_000 else 4
    least = pl.when((_size == 1) & (titles <= _TINY_CATALOGUE)).then(1).otherwise(several)
    return uses.filter(pl.col("head").sum().over("phrase") >= least)


def _counts(uses: pl.DataFrame) -> pl.DataFrame:
    after_same = pl.col("before").is_not_null() * pl.len().over("phrase", "before")
    return (
        uses.with_columns(after_same=after_same)
        .group_by("phrase")
        .agg(
            pl.col("size", "unspaced", "first_count", "inner_bond", "last_share").first(),
            pl.col("outer_bond").mean(),
            pl.col("after_same").max(),
            pl.col("key").min(),
            query=pl.col("spelling").drop_nulls().mode().min(),
            uses=pl.len(),
            heads=pl.col("head").sum().cast(pl.Float64),
            head_share=pl.col("head").mean(),
            concentration=pl.col("alike").max() / pl.len(),
        )
    )


def _names_a_product() -> pl.Expr:
    """Adjectives, materials and flavours are used far more often than they end a name."""
    head_share, query = pl.col("head_share"), pl.col("query").str
    quality = query.head(1).is_in(QUALITY_SUFFIXES) | query.tail(1).is_in(QUALITY_SUFFIXES)
    spaced = (head_share >= 0.4) & (pl.col("last_share") >= 0.2)
    # "Milk" also starts "milk chocolate", but there are many kinds of it.
    kinds = spaced.sum().over(pl.col("key").str.split(" ").list.last())
    spaced |= (_size == 1) & (head_share >= 0.25) & (kinds >= 5)
    return (
        pl.when(_unspaced)
        .then((head_share >= 0.2) & ~quality)
        .otherwise(spaced & ~pl.col("key").is_in(CONTAINERS))
    )


def _is_whole() -> pl.Expr:
    """A fragment nearly always follows one word, or starts in the middle of a compound."""
    # The 0.4 lets a phrase that occurs once pass.
    after_same = pl.col("after_same") / (pl.col("uses") + 0.4)
    # In "free bread", "free" holds on to "gluten" more than to "bread".
    habit = pl.when(_unspaced).then(0.04).otherwise(0.12) * pl.col("first_count")
    hold = pl.when((_size > 2) & ~_unspaced).then(0.4).otherwise(0.6) * pl.col("inner_bond")
    torn = pl.col("outer_bond") > pl.max_horizontal(hold, habit, 1)
    return pl.when(_size == 1).then(after_same < 0.8).otherwise((after_same < 0.67) & ~torn)


def _weigh(uses: pl.DataFrame) -> pl.DataFrame:
    # "Shampoo" beats "dry shampoo" by being common; "camera bag" beats "bag" by being specific.
    specific = (pl.col("alike") / (pl.col("uses") + 1)) ** pl.col("trust")
    fit = specific * pl.col("heads") ** 0.2 * pl.col("head_share") ** 0.3
    # Where the head is no known phrase, the likeliest one elsewhere in the name stands in.
    stand_in = pl.col("naming") & (pl.col("alike") > 0.1 * pl.col("uses"))
    uses = uses.filter(pl.col("head") | stand_in).with_columns(fit=fit)
    best = uses.sort("head", "fit", "place").unique("item", keep="last")
    relative = pl.col("fit") / pl.col("fit").max().over("item")
    return (
        uses.join(best, on="place", how="semi")
        .with_columns(weight=relative * pl.when("head").then(1.0).otherwise(_STAND_IN_WEIGHT))
        # "Food" is a poor name for dog food and for cat food, and so a poor query.
        .filter(pl.col("weight").max().over("phrase") > 0.65)
        .select("item", "query", "key", "weight", modified=pl.col("before").is_not_null())
    )
