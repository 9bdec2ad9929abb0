"""The catalogue's words, by stem, beginning, ending and likely slips."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from Stemmer import Stemmer

from maywant.models.core.arrays import Strings
from maywant.models.core.keys import key
from maywant.models.text.normalization import fold, is_unspaced, stem
from maywant.models.text.postings import Layer, LayerBuilder, Postings

_LONGEST = 40
_PREFIXES = range(2, 9)


@dataclass(frozen=True)
class Dictionary:
    language: str  # Snowball's name for it, or "none"
    words: Strings  # as they are written, in lower case
    keys: Postings

    @classmethod
    def of(cls, language: str, words: Iterable[str]) -> Self:
        kept = sorted(filter(_is_spelled, words))
        return cls(language, Strings.of(kept), Postings(_indexed(language, kept, 0)))

    def with_words(self, words: Iterable[str]) -> Dictionary:
        new = sorted(it for it in words if _is_spelled(it) and not self.has(it))
        if not new:
            return self
        first = len(self.words)
        rows = first + np.arange(len(new))
        keys = self.keys.with_rows(rows, _indexed(self.language, new, first), first + len(new))
        return replace(self, words=self.words.with_rows(rows, Strings.of(new)), keys=keys)

    def has(self, word: str) -> bool:
        return word in self.forms(word)

    def forms(self, word: str) -> list[str]:
        """Those with its stem."""
        return self._under([_stem_key(self.language, word)])

    def completions(self, start: str) -> list[str]:
        found = self._under([f"{start[: _PREFIXES[-1]]}*"])
        return [word for word in found if fold(word).startswith(start)]

    def compounds(self, ending: str) -> list[str]:
        return self._under([f"*{stem(ending)}"])

    def lookalikes(self, word: str) -> list[str]:
        """All those one slip away, and some that are two away."""
        return self._under({*_shortened(word), *_shortened(stem(word))})

    def _under(self, keys: Iterable[str]) -> list[str]:
        rows = self.keys.rows([key(it) for it in keys])
        return sorted({self.words[row] for row in rows.tolist()})


def _is_spelled(word: str) -> bool:
    return 1 < len(word) <= _LONGEST and word[0].isalpha() and not is_unspaced(word)


def _indexed(language: str, words: Sequence[str], first: int) -> Layer:
    layer = LayerBuilder()
    for row, word in enumerate(words, first):
        layer.add(row, {key(_stem_key(language, word)), *map(key, _spelling_keys(fold(word)))})
    return layer.built()


def _stem_key(language: str, word: str) -> str:
    # A stemmer is cheap to make, and not for two threads.
    return f"~{fold(word if language == 'none' else Stemmer(language, 0).stemWord(word))}"


def _spelling_keys(word: str) -> Iterator[str]:
    singular = stem(word)
    yield from (f"{word[:length]}*" for length in _PREFIXES if length < len(word))
    modifier, head = (1, 2) if "가" <= word[0] <= "힣" else (3, 4)  # Korean writes syllables
    yield from (f"*{singular[start:]}" for start in range(modifier, len(singular) - head + 1))
    yield from _shortened(word)
    if singular != word:
        yield from _shortened(singular)


def _shortened(word: str) -> list[str]:
    """Words one slip apart share one of these."""
    if not 3 <= len(word) <= 24:
        return []
    return [word, *(word[:place] + word[place + 1 :] for place in range(len(word)))]
