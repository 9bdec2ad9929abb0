"""How well texts match a query."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from maywant.models.core.arrays import Array
from maywant.models.text.postings import FULL, Posting, Postings
from maywant.models.text.probe import Probe
from maywant.models.text.terms import WIDTH, Texts

_BM25_K1, _BM25_B, _USUAL_LENGTH = 1.2, 0.75, 10


def bm25(idf: Array, frequency: Array, relative_length: Array) -> Array:
    """Each word's part of a BM25 score."""
    damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * relative_length)
    parts: Array = idf * frequency * (_BM25_K1 + 1) / (frequency + damping)
    return parts


def postings_of(probe: Probe, index: Postings) -> Iterator[Posting]:
    """By the probe's options."""
    for found in index.find(probe.terms.astype(np.uint64)):
        for companion in probe.companions.get(found.place, ()):
            holds = np.isin(found.rows, index.rows([companion]))
            found = Posting(found.place, found.rows[holds], found.weights[holds])
        yield found


@dataclass(frozen=True)
class Hits:
    """The query against every text. No list is cut short, so no match is missed."""

    probe: Probe
    cover: Array  # (words, texts) how surely each word is there, up to FULL
    coverage: Array  # (texts,) the share of the query that each holds, by rarity of its words

    @classmethod
    def of(cls, probe: Probe, postings: Iterable[Posting], size: int) -> Self:
        cover, coverage = np.zeros((len(probe.idf), size), np.uint8), np.zeros(size, np.float32)
        shares = (probe.idf / probe.idf.sum() / FULL).astype(np.float32)
        words, seen = probe.word.tolist(), set()
        for option, rows, weights in postings:
            word, rows = words[option], rows.astype(np.intp)
            if (weight := probe.weight.item(option)) < 1:
                weights = (weights * np.float32(weight)).astype(np.uint8)
            gains = weights
            if word in seen:
                before = cover[word].take(rows)
                weights = np.maximum(weights, before)
                gains = weights - before
            seen.add(word)
            cover[word][rows] = weights
            coverage[rows] += shares[word] * gains
        return cls(probe, cover, coverage)

    def holding_all(self) -> Array:
        """Whether each text has every word that counts."""
        needed = self.cover if self.probe.is_needed.all() else self.cover[self.probe.is_needed]
        found: Array = needed.min(0) > 0
        return found


@dataclass(frozen=True)
class Match:
    """Some texts' share of the hits, and every place where an option stands in their titles."""

    probe: Probe
    cover: Array  # (words, texts) from 0 to 1
    length: Array  # (texts,) words in the title
    head: Array  # (texts,)
    text: Array  # (places,)
    column: Array  # (places,) in `Texts.terms`
    option: Array  # (places,)

    @cached_property
    def coverage(self) -> Array:
        shares: Array = self.probe.idf @ self.cover / self.probe.idf.sum()
        return shares

    @property
    def bm25(self) -> Array:
        parts = bm25(self.probe.idf[:, None], self.cover, self.length / _USUAL_LENGTH)
        scores: Array = parts.sum(0)
        return scores

    @cached_property
    def explained(self) -> Array:
        """The share of each title that the query holds."""
        seen = np.zeros((len(self.length), WIDTH + 1), bool)
        place = self.column % WIDTH
        seen[self.text, place] = True
        seen[self.text, place + (self.column >= WIDTH)] = True
        shares: Array = np.minimum(seen.sum(1) / np.maximum(self.length, 1), 1)
        return shares


def match(hits: Hits, texts: Texts, rows: Array) -> Match:
    probe, terms = hits.probe, texts.terms[rows].ravel()
    sieve = np.zeros(1 << 14, bool)
    sieve[probe.terms & 0x3FFF] = True
    suspects = sieve.take(terms & 0x3FFF).nonzero()[0]
    found, option = np.nonzero(terms[suspects, None] == probe.terms)
    text, column = np.divmod(suspects[found], 2 * WIDTH)
    length, head = texts.shape.take(rows, 0).T.astype(np.int32)
    return Match(probe, hits.cover.take(rows, 1) / FULL, length, head, text, column, option)
