import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from maywant.models.text.normalization import display, fold, query_key, search_words, stem, words
from maywant.models.text.safety import BlockList, is_safe

seeded = settings(derandomize=True, max_examples=300, deadline=None)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Crème Brûlée", "creme brulee"),
        ("ＸＢＯＸ　３６０", "xbox360"),
        ("STRASSE", "straße"),
        ("Ёлка", "елка"),
        ("men’s t-shirt", "Mens T Shirt"),
        ("ｶﾒﾗ", "カメラ"),
        ("Łódź", "lodz"),
    ],
)
def test_case_accents_width_and_punctuation_make_no_other_query(one, other):
    assert query_key(one) == query_key(other)


@pytest.mark.parametrize(
    ("one", "other"), [("1.5 l", "15 l"), ("1/2 in", "12 in"), ("かき", "かぎ"), ("#", "?")]
)
def test_what_changes_the_meaning_is_kept(one, other):
    assert query_key(one) != query_key(other)


def test_scripts_without_spaces_are_searched_by_pairs_of_characters():
    assert search_words("纸尿裤 L40") == ["纸尿", "尿裤", "l", "40"]
    assert words("किताब पानी") == ["किताब", "पानी"]


@pytest.mark.parametrize(
    ("singular", "plural"),
    [
        ("hat", "hats"),
        ("scarf", "scarves"),
        ("box", "boxes"),
        ("hoodie", "hoodies"),
        ("ft", "feet"),
    ],
)
def test_plurals_and_units_share_a_stem(singular, plural):
    assert stem(singular) == stem(plural)


@seeded
@given(st.text())
def test_folding_twice_changes_no_word(text):
    assert words(fold(text)) == words(text)


@seeded
@given(st.text())
@example("Lego™ bricks")
def test_a_query_as_a_card_shows_it_is_the_same_query(text):
    assert query_key(display(text)) == query_key(text)


@pytest.mark.parametrize(
    "query",
    [
        "jo@example.com",
        "call 555-0134",
        "tel +44 20 7946 0958",
        "call (202) 555 0143",
        "order #10442",
        "order 4471",
        "1Z999AA10123456784",
        "<b>hat</b>",
        "www.example.com",
        "#",
        "x" * 80,
    ],
)
def test_private_or_strange_typing_is_unsafe(query):
    assert not is_safe(query)


@pytest.mark.parametrize("query", ["xbox 360", "1/2 in. x 4 ft. pipe", "fifa 2012", "纸尿裤"])
def test_ordinary_queries_are_safe(query):
    assert is_safe(query)


def test_a_block_list_matches_whole_words_in_any_form():
    blocked = BlockList(["Hunting Knife"])
    assert blocked.blocks("cheap hunting-knives")
    assert not blocked.blocks("hunting knifeblock")
