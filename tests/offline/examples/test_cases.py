import numpy as np
import polars as pl
import pytest

from maywant.models.core.clock import DAY
from maywant.models.core.keys import key
from maywant.offline.dataset.corpus import encode
from maywant.offline.examples import cases
from maywant.offline.examples.training_set import examination
from tests.offline.shops import event, shop_data, sources_of


def corpus_of(*events):
    return encode(sources_of(shop_data(events=events)))


def test_a_click_converts_only_inside_its_window_and_open_windows_are_left_out():
    corpus = corpus_of(
        *(event("ada", "click", 0, item) for item in ("soon", "soon", "late", "other")),
        event("ada", "purchase", 0, "soon"),
        event("bob", "purchase", 5, "other"),
        event("ada", "purchase", 24 * 60, "late"),
        event("ada", "click", 25 * 60, "open"),
    )
    (found,) = cases.conversions(corpus.events, DAY, corpus.end).to_dicts()
    labels = sorted(zip(found["items"], found["gains"], strict=True))
    assert labels == sorted([(key("soon"), 1), (key("late"), 0), (key("other"), 0)])


def test_a_search_is_answered_by_that_visits_clicks_under_it():
    corpus = corpus_of(
        event("ada", "search", 20, query="hat"),
        event("ada", "click", 45, "a", "Hat"),
        event("ada", "click", 46, "browsed"),
        event("ada", "click", 200, "b", "hat"),
    )
    assert cases.searches(corpus.events)["items"].to_list() == [[key("a")], [key("b")]]


def test_the_position_bias_is_estimated_from_exploring_cards_alone():
    random, true = np.random.default_rng(0), np.array([8, 2, 1, 1])
    taps = np.append(random.choice(4, 3_000, p=true / true.sum()) + 1, [4] * 3_000)
    cards = pl.DataFrame(
        {"queries": [[1, 2, 3, 4]] * 6_000, "tap": taps, "explored": np.arange(6_000) < 3_000}
    )
    assert examination(cards)[:4] == pytest.approx(true / 8, abs=0.04)
