"""Folding and word splitting, the same for titles and queries, in training and in serving."""

import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex

from maywant.models.core.keys import key

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_NUMBER = r"\p{N}+(?:[./]\p{N}+)*"
_SPACED_WORD = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
_WORD = regex.compile(rf"{_NUMBER}|{_SPACED_WORD}|[{_UNSPACED}]\p{{M}}*", regex.V1)
_RUN = regex.compile(rf"{_NUMBER}|{_SPACED_WORD}|[{_UNSPACED}]+", regex.V1)
_IS_UNSPACED = regex.compile(rf"[{_UNSPACED}]")
# Only the accents of Latin, Greek and Cyrillic: in other scripts a mark makes another letter.
_DROPPED = regex.compile(r"[\u0300-\u036f'’®™©]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i"})
_IRREGULAR = {
    "scarve": "scarf",
    "knive": "knife",
    "shelve": "shelf",
    "leave": "leaf",
    "loave": "loaf",
    "inch": "in",
    "foot": "ft",
    "feet": "ft",
    "volt": "v",
    "watt": "w",
    "gallon": "gal",
    "pound": "lb",
    "lbs": "lb",
    "ounce": "oz",
    "quart": "qt",
    "litre": "l",
    "liter": "l",
    "gram": "g",
    "kilogram": "kg",
    "metre": "m",
    "meter": "m",
}


def fold(text: str) -> str:
    """`text` without differences of case, width or accent."""
    if text.isascii():
        return text.lower().replace("'", "")
    bare = _DROPPED.sub("", unicodedata.normalize("NFKD", _DROPPED.sub("", text)).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def words(text: str) -> list[str]:
    """The folded words and numbers of `text`. Scripts without spaces give one per character."""
    return _WORD.findall(fold(text))


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _IS_UNSPACED.match(word) is not None


def search_words(text: str) -> list[str]:
    """What a query must find: its words, or neighbouring characters in scripts without spaces."""
    found: list[str] = []
    for run in _RUN.findall(fold(text)):
        parts = _WORD.findall(run)
        found += joined_pairs(parts) or parts
    return found


def joined_pairs(parts: list[str]) -> list[str]:
    return [left + right for left, right in pairwise(parts)]


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """One form for a word's singular and plural, and for a unit's spellings. Not for display."""
    if len(word) > 3 and word.isascii():
        if word.endswith("ies") and len(word) > 4:
            word = word[:-3] + "y"
        elif word.endswith(("sses", "xes", "ches", "shes", "oes")) and word != "shoes":
            word = word[:-2]
        elif word.endswith("s") and not word.endswith(("ss", "us")):
            word = word[:-1]
        if word.endswith("ie"):
            word = word[:-2] + "y"
    return _IRREGULAR.get(word, word)


def spelling(query: str) -> str:
    """What queries share if they differ only in case, accents, spaces or punctuation."""
    return "".join(words(query)) or display(query)


def display(query: str) -> str:
    """A query as a card shows it."""
    return " ".join(unicodedata.normalize("NFKC", query).lower().split())


def query_key(query: str | None) -> int:
    """The key that all spellings of a query share; 0 for no query."""
    return key(spelling(query or "") or None)
