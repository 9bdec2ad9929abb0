"""Queries from what a shop calls things: categories, brands, and titles that are names."""

from collections.abc import Callable

import polars as pl
import regex

from maywant.models.text.normalization import display, is_unspaced, phrase_key, stem, words
from maywant.offline.phrases.meaning import Meaning
from maywant.offline.phrases.wordlists import (
    CONNECTIVES,
    CONTAINERS,
    FILLERS,
    MENU_WORDS,
    PLACEHOLDERS,
    PREPOSITIONS,
    QUALITIES,
)

_CATEGORY = regex.compile(r"[\p{L}\p{M}'’ &-]+(?<!['’]s)")
_NAME = regex.compile(r"(?=.*\p{L})(?!.*\p{N}{3})[\p{L}\p{N}][\p{L}\p{M}\p{N}'’ &.+-]+")
_SUBTITLE = regex.compile(r"\s*(?:[:(\[]| - ).*")
_SEQUEL = regex.compile(r"(?: (?:\S*\p{N}\S*|[ivx]{1,4}))+$")
_SIZE = r"(?i)\p{N} ?(?:[a-z]{1,2}\b|\p{Han})"
_A_THING = 0.55
_NOT_ALONE = QUALITIES | FILLERS | CONTAINERS | PLACEHOLDERS | CONNECTIVES | PREPOSITIONS


def category_queries(
    products: pl.DataFrame,
    tokens: pl.DataFrame,
    phrases: pl.DataFrame,
    meaning: Meaning | None,
    most_items: float,
) -> pl.DataFrame:
    """`item`, `query` and `key` for the categories that a person might type.

    Those above a leaf count only where the text encoder can tell that they name things.
    """
    levels = pl.col("category").str.split(">").list.eval(pl.element().str.strip_chars())
    paths = products.select("item", text=levels).explode("text").drop_nulls()
    paths = paths.with_columns(below=pl.int_range(pl.len()).reverse().over("item"))
    below = pl.col("below")
    # A first or a large category that has others under it is a department.
    paths = paths.with_columns(is_first=pl.col("item").is_first_distinct())
    is_a_department = (
        (below > 0).any() & (pl.col("is_first").any() | (pl.len() > most_items))
    ).over("text")
    leaves = paths.filter(below <= int(bool(meaning)), ~is_a_department).select("item", "text")
    types = set(phrases["key"].unique())
    title_words = set(tokens.group_by("key").len().filter(pl.col("len") >= 3)["key"])
    # Among many titles a few say anything, even "candy chocolate".
    sized = leaves.with_columns(size=pl.len().over("text"))
    said = phrases.join(sized, on="item").group_by("text", "key")
    shares = said.agg(share=pl.len() / pl.col("size").first()).filter(pl.col("share") >= 0.05)
    common = set(shares["key"])

    def natural(leaf: str) -> str | None:
        parts = words(leaf)
        if not (_CATEGORY.fullmatch(leaf) and _says_something(leaf)):
            return None
        if phrase_key(leaf) in (common if len(parts) > 1 else types):
            return leaf
        if is_unspaced(parts[0]):
            return leaf if len(parts) <= (2 if types else 6) else None
        if len(parts) == 1:
            # Titles that use the word, but never as their head, show it to be an adjective.
            plural = stem(leaf) != leaf
            return leaf if plural or phrase_key(leaf) not in title_words else None
        if "&" in leaf or CONNECTIVES.union(PREPOSITIONS).intersection(parts[1:-1]):
            return leaf if len(parts) <= 3 else None
        return None if _is_glued(parts, types, title_words) else leaf

    found = _queries(leaves, natural)
    if not meaning:
        return found
    found = found.with_columns(last=pl.col("query").str.split(" ").list.last())
    roles = meaning.roles(found["last"])
    is_compound = pl.col("last") != pl.col("query")
    names_a_thing = pl.col("things") + is_compound * pl.col("need_a_modifier") > _A_THING
    found = found.join(roles, left_on="last", right_on="text", maintain_order="left")
    return found.filter(names_a_thing | pl.col("key").is_in(types)).select("item", "query", "key")


def brand_queries(products: pl.DataFrame) -> pl.DataFrame:
    return _queries(products.select("item", text="brand"), _as_name)


def name_queries(products: pl.DataFrame) -> pl.DataFrame:
    """Titles without subtitles, or the series that they share, for games, books or music."""
    titles = products.select("item", text="title")
    names = _queries(titles, lambda title: _as_name(_SUBTITLE.sub("", title)))
    series = _queries(titles, lambda title: _as_name(_SEQUEL.sub("", _SUBTITLE.sub("", title))))
    choices = [series.filter(pl.col("key").is_duplicated()), names, series]
    return (
        pl.concat(choices).filter(~pl.col("query").str.contains(_SIZE)).unique("item", keep="first")
    )


def _is_glued(parts: list[str], types: set[str], title_words: set[str]) -> bool:
    """Whether an aisle's name is a list that has lost its commas: "cookies cakes"."""
    *modifiers, head = parts
    if any(
        stem(word) != word and not word.endswith(("mens", "kids", "sports")) for word in modifiers
    ):
        return True
    return len(parts) > (2 if types else 3) or (
        stem(head) in title_words and any(word in types for word in modifiers)
    )


def _as_name(text: str) -> str | None:
    parts = words(text)
    short = len(parts) <= (8 if parts and is_unspaced(parts[0]) else 4)
    return text if short and _NAME.fullmatch(text) and _says_something(text) else None


def _says_something(text: str) -> bool:
    parts = [stem(word) for word in words(text) if not word.isdigit()]
    if not parts or "".join(parts) in PLACEHOLDERS or parts[0] in MENU_WORDS:
        return False
    return not _NOT_ALONE.issuperset(parts)


def _queries(rows: pl.DataFrame, query_for: Callable[[str], str | None]) -> pl.DataFrame:
    texts = rows["text"].drop_nulls().unique()
    found = [(text, query) for text in texts if (query := query_for(display(text)))]
    table = pl.DataFrame(
        [(text, query, phrase_key(query)) for text, query in found],
        schema=dict.fromkeys(["text", "query", "key"], pl.String),
        orient="row",
    )
    return rows.join(table, on="text", maintain_order="left").drop("text")
