"""A product's categories, from the one text in which shop systems export them all."""

from functools import lru_cache

import regex

from maywant.models.core.keys import key
from maywant.models.text.normalization import fold

# A comma parts two categories, unless it is escaped or in a list such as "Pots, Pans & Woks".
_BETWEEN_PATHS = regex.compile(r"[|;]|(?<!\\),(?![^>|;/]*(?:&|\band\b)|\d)")
_AT_EVERY_COMMA = regex.compile(r"[|;]|(?<!\\),")


def label(name: str | None) -> int:
    """A brand or category path as a number, whatever its case and spacing; 0 for none."""
    return key(_plain(name)) % (2**31 - 1) + 1 if name else 0


def _plain(path: str) -> str:
    return ">".join(part.strip() for part in fold(path).split(">"))


def paths(text: str | None, between: regex.Pattern[str] = _BETWEEN_PATHS) -> list[list[str]]:
    """Each category as its levels: `A > B, C`, `A > B | C` and `A/B,A/C` each hold two."""
    text = text or ""
    mark = "/" if ">" not in text and text.count("/") > 1 else ">"
    found = (
        [name for level in path.split(mark) if (name := level.replace("\\,", ",").strip())]
        for path in between.split(text)
    )
    return list(filter(None, found))


@lru_cache(maxsize=10_000)
def main_path(text: str | None) -> str:
    """The deepest says most about a product. The others tend to be "Sale" and "New"."""
    deepest = max(paths(text) or [[]], key=len)
    return " > ".join(deepest)


@lru_cache(maxsize=10_000)
def facets(text: str | None) -> frozenset[int]:
    """Of every path and its beginnings. A comma or a slash may be part of a name, or not."""
    readings = [*paths(text), *paths(text, _AT_EVERY_COMMA), text.split(">") if text else []]
    return frozenset(
        _facet(">".join(path[: depth + 1])) for path in readings for depth in range(len(path))
    )


def facets_for(path: str) -> set[int]:
    """What a filter or a rule means by one path."""
    return {_facet(path), _facet(path.replace("/", ">"))}


def _facet(path: str) -> int:
    return key(f"category:{_plain(path)}")


def searchable(text: str | None) -> str:
    """Their names, the most specific first, without codes such as abcat0701002."""
    names = (name for path in paths(text) for name in reversed(path))
    return " ".join(name for name in names if sum(map(str.isdigit, name)) < 3)
