"""A query as the index is asked for it: for each word, the terms that can stand for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from maywant.models.core.arrays import Array

# From a phrase's terms to those of the phrases that mean the same.
Synonyms = Mapping[tuple[int, ...], Sequence[tuple[int, ...]]]


@dataclass(frozen=True)
class Probe:
    idf: Array  # (words,)
    is_number: Array  # (words,)
    is_needed: Array  # (words,) False for "the" and "for", and for what follows "without"
    terms: Array  # (options,) each of which stands for a word
    word: Array  # (options,)
    weight: Array  # (options,)
    is_pair: Array  # (options,) the word joined to a neighbour
    # By option: further terms that a text must hold, for a synonym of several words.
    companions: Mapping[int, Sequence[int]] = field(default_factory=dict)
    corrected: str | None = None  # the query as it is searched for, if that is not as typed
    reworded: str = ""  # and with the catalogue's usual words: "sofa" for "couch"
    is_a_sentence: bool = False  # such as "fix a hole in the wall", which names no product
    unwanted: Mapping[int, int] = field(default_factory=dict)  # by word: the term after "without"
    head: int | None = None  # the word that says what is wanted
