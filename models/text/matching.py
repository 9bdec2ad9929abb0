"""How well each of some texts matches a query."""

from dataclasses import dataclass

import numpy as np

from maywant.models.core.arrays import Array
from maywant.models.text.lexicon import WIDTH, Probe, Texts

_BM25_K1, _BM25_B, _USUAL_LENGTH = 1.2, 0.75, 10


def bm25(idf: Array, frequency: Array, relative_length: Array) -> Array:
    """Each word's part of a BM25 score."""
    damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * relative_length)
    parts: Array = idf * frequency * (_BM25_K1 + 1) / (frequency + damping)
    return parts


@dataclass(frozen=True)
class Match:
    """Every place where an option of the probe stands in a text."""

    probe: Probe
    length: Array  # (texts,) words in the title
    head: Array  # (texts,)
    text: Array  # (hits,)
    column: Array  # (hits,) in `Texts.terms`
    option: Array  # (hits,)
    cover: Array  # (words, texts) how surely each word is there

    @property
    def coverage(self) -> Array:
        """The share of the query, by rarity of its words, that each text holds."""
        shares: Array = self.probe.idf @ self.cover / max(self.probe.idf.sum(), 1e-9)
        return shares

    @property
    def bm25(self) -> Array:
        scores: Array = bm25(self.probe.idf[:, None], self.cover, self.length / _USUAL_LENGTH).sum(
            0
        )
        return scores

    @property
    def explained(self) -> Array:
        """The share of each title that the query holds."""
        seen = np.zeros((len(self.length), WIDTH + 1), bool)
        place = self.column % WIDTH
        seen[self.text, place] = True
        seen[self.text, place + (self.column >= WIDTH)] = True
        shares: Array = np.minimum(seen.sum(1) / np.maximum(self.length, 1), 1)
        return shares


def match(probe: Probe, texts: Texts, rows: Array) -> Match:
    terms = texts.terms[rows].ravel()
    sieve = np.zeros(1 << 14, bool)
    sieve[probe.terms & 0x3FFF] = True
    suspects = sieve.take(terms & 0x3FFF).nonzero()[0]
    hit, option = np.nonzero(terms[suspects, None] == probe.terms)
    text, column = np.divmod(suspects[hit], 2 * WIDTH)
    cover = np.zeros(len(probe.idf) * len(rows))
    np.maximum.at(cover, probe.word[option] * len(rows) + text, probe.weight[option])
    length, head = texts.shape.take(rows, 0).T.astype(np.int32)
    return Match(probe, length, head, text, column, option, cover.reshape(-1, len(rows)))
