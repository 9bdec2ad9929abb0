"""An inverted index over short texts, which forgives typos and split or joined words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Final, Self

import numpy as np
from xxhash import xxh3_64_intdigest

from maywant.models.core.arrays import Array, Matrix, Ragged, distinct, largest, locate, with_rows
from maywant.models.text.normalization import joined_pairs, search_words, stem, words

WIDTH: Final = 32  # words kept of each text
MOST_QUERY_WORDS: Final = 12
_MOST_POSTINGS = 4_000
_MOST_VARIANTS = 3
_PREFIX = 5
_TYPO_WEIGHT, _PREFIX_WEIGHT = 0.85, 0.6
# What follows one of these describes the product but is not its name: "lamp with shade".
_CLAUSE_STARTS = frozenset(["with", "for", "in", "by", "of", "mit", "fur", "avec", "pour", "con"])


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) & 0xFFFFFFFF or 1


@lru_cache(maxsize=50_000)
def term(word: str) -> int:
    return _hash(stem(word))


def terms_of(text: str, width: int) -> list[int]:
    found = [term(word) for word in words(text)[:width]]
    return found + [0] * (width - len(found))


def bm25_idf(frequency: Array, size: int) -> Array:
    """BM25's weight for a term that `frequency` of `size` texts hold."""
    weights: Array = np.log1p((size - frequency + 0.5) / (frequency + 0.5))
    return weights


def _typo_keys(word: str) -> list[int]:
    """Words one edit apart share one of these."""
    if len(word) < 4 or len(word) > 24 or not word.isalpha():
        return []
    return [_hash(word), *(_hash(word[:n] + word[n + 1 :]) for n in range(len(word)))]


def _prefix_key(word: str, length: int) -> int:
    return _hash(word[:length] + "*")


def _head(title: list[str]) -> int:
    for place in range(1, len(title)):
        if title[place] in _CLAUSE_STARTS and not title[place - 1][0].isdigit():
            return place - 1
    return max(len(title) - 1, 0)


@dataclass(frozen=True)
class Texts:
    """Texts as terms. A text is a title followed by its tags (brand and category)."""

    terms: Matrix  # (texts, 2 * WIDTH): words, then each word joined to the next
    shape: Array  # (texts, 2): words in the title, and the place of its head noun

    def with_rows(self, rows: Array, texts: "Texts") -> "Texts":
        terms = self.terms.with_rows(rows, texts.terms.whole())
        return Texts(terms, with_rows(self.shape, rows, texts.shape))


@dataclass(frozen=True)
class Probe:
    """A query as the terms that can stand for each of its words."""

    idf: Array  # (words,)
    is_number: Array  # (words,)
    terms: Array  # (options,)
    word: Array  # (options,) which word the term stands for
    weight: Array  # (options,) 1 for the word itself
    is_pair: Array  # (options,) the word joined to a neighbour


@dataclass(frozen=True)
class Lexicon:
    texts: Texts
    terms: Array  # sorted
    postings: Ragged  # for each term, the texts that hold it, shortest first
    variant_keys: Array  # sorted typo and prefix keys
    variant_terms: Array  # the term behind each key, commonest first

    @classmethod
    def of(cls, titles: Sequence[str], tags: Sequence[str] | None = None) -> Self:
        matrix = np.zeros((len(titles), 2 * WIDTH), np.uint32)
        shape = np.zeros((len(titles), 2), np.uint8)
        stems: set[str] = set()
        tag_words = lru_cache(maxsize=None)(words)
        for row, text in enumerate(titles):
            title = words(text)[: WIDTH - 4]
            found = (title + tag_words(tags[row]) if tags else title)[:WIDTH]
            terms = [term(word) for word in found]
            matrix[row, : len(found)] = terms
            pairs = [term(pair) for pair in joined_pairs(found)]
            matrix[row, WIDTH : WIDTH + len(pairs)] = pairs
            shape[row] = len(title), _head(title)
            stems.update(found)
        index_terms, postings = _postings(matrix, shape[:, 0])
        return cls(
            Texts(Matrix(matrix), shape),
            index_terms,
            postings,
            *_variants(stems, index_terms, postings),
        )

    def frequency(self, terms: Array) -> Array:
        places, there = locate(self.terms, terms)
        offsets = self.postings.offsets
        counts: Array = (offsets[places + there] - offsets[places]) * there
        return counts

    def idf(self, frequency: Array) -> Array:
        return bm25_idf(frequency, len(self.texts.shape))

    def probe(self, query: str) -> Probe:
        found = search_words(query)[:MOST_QUERY_WORDS] or ["#"]  # which no text holds
        exact = np.array([term(word) for word in found], np.uint32)
        frequency = self.frequency(exact)
        options = [(own, place, 1.0, False) for place, own in enumerate(exact.tolist())]
        for place, pair in enumerate(joined_pairs(found)):
            options += [(term(pair), place, 1.0, True), (term(pair), place + 1, 1.0, True)]
        for place, word in enumerate(map(stem, found)):
            if frequency[place] < 3 and (meant := self._variants(_typo_keys(word))):
                options += [(other, place, _TYPO_WEIGHT, False) for other in meant]
                frequency[place] += self.frequency(np.array(meant[:1], np.uint32))[0]
            if len(word) >= 3 and word.isalpha():
                kin = self._variants([_prefix_key(word, _PREFIX)])
                options += [(other, place, _PREFIX_WEIGHT, False) for other in kin]
        terms, word_places, weights, is_pair = np.array(options, float).reshape(-1, 4).T
        # A word that no text holds tells nothing apart, so it must not drown out the rest.
        idf = np.where(frequency > 0, self.idf(frequency), 1.0)
        is_number = np.array([word[0].isdigit() for word in found], bool)
        return Probe(
            idf, is_number, terms.astype(np.uint32), word_places.astype(int), weights, is_pair > 0
        )

    def search(self, probe: Probe, most: int, allowed: Array | None = None) -> Array:
        """The `allowed` texts that hold most of the query's rarer words."""
        places, there = locate(self.terms, probe.terms)
        if not there.any():
            return np.zeros(0, np.int32)
        lists = [self.postings[place][:_MOST_POSTINGS] for place in places[there].tolist()]
        lengths = [len(found) for found in lists]
        rows, slots = distinct(np.concatenate(lists), len(self.texts.shape))
        weights = (probe.weight + 0.2 * probe.is_pair) * probe.idf[probe.word]
        best = np.zeros(len(probe.idf) * len(rows))
        cells = np.repeat(probe.word[there] * len(rows), lengths) + slots
        np.maximum.at(best, cells, np.repeat(weights[there], lengths))
        scores = best.reshape(-1, len(rows)).sum(0) - 0.01 * self.texts.shape.take(rows, 0)[:, 0]
        if allowed is not None:
            kept = allowed[rows]
            rows, scores = rows[kept], scores[kept]
        return rows[largest(scores, most)]

    def _variants(self, keys: list[int]) -> list[int]:
        wanted = np.array(keys, np.uint32)
        starts = self.variant_keys.searchsorted(wanted).tolist()
        ends = self.variant_keys.searchsorted(wanted, "right").tolist()
        found = [
            other
            for start, end in zip(starts, ends, strict=True)
            for other in self.variant_terms[start:end][:_MOST_VARIANTS].tolist()
        ]
        if len(keys) > 1 and len(found) > 1:
            others = np.unique(np.array(found, np.uint32))
            found = others[np.argsort(-self.frequency(others), kind="stable")].tolist()
        return found[:_MOST_VARIANTS]


def _postings(matrix: Array, lengths: Array) -> tuple[Array, Ragged]:
    by_length = np.argsort(lengths, kind="stable").astype(np.int32)
    ordered = matrix[by_length]
    ranks, columns = np.nonzero(ordered)
    cells = np.sort(ordered[ranks, columns].astype(np.uint64) << 32 | ranks.astype(np.uint64))
    cells = cells[np.diff(cells, prepend=np.uint64(0)) > 0]
    terms, starts = np.unique((cells >> 32).astype(np.uint32), return_index=True)
    return terms, Ragged(np.append(starts, len(cells)), by_length[cells & 0xFFFFFFFF])


def _variants(found: set[str], terms: Array, postings: Ragged) -> tuple[Array, Array]:
    keys: list[int] = []
    owners: list[int] = []
    for word in {stem(word) for word in found if word.isalpha()}:
        prefixes = range(3, min(len(word), _PREFIX) + 1)
        own = _typo_keys(word) + [_prefix_key(word, length) for length in prefixes]
        keys += own
        owners += [_hash(word)] * len(own)
    key_array, owner_array = np.array(keys, np.uint32), np.array(owners, np.uint32)
    frequency = np.diff(postings.offsets)[terms.searchsorted(owner_array)]
    order = np.lexsort((owner_array, -frequency, key_array))
    return key_array[order], owner_array[order]
