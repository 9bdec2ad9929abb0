import numpy as np
import pytest

from maywant.models.core.actions import CLICK, SEARCH
from maywant.models.core.clock import DAY, HOUR
from maywant.models.core.keys import Vocabulary
from maywant.models.queries.pool import Pool, PoolQueries, QueryMapping
from maywant.models.signals.activity import ACTIVITY, in_order
from maywant.models.signals.counts import Counts

HAT = 7_000
POOL = Pool(
    PoolQueries(None, None, None, None, None, focus=np.zeros(2)),
    QueryMapping(Vocabulary.of(np.array([HAT], "u8"), np.array([1])), np.zeros(3, int), False),
)
NOON = 100 * DAY + 12 * HOUR


def events(*rows):
    """Rows of time, shopper, query, item, action and tapped."""
    return in_order(np.array([(*row[:4], 0, *row[4:]) for row in rows], ACTIVITY))


def counted(activity, until=NOON, counts=None):
    return (counts or Counts.empty()).plus(activity, until, POOL, products=3)


def test_a_search_halves_with_each_half_life():
    counts = counted(events((NOON - 8 * HOUR, 1, HAT, 0, SEARCH, False)))
    assert counts.searches[1, 0, [0, 1, -1]] == pytest.approx([0.25, 0.5**0.5, 1])


def test_a_robot_counts_once_a_day_however_its_events_arrive():
    counts = Counts.empty()
    for minute in range(20):
        counts = counted(events((NOON - minute - 1, 1, HAT, 2, CLICK, False)), counts=counts)
    assert counts.searches[1, 0, -1] == counts.items[2, CLICK, -1] == 1
    assert counts.clicks.under(np.array([HAT]))[1][:, -1].tolist() == [1]


def test_a_tap_and_the_clicks_after_it_add_nothing_to_the_query():
    counts = counted(
        events((NOON - 9, 1, HAT, 0, SEARCH, True), (NOON - 5, 1, HAT, 2, CLICK, False))
    )
    assert counts.searches[1].sum() == 0
    assert counts.items[2, CLICK, -1] == 1


def test_counting_in_steps_equals_counting_at_once():
    random = np.random.default_rng(0)
    rows = zip(
        random.integers(NOON - 5 * DAY, NOON, 500),
        random.integers(1, 40, 500),
        random.choice([0, HAT], 500),
        random.integers(3, size=500),
        random.integers(5, size=500),
        random.random(500) < 0.1,
        strict=True,
    )
    activity = events(*rows)
    whole, stepwise = counted(activity), Counts.empty()
    for part in np.array_split(activity, 7):
        stepwise = counted(part, int(part["time"][-1]), stepwise)
    stepwise = counted(activity[:0], NOON, stepwise)
    np.testing.assert_allclose(stepwise.searches, whole.searches, rtol=1e-4)
    np.testing.assert_allclose(stepwise.items, whole.items, rtol=1e-4)
    np.testing.assert_allclose(stepwise.clicks.counts, whole.clicks.counts, rtol=1e-4)
