"""The metrics, on cases small enough to work out by hand."""

from math import log

import numpy as np
import polars as pl
import pytest

from maywant.offline.evaluation import metrics
from maywant.offline.evaluation.scoring import MODEL
from maywant.offline.holdout import figures


def clicks(scores, labels):
    shoppers = [str(number) for number in range(len(labels))]
    rows = pl.DataFrame({"shopper": shoppers, MODEL: scores, "label": labels})
    return rows.with_columns(returning=True, new_item=False, **{"item rate": 0.5})


def test_auc_is_the_share_of_pairs_in_order_and_a_tie_is_half():
    rows = clicks([0.9, 0.5, 0.5, 0.2, 0.1], [1.0, 1, 0, 0, 0])
    assert metrics.value(rows, MODEL) == pytest.approx((3 + 2.5) / 6)
    assert metrics.value(rows, "item rate") == 0.5
    # The tied purchase counts twice, and the last click not at all.
    assert metrics.metric(rows, MODEL)(np.array([1, 2, 1, 1, 0])) == pytest.approx((2 + 3) / 6)


def test_log_loss_is_the_mean_negative_log_likelihood():
    rows = clicks([0.8, 0.4], [1.0, 0])
    assert metrics.log_loss(rows, MODEL)(np.ones(2)) == pytest.approx(-(log(0.8) + log(0.6)) / 2)


@pytest.mark.parametrize("repeats", [1, 25])
def test_an_interval_narrows_with_more_shoppers_but_not_with_their_repeats(repeats):
    rows = pl.DataFrame({"shopper": map(str, range(100)), MODEL: [0.0, 1.0] * 50})
    rows = pl.concat([rows] * repeats)
    found = metrics.estimate(rows, metrics.metric(rows, MODEL))
    assert found.value == 0.5
    assert (found.low, found.high) == pytest.approx((0.5 - 0.098, 0.5 + 0.098), abs=0.02)


def test_a_difference_is_taken_case_by_case():
    marks = np.linspace(0, 0.9, 50)
    rows, others = (pl.DataFrame({"shopper": range(50), MODEL: marks + more}) for more in (0.01, 0))
    found = metrics.difference(rows, others, MODEL)
    assert (found.low, found.value, found.high) == pytest.approx((0.01,) * 3)


def test_segments_split_the_cases_and_give_no_figure_for_a_handful():
    rows = pl.DataFrame(
        {
            "shopper": range(100),
            "returning": [True] * 60 + [False] * 40,
            "new_item": [True] * 5 + [False] * 95,
            MODEL: [1.0] * 60 + [0.5] * 40,
        }
    ).with_columns(**{"BM25": 0.25, "past clicks": 0.75})
    found = figures.segments("recommend", rows)
    assert [(it.name, it.cases) for it in found] == [
        ("all", 100),
        ("new shoppers", 40),
        ("returning shoppers", 60),
        ("new items", 5),
    ]
    assert [it.figures[MODEL].value for it in found[:3]] == [0.8, 0.5, 1]
    assert [lead.value for lead in found[1].leads.values()] == [0.25, -0.25]
    assert not found[3].figures


def test_clicks_with_hardly_a_purchase_have_no_auc_and_no_calibration():
    rows = clicks(np.linspace(0, 1, 200), [0.0] * 198 + [1] * 2)
    assert not any(segment.figures for segment in figures.segments("cvr", rows))
    assert figures.calibration(rows) is None


def test_calibration_compares_predictions_with_what_was_bought():
    rows = clicks([0.1] * 50 + [0.8] * 50, [1.0] * 10 + [0] * 40 + [1] * 20 + [0] * 30)
    found = figures.calibration(rows)
    assert found.predicted_over_actual == pytest.approx({MODEL: 45 / 30, "item rate": 50 / 30})
    assert found.log_loss["item rate"].value == pytest.approx(log(2))
    bins = [(it.clicks, round(it.predicted, 9), it.actual) for it in found.reliability]
    assert bins == [(50, 0.1, 0.2), (50, 0.8, 0.4)]


def test_coverage_counts_empty_answers_and_distinct_entries():
    rows = pl.DataFrame({"answer": [["a", "b"], ["b", "c"], [], ["a"]]})
    assert figures.coverage(rows, 10) == figures.Coverage(answered=0.75, used=3, available=10)
