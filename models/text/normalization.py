"""Folding and word splitting, the same for titles and queries, in training and in serving."""

import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex

from maywant.models.core.keys import key

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_NUMBER = r"\p{N}+(?:[./]\p{N}+)*"
_SPACED_WORD = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
_SIGN = r"(?:\+\+?|(?<=\b[a-z])\#)(?![a-z\d+\#])"  # as in q9+, c++ and c#, but not in 2+2
_SPACED = rf"(?:{_NUMBER}|{_SPACED_WORD})(?:{_SIGN})?"
_WORD = regex.compile(rf"{_SPACED}|[{_UNSPACED}]\p{{M}}*", regex.V1)
_RUN = regex.compile(rf"{_SPACED}|[{_UNSPACED}]+", regex.V1)
_ELIDED = regex.compile(r"\b(?:[cdjlmnst]|qu|un|(?:a|da|de|ne|su|que)ll)['’](\p{L}{3,})")
# Hiragana as katakana; Hebrew and Arabic without their optional marks.
_LOOSE: dict[int, int | None] = {
    **{kana: kana + 0x60 for kana in range(0x3041, 0x3097)},
    **dict.fromkeys([*range(0x591, 0x5C8), *range(0x64B, 0x660), 0x640, 0x670]),
    **dict.fromkeys(map(ord, "آأإ"), ord("ا")),
}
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


def written_words(text: str) -> list[str]:
    """With their accents, which a stemmer needs."""
    lower = unicodedata.normalize("NFC", text).lower()
    return _WORD.findall(lower.replace("'", "").replace("’", ""))


def elided_words(text: str) -> list[str]:
    """The "arancia" of "all'arancia"."""
    if "'" not in text and "’" not in text:
        return []
    return [fold(word) for word in _ELIDED.findall(text.lower())]


def loose(word: str) -> str:
    """Without what writers of its script may leave out or exchange."""
    return word if word.isascii() else word.translate(_LOOSE)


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


def form_key(query: str | None) -> int:
    """The key that a query shares with its singular and plural too; 0 for no query."""
    found = [stem(loose(word)) for word in words(query or "")]
    return key("".join(found) or display(query or "") or None)


def code(text: str) -> str:
    """An id or barcode as it may be typed: in any case, without punctuation or padding."""
    bare = "".join(filter(str.isalnum, fold(text)))
    return bare.lstrip("0") if len(bare) >= 8 and bare.isdigit() else bare


def display(query: str) -> str:
    """A query as a card shows it."""
    plain = unicodedata.normalize("NFKC", query.replace("™", ""))  # which would become "tm"
    return " ".join(plain.lower().split())


def query_key(query: str | None) -> int:
    """The key that all spellings of a query share; 0 for no query."""
    return key(spelling(query or "") or None)


def phrase_key(text: str) -> str:
    """What the singular and plural of a phrase share."""
    return " ".join(map(stem, words(text)))
