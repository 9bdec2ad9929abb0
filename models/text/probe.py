"""Reads a query: which of the catalogue's terms can stand for each of its words."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple, Protocol

import numpy as np
import regex

from maywant.models.core.arrays import Array
from maywant.models.text.lexicon import Lexicon
from maywant.models.text.normalization import (
    display,
    elided_words,
    fold,
    is_unspaced,
    joined_pairs,
    search_words,
    stem,
    written_words,
)
from maywant.models.text.slips import slip_cost
from maywant.models.text.terms import CLAUSE_STARTS, bm25_idf, term

MOST_QUERY_WORDS: Final = 12
_MOST_OPTIONS = 8  # of one kind, for one word, but for compounds
_MOST_COMPOUNDS = 200
_RARE = 3  # a word that fewer products hold may be their own slip, or part of a name
_FORM, _MEANT = 0.8, 0.85
_FILLERS = CLAUSE_STARTS | {*"a an and the to my some something that or on".split()}  # noqa: SIM905

# From a phrase's terms to those of the phrases that mean the same.
Synonyms = Mapping[tuple[int, ...], Sequence[tuple[int, ...]]]


class Language(Protocol):
    """What a text encoder knows of words."""

    def knows(self, word: str) -> bool: ...
    def related(self, word: str) -> Sequence[str]: ...


class Option(NamedTuple):
    term: int
    word: int  # which of the query's it stands for
    weight: float = 1
    is_pair: bool = False  # the word joined to a neighbour


@dataclass(frozen=True)
class Probe:
    idf: Array  # (words,)
    is_number: Array  # (words,)
    is_needed: Array  # (words,) False for "the" and "for"
    terms: Array  # (options,) and the other fields of `Option`
    word: Array
    weight: Array
    is_pair: Array
    # By option: further terms that a text must hold, for a synonym of several words.
    companions: Mapping[int, Sequence[int]] = field(default_factory=dict)
    corrected: str | None = None  # the query as it is searched for, if that is not as typed
    reworded: str = ""  # and with the catalogue's usual words: "sofa" for "couch"


def literal(query: str, lexicon: Lexicon) -> Probe:
    """Its words as they are typed, split or joined."""
    return _Reading(query, lexicon).probe()


def forgiving(
    query: str, lexicon: Lexicon, language: Language | None = None, synonyms: Synonyms | None = None
) -> Probe:
    reading = _Reading(query, lexicon, language)
    if synonyms:
        reading.add_synonyms(synonyms)
    spelled = [n for n, word in enumerate(reading.words) if not is_unspaced(word)]
    for place in spelled:
        reading.add_forms(place)
    for place in spelled:
        reading.correct(place)
    return reading.probe()


class _Reading:
    def __init__(self, query: str, lexicon: Lexicon, language: Language | None = None) -> None:
        self._query, self._lexicon, self._language = query, lexicon, language
        self.words = search_words(query)[:MOST_QUERY_WORDS] or ["#"]  # which no text holds
        self._written = {fold(word): word for word in written_words(query)}
        self._options = [Option(term(word), place) for place, word in enumerate(self.words)]
        for place, pair in enumerate(map(term, joined_pairs(self.words))):
            self._options += [Option(pair, place, 1, True), Option(pair, place + 1, 1, True)]
        self._companions: dict[int, Sequence[int]] = {}
        self._corrections: dict[str, str] = {}
        self._usual: dict[str, str] = {}
        # For each word, how many products hold its commonest option.
        self._frequency = np.zeros(len(self.words), np.intp)
        found = lexicon.frequency([it.term for it in self._options])
        np.maximum.at(self._frequency, [it.word for it in self._options], found)

    def probe(self) -> Probe:
        terms, places, weights, is_pair = np.array(self._options, float).T
        is_needed = np.array([word not in _FILLERS for word in self.words])
        is_needed |= not is_needed.any()
        idf, is_held = bm25_idf(self._frequency, len(self._lexicon.texts)), self._frequency > 0
        # A word that no text holds must not drown out the rest. It leaves room for meaning, though.
        has_meaning = self._language and (is_held & is_needed).any()
        idf = np.where(is_held, idf, idf[is_held & is_needed].mean() if has_meaning else 1.0)
        return Probe(
            np.where(is_needed, idf, 0.1 * idf),
            np.array([word[0].isdigit() for word in self.words]),
            is_needed,
            terms.astype(np.uint32),
            places.astype(int),
            weights,
            is_pair > 0,
            self._companions,
            self._with_words(self._corrections) if self._corrections else None,
            self._with_words(self._corrections | self._usual),
        )

    def add_synonyms(self, synonyms: Synonyms) -> None:
        terms = tuple(map(term, self.words))
        for end in range(1, len(terms) + 1):
            for start in range(end):
                for *companions, last in synonyms.get(terms[start:end], ()):
                    count = self._lexicon.frequency([last, *companions]).min()
                    for place in range(start, end):
                        self._companions[len(self._options)] = companions
                        self._options.append(Option(last, place))
                        self._frequency[place] = max(self._frequency[place], count)

    def add_forms(self, place: int) -> None:
        word, dictionary = self.words[place], self._lexicon.dictionary
        if not self._frequency[place] and word[-1] in "+#":
            self._add(place, [word.rstrip("+#")], 1)
        if not word[0].isalpha() or word in _FILLERS:
            return
        self._add(place, (it for it in elided_words(self._query) if word.endswith(it)), 1)
        self._add(place, dictionary.forms(self._written.get(word, word)), _FORM)
        self._add(place, self._compounds(place), _FORM, _MOST_COMPOUNDS)
        if self._language and self._is_a_word(word):
            related = self._by_frequency(self._language.related(word))
            if commoner := [it for it, count in related if count > self._frequency[place]]:
                self._add(place, commoner, 1)
                self._usual[self._written.get(word, word)] = commoner[0]

    def correct(self, place: int) -> None:
        """A half-typed word is a prefix before it is a slip, and a real word is no slip."""
        word, own = self.words[place], self._frequency[place]
        if own >= _RARE or len(word) < 3 or not word.isalpha() or word in _FILLERS:
            return
        dictionary, is_a_word = self._lexicon.dictionary, self._is_a_word(word)
        completions = [] if is_a_word and len(word) < 4 else dictionary.completions(word)
        costs = dict.fromkeys(completions, 0.0)
        if not is_a_word:
            # Only a doubled or exchanged letter, as in "hatt", is as likely as a half-typed word.
            slips = {it: slip_cost(word, fold(it)) for it in dictionary.lookalikes(word)}
            most = 0 if completions else 10
            costs = {it: cost for it, cost in slips.items() if cost <= most} | costs
        counts = {it: n for it, n in self._by_frequency(costs.keys() - _FILLERS) if n > _RARE * own}
        if not counts:
            return
        support = self._support(place, list(counts)[: 2 * _MOST_OPTIONS])
        meant = max(support, key=lambda it: math.log(counts[it]) + support[it] - costs[it])
        self._add(place, [meant], _MEANT if own else 1)
        self._add(place, dictionary.forms(meant), _FORM)
        if meant in completions:
            self._add(place, completions, _MEANT)
        if not own:
            self._corrections[self._written.get(word, word)] = meant

    def _support(self, place: int, words: list[str]) -> dict[str, float]:
        """How much each goes with the query's other words: "dog fod" is about food, not fog."""
        rows = self._lexicon.products.rows
        others = [rows([term(word)]) for n, word in enumerate(self.words) if n != place]
        if len(words) == 1 or not others:
            return dict.fromkeys(words, 0.0)
        held = np.bincount(np.concatenate(others), minlength=len(self._lexicon.texts))
        shared = {word: held[rows([term(fold(word))])] for word in words}
        return {word: math.log1p(it.sum()) + 3.0 * it.max(initial=0) for word, it in shared.items()}

    def _compounds(self, place: int) -> Iterator[str]:
        """Words that end in it. In English an armchair is a chair, but "portable" no table."""
        word, lexicon = self.words[place], self._lexicon
        is_foreign = lexicon.dictionary.language != "english" or not word.isascii()
        is_known = self._frequency[place] or self._is_a_word(word)
        if not (is_foreign or is_known) and lexicon.dictionary.completions(word):
            return  # "lant" is on its way to "lantern", and not the end of "sealant"
        for compound in lexicon.dictionary.compounds(word):
            modifier = stem(fold(compound)).removesuffix(stem(word))
            if is_foreign or not is_known or lexicon.dictionary.has(modifier):
                yield compound

    def _is_a_word(self, word: str) -> bool:
        return self._language is not None and self._language.knows(word)

    def _by_frequency(self, words: Iterable[str]) -> list[tuple[str, int]]:
        """The commonest first, without those that no product holds any more."""
        if not (words := sorted(words)):
            return []
        counts = self._lexicon.frequency([term(fold(word)) for word in words]).tolist()
        found = [pair for pair in zip(words, counts, strict=True) if pair[1]]
        return sorted(found, key=lambda pair: -pair[1])

    def _add(
        self, place: int, words: Iterable[str], weight: float, most: int = _MOST_OPTIONS
    ) -> None:
        known = {it.term for it in self._options if it.word == place}
        new = {own: word for word in words if (own := term(fold(word))) not in known}
        for word, count in self._by_frequency(new.values())[:most]:
            self._options.append(Option(term(fold(word)), place, weight))
            if weight > _FORM or not self._frequency[place]:
                self._frequency[place] = max(self._frequency[place], count)

    def _with_words(self, others: Mapping[str, str]) -> str:
        def meant(found: regex.Match[str]) -> str:
            return others.get(regex.sub("['’]", "", found[0]), found[0])

        return regex.sub(r"[\p{L}\p{M}'’]+", meant, display(self._query))
