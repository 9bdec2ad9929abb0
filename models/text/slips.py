"""How likely it is that one word was typed for another."""

import math

from maywant.models.text.normalization import stem

_LONG = 7  # letters; such a word has so few neighbours that two slips, or its first letter, may go
_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYS = {key: (x + y / 2, y) for y, row in enumerate(_ROWS) for x, key in enumerate(row)}
_SOUNDS = (
    *(("f", "ph"), ("k", "c"), ("c", "k"), ("s", "c"), ("z", "s"), ("j", "g"), ("shun", "tion")),
    *(
        ("ite", "ight"),
        ("ee", "ea"),
        ("ea", "ee"),
        ("kw", "qu"),
        ("sh", "ch"),
        ("n", "kn"),
        ("r", "wr"),
    ),
)
_VOWELS = set("aeiouy")


def slip_cost(typed: str, meant: str) -> float:
    """In nats, so that it can be set against the logarithm of how common `meant` is."""
    if len(stem(typed)) < _LONG and typed[0] != meant[0] and typed[1::-1] != meant[:2]:
        return math.inf
    return min(_cost(typed, meant), _cost(stem(typed), stem(meant)) + 0.5)


def same_sounds(typed: str) -> set[str]:
    """The spellings of a word that was typed by ear: "photo" for "foto"."""
    return {typed.replace(heard, written, 1) for heard, written in _SOUNDS} - {typed}


def _cost(typed: str, meant: str) -> float:
    length, before = len(typed), ""
    while typed and meant and typed[0] == meant[0]:
        before, typed, meant = typed[0], typed[1:], meant[1:]
    while typed and meant and typed[-1] == meant[-1]:
        typed, meant = typed[:-1], meant[:-1]
    if typed + meant == before or (len(typed) == 2 and typed == meant[::-1]):
        return 0  # a letter doubled or not, or two exchanged
    if not typed:
        return 1
    if len(typed) == len(meant) == 1:
        return 2 if _are_close(typed, meant) else 4 if length > 3 else math.inf
    if not meant:
        return 3 if length > 4 or _are_close(typed, before) else math.inf
    return 6 if length >= _LONG else math.inf


def _are_close(one: str, other: str) -> bool:
    if one in _KEYS and other in _KEYS and math.dist(_KEYS[one], _KEYS[other]) < 1.2:
        return True
    return {one, other} <= _VOWELS
