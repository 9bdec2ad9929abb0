import numpy as np
import pytest

from maywant.models.text.lexicon import Lexicon
from maywant.models.text.matching import match

TITLES = [
    "",
    "Sledge Hammer 10 lb",
    "Electric Snowblower",
    "Hammer Drill with Battery",
    "Insulated Gloves",
    "Paint 5 gal.",
    "好奇纸尿裤L40片",
    "牛仔裤和纸巾",
]


def best(query):
    lexicon = Lexicon.of(TITLES)
    probe = lexicon.probe(query)
    if len(rows := lexicon.search(probe, 10)):
        rows = rows[np.argsort(-match(probe, lexicon.texts, rows).bm25)]
    return [TITLES[row] for row in rows]


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("sledgehammer", "Sledge Hammer 10 lb"),
        ("snow blower", "Electric Snowblower"),
        ("hamer dril", "Hammer Drill with Battery"),
        ("batteries", "Hammer Drill with Battery"),
        ("insulation", "Insulated Gloves"),
        ("golves", "Insulated Gloves"),
        ("5gallon", "Paint 5 gal."),
    ],
)
def test_typos_and_word_forms_find_the_title(query, title):
    assert best(query)[0] == title


def test_characters_that_are_not_neighbours_are_no_match():
    assert best("纸尿裤") == ["好奇纸尿裤L40片"]


@pytest.mark.parametrize("query", ["zzzqqq", "#", "", 'title:"* OR (', "\x00"])
def test_a_query_that_matches_nothing_finds_nothing(query):
    assert best(query) == []
