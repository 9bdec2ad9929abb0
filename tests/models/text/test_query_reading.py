"""Which titles hold all of a query's words, without a text encoder."""

import numpy as np
import pytest

from maywant.models.catalogue.indexing import Variant, index
from maywant.models.text.matching import Hits, postings_of
from maywant.models.text.query_reading import forgiving

TITLES = [
    "",
    "Sledge Hammer 10 lb",
    "Electric Snowblower",
    "Hammer Drill with Battery",
    "Insulated Gloves",
    "Paint 5 gal.",
    "好奇纸尿裤L40片",
    "牛仔裤和纸巾",
    "Paper Lantern",
    "Plant Pot",
    "Road Bike",
    "Sun Hat",
    "Wool Socks",
    "Dog Food",
    "Fog Lamp",
    "Pixo R4 Phone",
    "Pixo R4+ Phone",
    "Pipe Wrench",
    "Wind Spinner",
    "Plastic Wrap",
    "Learning F#",
    "Learning C++",
    "Photo Album",
    "Foot Stool",
    "Winterstiefel",
    "등산가방",
    "ミカン",
    "שֻׁלְחָן",
    "Crème à l'amande",
    "very " * 60 + "long kite",
]


def found(query, titles=TITLES, language="english"):
    rows = [(row, [Variant(row, f"id{row}", {"title": it})]) for row, it in enumerate(titles)]
    lexicon = index(rows).lexicon(language)
    probe = forgiving(query, lexicon)
    hits = Hits.of(probe, postings_of(probe, lexicon.products), len(titles))
    return [titles[row] for row in np.flatnonzero(hits.holding_all())]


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
        ("纸尿裤", "好奇纸尿裤L40片"),
        ("lant", "Paper Lantern"),
        ("foto album", "Photo Album"),
        ("bkie", "Road Bike"),
        ("hatt", "Sun Hat"),
        ("soks", "Wool Socks"),
        ("dog fod", "Dog Food"),
        ("pixo r4+", "Pixo R4+ Phone"),
        ("f#", "Learning F#"),
        ("c++", "Learning C++"),
        ("stiefel", "Winterstiefel"),
        ("가방", "등산가방"),
        ("みかん", "ミカン"),
        ("שלחן", "שֻׁלְחָן"),
        ("amande", "Crème à l'amande"),
        ("dog fo", "Dog Food"),
        ("bicycle", "Road Bike"),
        ("spanner", "Pipe Wrench"),
        ("cling film", "Plastic Wrap"),
        ("kite", TITLES[-1]),
    ],
)
def test_slips_beginnings_and_word_forms_find_the_title_alone(query, title):
    assert found(query) == [title]


@pytest.mark.parametrize("query", ["zzzqqq", "bocks", "rammers", "#", "", 'title:"* OR (', "\x00"])
def test_a_query_that_matches_nothing_finds_nothing(query):
    assert found(query) == []


def test_no_match_is_missed_among_thousands_that_hold_each_word():
    titles = ["Linen Shirt"] * 5_000 + ["Black Hat"] * 5_000 + ["Black Silk Shirt"] * 50
    assert found("black shirt", titles) == titles[-50:]


def test_words_are_stemmed_in_the_shops_language():
    titles = ["Collier pour chevaux"]
    assert found("cheval", titles, "french") == titles
    assert found("cheval", titles, "none") == []
