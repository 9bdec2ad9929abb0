"""Names each product by what its title's words mean, wherever in the title they stand."""

import polars as pl

from maywant.offline.phrases.meaning import PLURAL_THINGS, Meaning
from maywant.offline.phrases.tokens import kind
from maywant.offline.phrases.wordlists import CONTAINERS

_ROUNDS, _FEW = 4, 30
_USUAL_FIT, _LIKELY_A_THING = 0.6, 0.5
_CLEAR_WORD, _CLEAR_VAGUE_WORD, _CLEAR_PHRASE = 0.75, 0.53, 0.36

_is_vague = (pl.col("need_a_modifier") > 0.5) | pl.col("key").is_in(CONTAINERS)
_is_a_thing = pl.col("known") & (pl.col("things") > 0)


def with_roles(tokens: pl.DataFrame, meaning: Meaning, several: int) -> pl.DataFrame:
    """The tokens with their words' roles and `fit`, and each title's `head` chosen by those."""
    tokens = tokens.with_columns(near_head=pl.col("head") | pl.col("head").shift(-1))
    words = tokens.filter(kind == "word").with_columns(
        query=pl.col("text").mode().min().over("key")
    )
    words = words.filter((pl.len().over("key") >= several) | pl.col("near_head").any().over("key"))
    about = (
        meaning.roles(words["query"])
        .join(meaning.fits(words), left_on="text", right_on="query")
        .join(words.select("key", text="query").unique(), on="text")
    )
    tokens = tokens.join(about.drop("text"), on="key", how="left", maintain_order="left")
    tokens = tokens.with_columns(
        pl.col("things", "need_a_modifier", "purposes", "fit").fill_null(0),
        pl.col("decor").fill_null(1),
        pl.col("known").fill_null(False),
    ).with_row_index("place")
    is_plural = pl.col("text").is_in(PLURAL_THINGS)
    tokens = tokens.with_columns(
        pl.col("need_a_modifier", "purposes", "decor") * ~is_plural,
        things=pl.max_horizontal("things", is_plural),
    )
    tokens = tokens.with_columns(starts=pl.col("item").is_first_distinct())
    is_a_maker = ~pl.col("known") & (pl.col("starts").sum() > 0.7 * pl.len() + 1).over("key")
    tokens = tokens.with_columns(
        pl.col("things", "need_a_modifier") * ~is_a_maker,
        decor=pl.max_horizontal("decor", is_a_maker),
    )
    is_meant = pl.col("place").is_in(_heads(tokens.filter(kind == "word")).implode())
    is_unspaced = (pl.col("head") & (kind == "character")).any().over("item")
    tokens = tokens.with_columns(head=pl.when(is_unspaced).then("head").otherwise(is_meant))
    return _without_decor(tokens.drop("place"), several)


def _without_decor(tokens: pl.DataFrame, several: int) -> pl.DataFrame:
    """It ends a phrase, unless it holds on to the next word, as in "french door"."""
    pairs = pl.len().over("key", pl.col("key").shift(-1).hash())
    bond = pairs / pl.len().over("key")
    # The shop's own name stands in many titles, and says nothing of any.
    is_everywhere = pl.len().over("key") > 0.3 * max(tokens["item"].n_unique(), 100)
    is_plain = (pl.col("decor") < 0.45) & (pl.col("known") | (bond >= 0.1)) & (kind == "word")
    describes = (is_plain | ((bond >= 0.5) & (pairs > several))) & ~is_everywhere
    stays = describes | pl.col("head") | ~kind.is_in(["word", "quality"])
    return tokens.with_columns(
        run=pl.struct("run", stays).rle_id(), kind=pl.when(stays).then(kind).otherwise(None)
    )


def _heads(words: pl.DataFrame) -> pl.Series:
    """A product is one kind of thing, so its title's words compete to say which.

    A word that loses in most titles, as "apples" does beside "bag" and "mug", loses in the rest.
    """
    follows = (pl.col("place").diff() == 1) & (pl.col("run").diff() == 0)
    pairs = pl.len().over("key", pl.when(follows).then(pl.col("key").shift()).hash())
    may_name = (pl.col("things") + pl.col("need_a_modifier")).clip(0, 1)
    last = (pl.col("head").sum().over("key") + 0.3) / (pl.len().over("key") + 1)
    words = words.with_columns(
        evidence=0.4 * may_name
        - 0.3 * pl.col("decor")
        + 0.3 * pl.col("fit")
        + 0.4 * pl.col("naming"),
        at_the_end=pl.col("head") * (0.03 + 0.3 * last),
        # How surely the word before only describes this one, as "cake" does in "cake stand".
        described=follows * (1 - 0.5 / pairs) * (1 - pl.col("decor")),
        least=pl.max_horizontal(last * ~pl.col("key").is_in(CONTAINERS), 0.6 * _is_vague),
        wins="head",
    )
    for _ in range(_ROUNDS):
        share = (pl.col("wins").sum().over("key") + 0.3) / (pl.len().over("key") + 1)
        words = words.with_columns(share=share)
        leads_on = (pl.max_horizontal("share", "least") * pl.col("described")).shift(-1)
        # If a word often wins from the middle of a title, a design's name tends to follow it.
        inside = ~pl.col("head")
        wins_inside = (pl.col("wins") & inside).sum().over("key") / (inside.sum().over("key") + 2)
        leads_on *= 1 - wins_inside * ~pl.col("known").shift(-1)
        is_orderly = pl.col("wins").filter("head").mean() ** 2
        score = pl.col("evidence") + 0.2 * pl.col("share") + is_orderly * pl.col("at_the_end")
        # What the other products of its category are: chips, if this has "chips" and "vinegar".
        others = pl.col("wins").sum().over("key", "category") - pl.col("wins")
        in_category = others / pl.col("item").n_unique().over("category")
        score += 0.5 * in_category.sqrt() * pl.col("category").is_not_null()
        score -= 0.6 * leads_on.fill_null(0)
        words = words.with_columns(score=score.round(6)).with_columns(
            wins=pl.col("place") == pl.col("place").get(pl.col("score").arg_max()).over("item")
        )
    return words.filter("wins")["place"]


def clear_phrases(
    phrases: pl.DataFrame, uses: pl.DataFrame, tokens: pl.DataFrame, meaning: Meaning, several: int
) -> pl.DataFrame:
    """Those that name a thing: "cake stand", but not "stand" or "heart".

    One that `is_spare` is vague or rare, and only good enough for an item that has no other.
    """
    roles = (
        tokens.filter(pl.col("head").any().over("key"))
        .sort("head", "things", descending=True, maintain_order=True)
        .group_by("key")
        .agg(
            pl.col("things", "need_a_modifier", "purposes", "decor", "known", "fit").first(),
            wins=pl.col("head").sum(),
            share=pl.col("head").mean(),
        )
    )
    # No few words say much of long titles, so fits count beside that of the catalogue's things.
    usual = roles.filter(_is_a_thing, pl.col("wins") >= several).select(pl.median("fit")).item()
    fit, share = pl.col("fit") * max(_USUAL_FIT / (usual or 1), 1), pl.col("share")
    # Enough titles show a word to be a head, whatever the examples say.
    is_shown = (pl.col("wins") >= several) & (share >= 0.3 + 0.3 * pl.col("decor"))
    is_shown &= pl.col("purposes") < 0.6
    is_clear = fit + 0.4 * (pl.col("things") - pl.col("decor")) + 0.2 * share >= _CLEAR_WORD
    is_likely = is_shown & is_clear & (pl.col("things") > _LIKELY_A_THING)
    # A "sorbet" among face creams is a flavour.
    is_no_stray = (pl.col("wins") >= several) | (pl.col("fit") >= _CLEAR_VAGUE_WORD)
    is_a_query = ~_is_vague & ((_is_a_thing & is_no_stray & (fit >= _CLEAR_PHRASE)) | is_likely)
    stands_alone = is_a_query | (
        _is_vague & is_shown & (pl.col("fit") >= _CLEAR_VAGUE_WORD) & (pl.col("wins") <= _FEW)
    )
    is_a_word = pl.col("size") == 1
    phrases = phrases.filter(
        pl.when(is_a_word)
        .then(_ends_on(roles.filter(stands_alone)))
        .when(pl.col("heads") >= several)
        .then(_ends_on(roles.filter(_is_vague | _is_a_thing | is_shown)))
        .otherwise(_ends_on(roles.filter(_is_vague | _is_a_thing, "known")))
    )
    fits = meaning.fits(uses.join(phrases, on="phrase").select("item", "query"))
    # One or two titles vouch for a phrase only if it says most of what they say.
    least = pl.when(pl.col("heads") < several).then(_CLEAR_VAGUE_WORD).otherwise(_CLEAR_PHRASE)
    # "Coat" is no name where most coats are top coats.
    is_half_a_name = (pl.col("after_same") > 0.5 * pl.col("uses")) & (pl.col("uses") > 10)
    is_vague = ~_ends_on(roles.filter(is_a_query))
    return (
        phrases.join(fits, on="query")
        .filter(pl.when(is_a_word).then(~is_half_a_name).otherwise(fit >= least))
        .with_columns(
            is_spare=pl.when(is_a_word).then(is_vague).otherwise(pl.col("heads") < several)
        )
    )


def _ends_on(words: pl.DataFrame) -> pl.Expr:
    return pl.col("word_keys").list.last().is_in(words["key"].implode())
