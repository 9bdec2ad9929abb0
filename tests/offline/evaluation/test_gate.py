import numpy as np
import polars as pl
import pytest

from maywant.offline.evaluation.gate import compare
from maywant.offline.evaluation.scoring import MODEL


def answers(seed, rate, cases=600, shoppers=300):
    hits = np.random.default_rng(seed).random(cases) < rate
    return pl.DataFrame({"shopper": np.arange(cases) % shoppers, MODEL: hits.astype(float)})


def test_a_release_that_is_worse_at_one_task_is_rejected_however_good_at_another():
    new = {"suggest": answers(0, 0.25), "recommend": answers(1, 0.9)}
    verdict = compare(new, {"suggest": answers(2, 0.4), "recommend": answers(3, 0.4)})
    assert not verdict.accepted
    assert "intent@4 changes by -0.1" in verdict.reason
    assert "ndcg" not in verdict.reason


def test_noise_seldom_rejects_a_release():
    verdicts = [
        compare({"suggest": answers([run, 0], 0.4)}, {"suggest": answers([run, 1], 0.4)})
        for run in range(100)
    ]
    assert sum("changes by -" in verdict.reason for verdict in verdicts) > 30
    assert sum(not verdict.accepted for verdict in verdicts) <= 2


@pytest.mark.parametrize(("cases", "shoppers"), [(50, 50), (600, 5)])
def test_with_too_few_cases_or_shoppers_a_release_goes_live_and_says_so(cases, shoppers):
    new, active = ({"suggest": answers(0, rate, cases, shoppers)} for rate in (0, 1))
    verdict = compare(new, active)
    assert verdict.accepted
    assert verdict.reason.startswith("too few new cases")


def test_a_release_that_lost_a_task_is_rejected():
    verdict = compare({}, {"cvr": answers(0, 0.4)})
    assert not verdict.accepted
    assert "cannot answer cvr" in verdict.reason


@pytest.mark.parametrize("task", ["suggest", "recommend", "for_you", "intention"])
def test_each_network_that_could_not_be_judged_is_named(task):
    same = dict.fromkeys({"suggest", "recommend", "for_you"} - {task}, answers(0, 0.4))
    verdict = compare(same, same, [*same, task])
    assert verdict.accepted
    assert verdict.reason.endswith(f"neither has seen: {task}")
