import pytest

from maywant.models.queries.prefixes import Prefixes, typed

FORMS = [("modern warfare 3", 1, 0.7), ("mw3", 1, 0.3), ("Crème Brûlée", 2, 1), ("纸尿裤", 3, 1)]
PREFIXES = Prefixes.of(FORMS)


def found(*beginnings):
    return {PREFIXES.texts[form] for form in PREFIXES.matching(list(beginnings)).forms}


@pytest.mark.parametrize(
    ("prefix", "forms"),
    [
        ("m", {"modern warfare 3", "mw3"}),
        ("Modern  W", {"modern warfare 3"}),
        ("warf", {"modern warfare 3"}),
        ("arf", set()),
        ("bru", {"Crème Brûlée"}),
        ("纸", {"纸尿裤"}),
    ],
)
def test_any_word_of_any_form_can_begin_a_match(prefix, forms):
    assert found(typed(prefix)) == forms


@pytest.mark.parametrize("slipped", ["mdoern", "modrn", "moodern", "modarn"])
def test_one_slip_is_forgiven(slipped):
    assert not found(slipped)
    assert found(*PREFIXES.slips(slipped)) == {"modern warfare 3"}


def test_an_empty_pool_matches_nothing():
    empty = Prefixes.of([])
    assert not len(empty.matching(empty.slips("hat")).rows)
