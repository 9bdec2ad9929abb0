"""Which of other people's typing is fit to show."""

from collections.abc import Iterable

import regex

from maywant.models.text.normalization import stem, words

_LONGEST = 60
_PRIVATE = regex.compile(
    r"""
      \S\s?@\s?\S                            # an e-mail address
    | https?: | www\.                        # a link
    | (?:\.|\bdot)\s?com\b                   # a site's name
    | \w\w\.(?:net|org|info|biz|shop|store|online|site|app|xyz|top|club|link|ly|io|co|me|tv|cc|gg
        |eu|us|uk|de|fr|es|it|nl|pl|se|ch|ca|au|br|ru|cn|jp)\b
    | \d{6}                                  # an order, card or account number
    | \d(?:[\s().+/-]{0,2}\d){8}             # the same, or a phone number, written in groups
    | \b\d{3}[.-]\d{4}\b                     # a local phone number
    | (?:\#|\b(?:order|ord|invoice|inv|tracking)\b)[\s\#:.-]*(?:no|number)?[\s.:]*\w{0,3}-?\d{3}
    | [\p{Cc}<>]                             # control characters and markup
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_OBSCENE = ("fuck", "fucking", "fucked", "shit", "cunt", "porn", "nigger", "faggot", "bitch")


class BlockList:
    """Phrases that no suggested query may contain, in any case, accent or number."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = {_stems(phrase) for phrase in phrases} - {()}
        self._lengths = {len(phrase) for phrase in self._phrases}

    def blocks(self, query: str) -> bool:
        if not self._phrases:
            return False
        found = _stems(query)
        return any(
            found[start : start + length] in self._phrases
            for length in self._lengths
            for start in range(len(found) - length + 1)
        )


def _stems(text: str) -> tuple[str, ...]:
    return tuple(map(stem, words(text)))


_ALWAYS_BLOCKED = BlockList(_OBSCENE)


def is_safe(query: str) -> bool:
    return (
        len(query) <= _LONGEST
        and any(map(str.isalpha, query))
        and not _PRIVATE.search(query)
        and not _ALWAYS_BLOCKED.blocks(query)
    )
