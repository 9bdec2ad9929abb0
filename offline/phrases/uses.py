"""Lists where each candidate phrase occurs in titles, and what stands before it."""

import polars as pl

from maywant.offline.phrases.tokens import kind

_MOST_WORDS = 3
_MOST_CHARACTERS = 6


def phrase_uses(tokens: pl.DataFrame) -> pl.DataFrame:
    """One row per use of each phrase that ends on some title's head.

    `phrase` and `before` (the neighbouring word, if any) are hashes. `head`, `naming` and `place`
    are those of the phrase's last word, and `last_share` is how often that word is a head. Over
    all titles, `first_count` counts its first word, `outer_bond` that word after `before`, and
    `inner_bond` its first two words. `spelling` and `word_keys` are set only where it is the head.
    """
    noun_first = tokens["noun_first"].any()
    tokens = tokens.filter(kind.is_in(["word", "quality", "character"]))
    # From here on a phrase grows leftwards from its head, whatever the language.
    tokens = _with_neighbours(tokens.reverse() if noun_first else tokens)
    found = []
    for size in range(1, (_MOST_CHARACTERS if tokens["unspaced"].any() else _MOST_WORDS) + 1):
        if size > 1:
            tokens = tokens.with_columns(phrase=pl.col("phrase").shift().hash() ^ pl.col("word"))
        allowed = pl.when("unspaced").then(size > 1).otherwise(size <= _MOST_WORDS)
        uses = tokens.select(
            pl.col("item", "place", "phrase", "head", "naming", "unspaced", "last_share"),
            pl.col("before", "outer_bond", "first_count").shift(size - 1),
            inner_bond=pl.col("outer_bond").shift(max(size - 2, 0)),
            size=pl.lit(size),
            fits=allowed & (pl.col("depth") >= size - 1),
        ).filter("fits")
        heads = uses.filter("head")
        spelled = _spell(tokens, heads["place"], size, noun_first)
        uses = uses.join(heads, on="phrase", how="semi")
        found.append(uses.join(spelled, on="place", how="left"))
    return pl.concat(found)


def _with_neighbours(tokens: pl.DataFrame) -> pl.DataFrame:
    word, run, place = pl.col("word"), pl.col("run"), pl.col("place")
    follows = (run == run.shift()).fill_null(False)
    return (
        tokens.with_row_index("place")
        .with_columns(word=pl.col("key").hash())
        .with_columns(before=pl.when(follows).then(word.shift()))
        .with_columns(
            phrase=word,
            unspaced=kind == "character",
            depth=place - place.min().over("run"),
            last_share=pl.col("head").mean().over("word"),
            first_count=pl.len().over("word"),
            outer_bond=follows * pl.len().over("before", "word"),
        )
    )


def _spell(tokens: pl.DataFrame, ends: pl.Series, size: int, noun_first: bool) -> pl.DataFrame:
    steps = range(size) if noun_first else reversed(range(size))
    places = [ends - step for step in steps]
    texts = [pl.col("text").gather(place) for place in places]
    return tokens.select(
        place=ends,
        spelling=pl.when(pl.col("unspaced").gather(ends))
        .then(pl.concat_str(texts))
        .otherwise(pl.concat_str(texts, separator=" ")),
        word_keys=pl.concat_list([pl.col("key").gather(place) for place in places]),
    )
