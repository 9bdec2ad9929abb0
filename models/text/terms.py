"""Words as numbers, which the index and the networks both read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Final, Self

import numpy as np
from xxhash import xxh3_64_intdigest

from maywant.models.core.arrays import Array, Matrix, with_rows
from maywant.models.core.matrices import term_counts
from maywant.models.text.normalization import joined_pairs, loose, stem, words
from maywant.models.text.postings import FULL, Layer

WIDTH: Final = 32  # words of a title that the networks read
# What follows one of these describes the product but is not its name: "lamp with shade".
CLAUSE_STARTS: Final = frozenset("with for in by of mit fur avec pour con".split())  # noqa: SIM905


@lru_cache(maxsize=50_000)
def term(word: str) -> int:
    return xxh3_64_intdigest(stem(loose(word)).encode()) & 0xFFFFFFFF or 1


def terms_of(text: str, width: int) -> list[int]:
    found = [term(word) for word in words(text)[:width]]
    return found + [0] * (width - len(found))


def bm25_idf(frequency: Array, size: int) -> Array:
    """BM25's weight for a term that `frequency` of `size` texts hold."""
    weights: Array = np.log1p((size - frequency + 0.5) / (frequency + 0.5))
    return weights


@dataclass(frozen=True)
class Texts:
    """The beginnings of texts, in order. A text is a title and then its brand and category."""

    terms: Matrix  # (texts, 2 * WIDTH): words, then each word joined to the next
    shape: Array  # (texts, 2): words in the title, and the place of its head noun

    @classmethod
    def of(cls, titles: Sequence[str], tags: Sequence[str] | None = None) -> Self:
        matrix = np.zeros((len(titles), 2 * WIDTH), np.uint32)
        shape = np.zeros((len(titles), 2), np.uint8)
        tag_words = lru_cache(maxsize=None)(words)
        for row, text in enumerate(titles):
            title = words(text)[: WIDTH - 4]
            found = (title + tag_words(tags[row]) if tags else title)[:WIDTH]
            matrix[row, : len(found)] = [term(word) for word in found]
            pairs = [term(pair) for pair in joined_pairs(found)]
            matrix[row, WIDTH : WIDTH + len(pairs)] = pairs
            shape[row] = len(title), _head(title)
        return cls(Matrix(matrix), shape)

    def __len__(self) -> int:
        return len(self.shape)

    def with_rows(self, rows: Array, texts: Texts) -> Texts:
        terms = self.terms.with_rows(rows, texts.terms.whole())
        return Texts(terms, with_rows(self.shape, rows, texts.shape))

    def idf(self, sorted_terms: Array) -> Array:
        found = self.terms.whole()[:, :WIDTH]
        counts = term_counts(found * np.isin(found, sorted_terms), sorted_terms)
        return bm25_idf(np.bincount(counts.indices, minlength=len(sorted_terms)), len(self))

    def inverted(self) -> Layer:
        terms = np.sort(self.terms.whole())
        rows, columns = np.diff(terms, prepend=np.uint32(0)).nonzero()
        return Layer.of(terms[rows, columns], rows, np.full(len(rows), FULL))


def _head(title: list[str]) -> int:
    for place in range(1, len(title)):
        if title[place] in CLAUSE_STARTS and not title[place - 1][0].isdigit():
            return place - 1
    return max(len(title) - 1, 0)
