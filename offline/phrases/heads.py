"""Picks the phrases that name products, from where they stand in titles."""

import polars as pl

from maywant.offline.phrases.meaning import Meaning
from maywant.offline.phrases.naming import clear_phrases, with_roles
from maywant.offline.phrases.uses import phrase_uses
from maywant.offline.phrases.wordlists import CONTAINERS, QUALITY_SUFFIXES

_TINY_CATALOGUE = 60  # titles; up to here one item is enough for a one-word type
_STAND_IN_WEIGHT = 0.7

_size, _unspaced = pl.col("size"), pl.col("unspaced")


def title_phrases(
    tokens: pl.DataFrame, categories: pl.DataFrame, meaning: Meaning | None
) -> pl.DataFrame:
    """`item`, `query`, `key` and `weight`, which is 1 for the phrase that names an item's type.

    `modified` is true where that phrase has a word before it, as in "wool hat".
    """
    titles = tokens["item"].n_unique()
    several = 2 if titles < 2_000 else 3 if titles < 20_000 else 4
    if meaning:
        tokens = tokens.join(categories, on="item", maintain_order="left")
        tokens = with_roles(tokens, meaning, several).drop("category")
    uses = _shared(phrase_uses(tokens), several, titles <= _TINY_CATALOGUE, bool(meaning))
    uses = uses.join(categories, on="item").with_columns(
        alike=pl.len().over("phrase", pl.col("category").hash())
    )
    is_too_rare_to_tell = (pl.col("uses") < several) & (_size == 2) & bool(meaning)
    phrases = _counts(uses).filter(_is_whole() | is_too_rare_to_tell)
    if meaning:
        return _weigh_by_fit(uses, clear_phrases(phrases, uses, tokens, meaning, several))
    phrases = _of_one_category(phrases.filter(_names_a_product()))
    columns = ["phrase", "query", "key", "uses", "heads", "head_share", "trust"]
    return _weigh(uses.join(phrases.select(columns), on="phrase"))


def _of_one_category(phrases: pl.DataFrame) -> pl.DataFrame:
    """Categories such as "Sale" say little: they count as far as they agree with the titles."""
    heads, concentration = pl.col("heads"), pl.col("concentration")
    trust = (concentration * heads**2).sum() / (heads**2).sum()
    return phrases.with_columns(trust=trust.round(3)).filter(
        (concentration >= pl.col("trust") / 2) | (~_unspaced & (pl.col("head_share") > 0.7))
    )


def _shared(uses: pl.DataFrame, several: int, is_tiny: bool, is_judged: bool) -> pl.DataFrame:
    """Fewer titles will do for what the text encoder is to judge."""
    for_a_word = 1 if is_tiny or is_judged else several
    for_a_pair = several if not is_judged else 1 if several < 4 else 3
    least = _size.replace_strict({1: for_a_word, 2: for_a_pair}, default=several)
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
            word_keys=pl.col("word_keys").get(pl.col("spelling").arg_min()),
            query=pl.col("spelling").drop_nulls().mode().min(),
            uses=pl.len(),
            heads=pl.col("head").sum().cast(pl.Float64),
            head_share=pl.col("head").mean(),
            concentration=pl.col("alike").max() / pl.len(),
        )
        .with_columns(key=pl.col("word_keys").list.join(" "))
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


def _weigh_by_fit(uses: pl.DataFrame, phrases: pl.DataFrame) -> pl.DataFrame:
    """Where the head gives no good phrase, one from elsewhere in the name stands in."""
    worth, is_spare = pl.col("fit") ** 2 * pl.col("heads") ** 0.25, pl.col("is_spare")
    choice = pl.when("head").then(is_spare.cast(int)).when("naming", ~is_spare).then(2)
    weight = worth / worth.max().over("item") * pl.when("head").then(1).otherwise(_STAND_IN_WEIGHT)
    return (
        uses.join(phrases, on="phrase")
        .filter(choice == choice.min().over("item"))
        .select("item", "query", "key", weight=weight, modified=True)
    )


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
