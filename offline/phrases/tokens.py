"""Splits titles into words, and finds the word on which each title's product name ends."""

import polars as pl

from maywant.models.text.normalization import fold, is_unspaced, phrase_key
from maywant.offline.phrases.wordlists import (
    AMOUNTS,
    CONNECTIVES,
    FILLERS,
    OF,
    PREPOSITIONS,
    QUALITIES,
    ROMANCE_PREPOSITIONS,
)

_ASIDE = r"\s*(?:[(\[【][^)\]】]*[)\]】]|&#?\w+;)\s*"  # brackets, and HTML entities
_CLAUSE_BREAK = r"[,;:|!]|\s[-–—/]\s|\s{2,}"
_UNIT_SHARE = 0.6  # of a short word's uses that follow a number
_LONG_RUN = 6  # characters; a brand or an origin is shorter

_KIND = pl.Enum(["word", "quality", "character", "measure", "preposition", "break", "other"])
kind = pl.col("kind")


def tokenise(titles: pl.DataFrame) -> pl.DataFrame:
    """One row per token of each `title`, in order; a script without spaces has one per character.

    Columns: `item`, `text`, `key`, `kind`; `run`, which numbers the unbroken stretches of words;
    `naming`, true until a preposition; `head`, true for at most one token of a title; and
    `noun_first`, the same for the whole catalogue.
    """
    text = titles["title"].str.replace_all("[™®©]", "").str.normalize("NFKC").str.to_lowercase()
    # The underscore keeps the class from being empty.
    unspaced = "[_{}]".format("".join(sorted(filter(is_unspaced, set(text.str.join().item())))))
    letter = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{unspaced}]"
    noun_first = _is_noun_first(text)
    # In other languages "de" comes only in borrowed names: "eau de toilette".
    joint = "[-'’&/]" if noun_first else "(?:[-'’&/]| de )"
    token = rf"{letter}+(?:{joint}{letter}+|[.,]\p{{N}}{letter}*)*|{_CLAUSE_BREAK}|[^\s.]"
    # A star stands where a phrase must end and the clause goes on.
    text = text.str.replace_all(_ASIDE, "*").str.replace_all(rf"({unspaced})[\s.]", "${1}*")
    text = text.str.replace_all(r" w/(?:o\b)?", " with ")
    tokens = titles.select("item", text=text.str.extract_all(token)).explode("text").drop_nulls()
    tokens = _mark_measures(tokens.join(_vocabulary(tokens), on="text", maintain_order="left"))
    group = pl.when(kind.is_in(["word", "quality"])).then(0).when(kind == "character").then(1)
    tokens = _mark_heads(tokens.with_columns(run=pl.struct("item", group).rle_id()), noun_first)
    return tokens.with_columns(noun_first=noun_first)


def _is_noun_first(titles: pl.Series) -> bool:
    def uses(prepositions: frozenset[str]) -> float:
        return float(titles.str.contains_any([f" {word} " for word in prepositions - OF]).sum())

    return uses(ROMANCE_PREPOSITIONS) > max(uses(PREPOSITIONS), len(titles) / 50, 1)


def _vocabulary(tokens: pl.DataFrame) -> pl.DataFrame:
    text = tokens["text"].unique()
    has_digit = text.str.contains(r"\p{N}")
    spelled = text.filter(~has_digit)
    keys = [phrase_key(token) for token in spelled]
    kinds = [_kind(token, key) for token, key in zip(spelled, keys, strict=True)]
    known = pl.DataFrame(
        {"text": spelled, "key": keys, "kind": kinds},
        schema={"text": pl.String, "key": pl.String, "kind": _KIND},
    )
    is_break = pl.col("text").str.contains(f"^(?:{_CLAUSE_BREAK})$")
    return (
        text.to_frame()
        .join(known, on="text", how="left")
        .with_columns(
            kind=pl.when(is_break).then(pl.lit("break", _KIND)).otherwise(kind.fill_null("measure"))
        )
    )


def _kind(token: str, key: str) -> str:
    folded = fold(token)
    if folded in PREPOSITIONS or folded in ROMANCE_PREPOSITIONS:
        return "preposition"
    if not key or folded in CONNECTIVES or key.split()[-1] in FILLERS:
        return "other"
    if is_unspaced(token):
        return "character"
    if len(key) == 1 or "/" in token:
        return "other"
    return "quality" if QUALITIES.issuperset(key.split()) else "word"


def _mark_measures(tokens: pl.DataFrame) -> pl.DataFrame:
    """Counts units ("12 in", "2盒") and amounts ("set of 6") as measures, like their numbers."""
    same_title = pl.col("item") == pl.col("item").shift()
    after_number = (same_title & (kind.shift() == "measure")).fill_null(False)
    tokens = tokens.with_columns(after_number=after_number)
    share = pl.col("after_number").sum().over("key") / (pl.len().over("key") + 0.5)
    unit = (share > _UNIT_SHARE) & (pl.col("key").str.len_chars() <= 5) & (kind != "preposition")
    counted = (pl.col("key") == "in") | ((kind == "character") & (share > 0.1))
    amount = pl.col("key").shift().is_in(AMOUNTS)
    of = same_title & pl.col("text").is_in(OF) & ((kind.shift(-1) == "measure") | amount)
    measure = (
        (unit & (kind != "character")) | (pl.col("after_number") & counted) | of | of.shift(-1)
    )
    return tokens.with_columns(
        kind=pl.when(measure & (kind != "break")).then(pl.lit("measure", _KIND)).otherwise(kind)
    ).drop("after_number")


def _mark_heads(tokens: pl.DataFrame, noun_first: bool) -> pl.DataFrame:
    """The head is the last word of the first clause, or the first word where nouns come first.

    A title without spaces strings selling points together: its first long run is the name.
    """
    place, stretch = pl.col("place"), pl.col("stretch")
    tokens = tokens.with_row_index("place")

    def first(condition: pl.Expr) -> pl.Expr:
        return pl.when(condition).then(place).min().over("item").fill_null(len(tokens))

    tokens = tokens.with_columns(
        begun=place >= first(kind.is_in(["word", "character"])),
        stretch=pl.when(kind == "character").then(pl.len().over("run").clip(0, _LONG_RUN)),
    ).with_columns(
        naming=place < first(pl.col("begun") & (kind == "preposition")),
        first_clause=place < first(pl.col("begun") & (kind == "break")),
        long=(stretch == stretch.max().over("item")) & pl.col("run").is_last_distinct(),
    )
    spaced = pl.when("naming", "first_clause", kind == "word").then(place)
    tokens = tokens.with_columns(spaced=spaced, unspaced=pl.when("long").then(place))
    word = pl.col("spaced").min() if noun_first else pl.col("spaced").max()
    head = place == pl.coalesce(pl.col("unspaced").min().over("item"), word.over("item"))
    return tokens.select("item", "text", "key", "kind", "run", "naming", head=head.fill_null(False))
