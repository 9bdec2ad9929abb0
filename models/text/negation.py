"""What a shopper does not want: the straw in "water bottle without straw"."""

from collections.abc import Container, Sequence
from itertools import takewhile

from maywant.models.text.normalization import stem

_ARTICLES = ("a", "an", "the")


def negated_places(words: Sequence[str], fillers: Container[str]) -> list[int]:
    """The word after "without", or the two that end its clause, as in "without glass beads"."""
    if "without" not in words[1:]:
        return []
    after = range(words.index("without", 1) + 1, len(words))
    places = (place for place in after if words[place] not in _ARTICLES)
    clause = list(takewhile(lambda place: words[place] not in fillers, places))
    return clause if len(clause) <= 2 else clause[:1]


def absence_phrases(word: str) -> list[str]:
    """How a title says that a product lacks it, joined as the index joins neighbours."""
    return [f"without{word}", f"no{word}", f"non{word}", f"{stem(word)}free", f"{stem(word)}less"]
