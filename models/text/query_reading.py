"""Reads a query: which of the catalogue's terms can stand for each of its words."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import combinations
from typing import Final, NamedTuple, Protocol

import numpy as np
import regex

from maywant.models.core.arrays import Array
from maywant.models.text.lexicon import Lexicon
from maywant.models.text.negation import absence_phrases, negated_places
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
from maywant.models.text.probe import Probe, Synonyms
from maywant.models.text.regional import OTHER_NAMES
from maywant.models.text.slips import same_sounds, slip_cost
from maywant.models.text.terms import CLAUSE_STARTS, bm25_idf, term

MOST_QUERY_WORDS: Final = 12
_MOST_OPTIONS = 8  # of one kind, for one word, but for compounds
_MOST_COMPOUNDS = 200
_RARE = 3  # a word that fewer products hold may be their own slip, or part of a name
_FEW, _DWARFED = 9, 20  # and so may one that few hold, if another is this many times commoner
_USUAL = 5  # times commoner, or a related word may as well be the opposite: "thick" for "thin"
_FORM, _MEANT = 0.8, 0.85
_FILLERS = CLAUSE_STARTS | {*"a an and the to my me some something that or on without".split()}  # noqa: SIM905
_OF_A_SENTENCE = {"a", "the", "my", "me", "something"}
_NEED = regex.compile(r"(?:something|things?|stuff) (?:to|for|that) (.+?)(?: (with|in))?")
_WANTED = {"with": "tool to ", "in": "container to ", None: ""}


class Language(Protocol):
    """What a text encoder knows of words."""

    def knows(self, word: str) -> bool: ...
    def related(self, word: str) -> Sequence[str]: ...


class Option(NamedTuple):
    term: int
    word: int  # which of the query's it stands for
    weight: float = 1
    is_pair: bool = False  # the word joined to a neighbour


def literal(query: str, lexicon: Lexicon) -> Probe:
    """Its words as they are typed, split or joined."""
    return _Reading(query, lexicon).probe()


def forgiving(
    query: str, lexicon: Lexicon, language: Language | None = None, synonyms: Synonyms | None = None
) -> Probe:
    reading = _Reading(query, lexicon, language)
    if synonyms:
        reading.add_synonyms(synonyms)
    settled = [*reading.negated, *reading.add_other_names()]
    spelled = [n for n, it in enumerate(reading.words) if not (is_unspaced(it) or n in settled)]
    for place in spelled:
        reading.add_forms(place)
    for place in spelled:
        reading.correct(place)
    return reading.probe()


def _as_a_product(query: str) -> str:
    """The text encoder makes more of "tool to cut wire" than of "something to cut wire with"."""
    return _WANTED[need[2]] + need[1] if (need := _NEED.fullmatch(query)) else query


class _Reading:
    def __init__(self, query: str, lexicon: Lexicon, language: Language | None = None) -> None:
        self._query, self._lexicon, self._language = query, lexicon, language
        self.words = search_words(query)[:MOST_QUERY_WORDS] or ["#"]  # which no text holds
        self._written = {fold(word): word for word in written_words(query)}
        self.negated = negated_places(self.words, _FILLERS)
        self._options = list(self._as_typed())
        self._companions: dict[int, Sequence[int]] = {}
        self._corrections: dict[str, str] = {}
        self._usual: dict[str, str] = {}
        # For each word, how many products hold its commonest option.
        self._frequency = np.zeros(len(self.words), np.intp)
        found = lexicon.frequency([it.term for it in self._options])
        np.maximum.at(self._frequency, [it.word for it in self._options], found)
        self._typed_frequency = self._frequency.copy()

    def _as_typed(self) -> Iterator[Option]:
        for place, word in enumerate(self.words):
            phrases = absence_phrases(word) if place in self.negated else [word]
            yield from (Option(term(phrase), place) for phrase in phrases)
        for place, pair in enumerate(map(term, joined_pairs(self.words))):
            if place not in self.negated and place + 1 not in self.negated:
                yield from (Option(pair, place, 1, True), Option(pair, place + 1, 1, True))

    def probe(self) -> Probe:
        terms, places, weights, is_pair = np.array(self._options, float).T
        is_filler = np.array([word in _FILLERS for word in self.words])
        is_needed = ~is_filler
        is_needed[self.negated] = False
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
            _as_a_product(self._with_words(self._corrections | self._usual)),
            bool(is_filler.sum() > 1) or not _OF_A_SENTENCE.isdisjoint(self.words[:-1]),
            {place: term(self.words[place]) for place in self.negated[-1:]},
            self._head(is_needed),
        )

    def _head(self, is_needed: Array) -> int | None:
        """The last word before a clause: "cover" in "sofa cover for cats", and in "cover 3 m"."""
        clause = next((n for n, it in enumerate(self.words) if n and it in CLAUSE_STARTS), None)
        named = [
            n
            for n, it in enumerate(self.words[:clause])
            if is_needed[n] and len(it) > 2 and it.isalpha()
        ]
        return named[-1] if named else None

    def add_synonyms(self, synonyms: Synonyms) -> None:
        terms = tuple(map(term, self.words))
        for start, end in combinations(range(len(terms) + 1), 2):
            for synonym in synonyms.get(terms[start:end], ()):
                self._add_phrase(range(start, end), synonym)

    def add_other_names(self) -> list[int]:
        """For a query that finds little as it is typed. Returns the places of the renamed words."""
        stems, renamed = tuple(map(stem, self.words)), list[int]()
        spans = combinations(range(len(stems) + 1), 2)
        known = [range(*it) for it in spans if stems[slice(*it)] in OTHER_NAMES]
        if not known or self._lexicon.dictionary.language != "english":
            return []
        if self._holders([word for word in self.words if word not in _FILLERS]) >= _FEW:
            return []
        for places in sorted(known, key=len, reverse=True):
            own = slice(places.start, places.stop)
            name = max(OTHER_NAMES[stems[own]], key=self._holders)
            is_free = {*renamed, *self.negated}.isdisjoint(places)
            if is_free and self._holders(name) > self._holders(self.words[own]):
                self._add_phrase(places, tuple(map(term, name)))
                self._usual |= dict.fromkeys(self.words[own], "")
                self._usual[self.words[places.start]] = " ".join(name)
                renamed += places
        return renamed

    def _holders(self, words: Sequence[str]) -> int:
        """How many products have them all."""
        rows = [self._lexicon.products.rows([term(word)]) for word in words]
        return len(reduce(partial(np.intersect1d, assume_unique=True), rows))

    def _add_phrase(self, places: range, terms: Sequence[int]) -> None:
        *companions, last = terms
        count = int(self._lexicon.frequency(terms).min())
        for place in places:
            self._companions[len(self._options)] = companions
            self._options.append(Option(last, place))
            self._frequency[place] = max(self._frequency.item(place), count)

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
            related = {*self._language.related(word)}.difference(dictionary.forms(word))
            least = _USUAL * self._frequency[place]
            if commoner := [it for it, count in self._by_frequency(related) if count > least]:
                self._add(place, commoner, 1)
                self._usual[self._written.get(word, word)] = commoner[0]
        elif self._frequency[place] and (apart := self._apart(word)):
            self._usual[self._written.get(word, word)] = apart

    def _apart(self, word: str) -> str | None:
        """Its two words, if no product writes them as one: "ice cream" for "icecream"."""
        if self._lexicon.dictionary.has(word):
            return None
        splits = ((word[:cut], word[cut:]) for cut in range(2, len(word) - 1))
        return next((" ".join(it) for it in splits if all(map(self._is_a_word, it))), None)

    def correct(self, place: int) -> None:
        word, own = self.words[place], self._frequency[place]
        if len(word) < 2 or not word.isalpha() or word in _FILLERS:
            return
        is_no_word = self._language is not None and not self._is_a_word(word)
        # By its stem alone, "circuler" finds "circulating".
        is_unheld = is_no_word and not self._typed_frequency[place]
        if own >= (_FEW if is_no_word else _RARE) and not is_unheld:
            return
        costs = self._guesses(place, most_cost=2 if own >= _RARE else 10)
        least = own * (1 if is_unheld else _RARE if own < _RARE else _DWARFED)
        counts = {it: n for it, n in self._by_frequency(costs.keys() - _FILLERS) if n > least}
        if not counts:
            return
        support = self._support(place, list(counts)[: 2 * _MOST_OPTIONS])
        meant = max(support, key=lambda it: math.log(counts[it]) + support[it] - costs[it])
        if len(word) < (3 if is_no_word or not self._language else 4) and not support[meant]:
            return  # "nap" is half a napkin only in "paper nap"
        # A title may hold the slip too, as in "peanut buter". But "scone pan" is about no sconce.
        is_dwarfed = is_no_word and counts[meant] > _DWARFED * own and costs[meant] < 2
        is_sure = not own or is_unheld or (is_dwarfed and support[meant] > 0)
        self._add(place, [meant], 1 if is_sure else _MEANT)
        self._add(place, self._lexicon.dictionary.forms(meant), _FORM)
        if fold(meant).startswith(word):
            self._add(place, (it for it in counts if fold(it).startswith(word)), _MEANT)
        if is_sure:
            self._corrections[self._written.get(word, word)] = meant

    def _guesses(self, place: int, most_cost: float) -> dict[str, float]:
        """A half-typed word is a prefix before it is a slip, and a real word is no slip."""
        word, dictionary = self.words[place], self._lexicon.dictionary
        completions = dict.fromkeys(dictionary.completions(word), 0.0)
        if len(word) < 3 or self._is_a_word(word):
            return completions if place == len(self.words) - 1 else {}
        slips = {it: slip_cost(word, fold(it)) for it in dictionary.lookalikes(word)}
        slips |= {it: 1.0 for it in same_sounds(word) if dictionary.has(it)}
        # Only a doubled or exchanged letter, as in "hatt", is as likely as a half-typed word.
        most = 0 if completions else most_cost
        return {it: cost for it, cost in slips.items() if cost <= most} | completions

    def _support(self, place: int, words: list[str]) -> dict[str, float]:
        """How much each goes with the query's other words: "dog fod" is about food, not fog."""
        rows = self._lexicon.products.rows
        others = [rows([term(word)]) for n, word in enumerate(self.words) if n != place]
        if not others:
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
                self._frequency[place] = max(self._frequency.item(place), count)

    def _with_words(self, others: Mapping[str, str]) -> str:
        def meant(found: regex.Match[str]) -> str:
            return others.get(regex.sub("['’]", "", found[0]), found[0])

        return " ".join(regex.sub(r"[\p{L}\p{M}'’]+", meant, display(self._query)).split())
