"""The item-to-item tables, on a log whose answers are known."""

import numpy as np
import polars as pl
import pytest

from maywant.models.core.actions import CLICK, PURCHASE
from maywant.models.core.clock import DAY, MINUTE
from maywant.offline.tables.item_links import item_links

TENT, PEGS, STOVE, MILK, OAT_MILK, LAMP = range(1, 7)
KINDS = np.array([0, 1, 2, 3, 4, 4, 5])


def links_of(rows):
    schema = dict.fromkeys(("shopper", "time", "action", "item"), pl.Int64)
    return item_links(pl.DataFrame(rows, schema, orient="row").sort("time"), KINDS)


@pytest.fixture(scope="module")
def links():
    rows = []
    for shopper in range(20):
        rows += [(shopper, 0, PURCHASE, TENT), (shopper, 0, PURCHASE, PEGS)]
        rows += [(shopper, 9 * DAY, CLICK, STOVE)]
        rows += [(100 + shopper, week * 7 * DAY, PURCHASE, MILK) for week in range(3)]
        rows += [(200 + shopper, n * 60 * DAY + MINUTE, PURCHASE, LAMP) for n in range(2)]
    return links_of(rows)


def test_each_table_links_what_it_should(links):
    following, same_order, same_shopper = links.of(np.array([TENT]))
    assert following.items.tolist() == [STOVE]
    assert same_order.items.tolist() == [PEGS]
    assert same_order.weights.tolist() == pytest.approx([20 / 25])
    assert sorted(same_shopper.items) == [PEGS, STOVE]
    assert not any(len(it.items) for it in links.of(np.array([0, MILK, 99])))


def test_a_product_is_due_again_as_its_kind_is(links):
    assert links.intervals[[MILK, OAT_MILK]] == pytest.approx([7, 7], abs=0.6)
    assert links.intervals[LAMP] == pytest.approx(60, rel=0.05)


def test_an_empty_log_gives_empty_tables():
    assert not any(len(it.items) for it in links_of([]).of(np.array([TENT])))
