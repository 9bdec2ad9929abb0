"""Finds the pool queries that a few typed characters could be the start of."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from maywant.models.core.arrays import Array, Strings
from maywant.models.text.normalization import loose, words

_BYTES = 48  # that are kept of each start
_LATER_WORD = 0.03  # how seldom a query is typed from another word than its first
_TYPED_OUT = 0.2  # who has typed all that they mean seldom waits for a completion
_LETTERS = 60


def typed(text: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(map(loose, words(text)))


class Match(NamedTuple):
    rows: Array  # of the pool; they may repeat
    weights: Array
    forms: Array


@dataclass(frozen=True)
class Prefixes:
    starts: Array  # sorted: each known form, from each of its words on
    rows: Array  # of the pool
    weights: Array  # the chance that a shopper who means that query types this
    forms: Array  # rows of `texts`
    texts: Strings

    @classmethod
    def of(cls, given: Iterable[tuple[str, int, float]]) -> Self:
        """Each form has its text, its pool row, and its share of that row's searches."""
        forms = list(given)
        found = sorted(
            ("".join(parts[place:]).encode(), row, share * (_LATER_WORD if place else 1), form)
            for form, (text, row, share) in enumerate(forms)
            for parts in [list(map(loose, words(text)))]
            for place in range(len(parts))
        )
        kinds = (f"S{_BYTES}", "int32", "float32", "int32")
        starts, rows, weights, numbers = (
            np.array([it[column] for it in found], kind) for column, kind in enumerate(kinds)
        )
        return cls(starts, rows, weights, numbers, Strings.of(text for text, *_ in forms))

    def matching(self, beginnings: list[str]) -> Match:
        lows = [it.encode()[: _BYTES - 1] for it in beginnings]
        bounds = np.array([lows, [it + b"\xff" for it in lows]], self.starts.dtype)
        firsts, ends = self.starts.searchsorted(bounds).tolist()
        spans = [np.arange(*span) for span in zip(firsts, ends, strict=True) if span[0] < span[1]]
        places = np.concatenate([np.zeros(0, np.intp), *spans])
        weights = self.weights[places] * np.where(self.starts[places] == lows[0], _TYPED_OUT, 1)
        return Match(self.rows[places], weights, self.forms[places])

    def slips(self, beginning: str) -> list[str]:
        """What one missing, extra, wrong or swapped letter could have been meant as."""
        cuts = [(beginning[:place], beginning[place:]) for place in range(len(beginning))]
        found = {left + right[1:] for left, right in cuts}
        found |= {left + right[1] + right[0] + right[2:] for left, right in cuts[:-1]}
        for letter in self._letters:
            found |= {left + letter + right[skip:] for left, right in cuts for skip in (0, 1)}
        return sorted(found)

    @cached_property
    def _letters(self) -> list[str]:
        sample = b"".join(self.starts[:: len(self.starts) // 2_000 + 1].tolist())
        letters, counts = np.unique(list(sample.decode(errors="ignore")), return_counts=True)
        commonest: list[str] = letters[np.argsort(-counts, kind="stable")[:_LETTERS]].tolist()
        return commonest
