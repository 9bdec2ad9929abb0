"""The report on synthetic logs whose truth is known."""

from dataclasses import astuple
from itertools import count

import numpy as np
import polars as pl
import pytest
from scipy.special import ndtri

from maywant.models.api.experiments import Experiment
from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.keys import key
from maywant.models.experiments import intervals
from maywant.models.experiments.assignment import arm_of
from maywant.models.experiments.intervals import LEVEL, Sample
from maywant.models.experiments.report import UnknownExperimentError, report
from maywant.models.storage.event_log import CARD, ROWS, EventLog
from maywant.models.storage.home import Home
from tests import parts

START = (clock.now() // clock.DAY - 3) * clock.DAY
_ids = count()


def experiment_of(name="test", **weights):
    arms = [{"name": arm, "weight": weight} for arm, weight in weights.items()]
    return Experiment(name=name, arms=arms, started=clock.moment(START))


TEST = experiment_of(off=1, card=1)


def row(user, action, hour, **more):
    time = START + round(hour * clock.HOUR)
    known = {"shopper": key(user), "user_id": user, "action": action, "time": time}
    return known | {"position": time, "event_id": f"e{next(_ids)}"} | more


def card(user, hour, experiment=TEST, **more):
    arm = arm_of(experiment, key(user)).name
    given = {"experiment": experiment.name, "arm": arm, "request_id": f"r{next(_ids)}"}
    return row(user, CARD, hour, **given | more)


def users_in(arm, experiment=TEST):
    return (user for n in count() if arm_of(experiment, key(user := f"u{n}")).name == arm)


def revenue(random, size, lift=0.0):
    """One shopper in ten buys, and the top hundredth of them bring a seventh of it all."""
    return (random.random(size) < 0.1 * (1 + lift)) * random.lognormal(3, 1.3, size)


def simulated(experiment, shoppers, lifts):
    random, rows = np.random.default_rng(0), []
    for user in (f"u{n}" for n in range(shoppers)):
        rows.append(card(user, 1, experiment))
        rows.append(row(user, "search", 2, item_ids=["a"] * random.integers(1, 9)))
        rows += [row(user, "click", 2) for _ in range(random.poisson(1))]
        if value := revenue(random, 1, lifts.get(arm_of(experiment, key(user)).name, 0))[0]:
            rows.append(row(user, "purchase", 3, value=value))
    return [*rows, card("u0", 4, experiment)]


def append(log, rows):
    positions = [it["position"] for it in rows] or [1]
    log.append(pl.DataFrame(rows, schema=ROWS), min(positions), max(positions))


@pytest.fixture
def report_on(tmp_path):
    def run(rows, test=TEST, stopped=None, name=None, merged=(), deleted=()):
        home = Home(tmp_path / f"home-{next(_ids)}")
        log, controls = EventLog(home), Controls(home)
        append(log, rows)
        controls.experiments.start(test, START)
        if stopped:
            controls.experiments.stop(START + stopped * clock.HOUR)
        for cookie, account in merged:
            controls.identities.merge(key(cookie), key(account))
        for user in deleted:
            controls.identities.delete(key(user), clock.now())
        return report(log, controls, name)

    return run


def per_shopper(arm):
    return [figure.per_shopper for figure in arm.figures]


def test_a_planted_lift_is_found_and_no_other(report_on):
    three = experiment_of(off=1, same=1, better=1)
    rows = simulated(three, 15_000, {"better": 1.0})
    result = report_on(rows, three).experiment
    _, same, better = result.arms
    assert [figure.finding for figure in same.figures] == ["unclear"] * 3
    assert [figure.finding for figure in better.figures] == ["unclear", "unclear", "higher"]
    assert better.figures[2].lift.low < 1.0 < better.figures[2].lift.high
    assert result.verdict.startswith("Revenue per shopper: ")
    assert 'higher in "better" than in "off"' in result.verdict


def claims_in_a_month(weights, runs, lift=0.0, daily=1_000):
    """The share of tests in which any of 28 daily looks claims a lift in any metric."""
    random, claims = np.random.default_rng(1), 0

    def looks(size, lift):
        totals = (
            random.negative_binomial(0.2, 0.01, 28 * size),
            random.poisson(random.lognormal(0, 1.2, 28 * size)),
            revenue(random, 28 * size, lift),
        )
        return [Sample.of(it[: day * size]) for it in totals for day in range(1, 29)]

    for _ in range(runs):
        first, *rest = (daily * weight // sum(weights) for weight in weights)
        control = looks(first, 0)
        pairs = (pair for size in rest for pair in zip(control, looks(size, lift), strict=True))
        found = (intervals.lift(*pair, comparisons=3 * len(rest)) for pair in pairs)
        claims += any(it and (it.low > 0 or it.high < 0) for it in found)
    return claims / runs


@pytest.mark.parametrize("weights", [(1, 1), (9, 1), (1, 1, 1, 1)])
def test_daily_looks_claim_a_lift_that_is_not_there_no_more_often_than_the_level(weights):
    assert claims_in_a_month(weights, runs=300) <= 1 - LEVEL


def test_daily_looks_would_mislead_with_an_interval_for_one_look(monkeypatch):
    monkeypatch.setattr(intervals, "_reach_at_every_look", lambda _, chance: ndtri(1 - chance / 2))
    assert claims_in_a_month((1, 1), runs=300) > 1.5 * (1 - LEVEL)


def test_daily_looks_find_a_lift_that_is_there():
    assert claims_in_a_month((1, 1), runs=50, lift=0.5) > 0.8


@pytest.mark.parametrize("sizes", [(1_500, 1_500), (7_500, 1_500), (1_500, 7_500)])
@pytest.mark.parametrize("planted", [0, 0.5])
def test_an_interval_holds_the_true_lift_of_heavy_tailed_revenue(sizes, planted):
    random, lifts = np.random.default_rng(2), []
    for _ in range(1_000):
        samples = revenue(random, sizes[0]), revenue(random, sizes[1], planted)
        if lift := intervals.fieller(*map(Sample.of, samples), reach=1.98):
            lifts.append(astuple(lift))
    values, lows, highs = np.array(lifts).T
    assert len(lifts) > 950
    assert np.mean((lows <= planted) & (planted <= highs)) >= LEVEL
    needed = np.ptp(np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]))
    assert np.median(highs - lows) < 2 * needed, "an interval of any width could hold it"


def test_the_tap_rate_allows_for_shoppers_who_always_or_never_tap():
    random, held = np.random.default_rng(3), []
    for _ in range(2_000):
        shown = random.integers(1, 40, 200)
        rate = intervals.tap_rate(shown, random.binomial(shown, random.beta(0.2, 0.8, 200)))
        held.append(rate.low <= 0.2 <= rate.high)
    assert np.mean(held) == pytest.approx(LEVEL, abs=0.015)


def test_with_one_card_each_the_tap_rate_has_wilsons_interval():
    none = intervals.tap_rate(np.ones(10), np.zeros(10))
    assert (none.value, none.low, none.high) == pytest.approx((0, 0, 0.2775), abs=1e-4)


def test_a_shopper_counts_from_their_first_card_and_each_event_once(report_on):
    off, (buyer, idle) = next(users_in("off")), zip(users_in("card"), "12", strict=False)
    bought = row(buyer[0], "purchase", 3, value=30.0)
    rows = [
        row(buyer[0], "purchase", 0.5, value=999.0),
        *(card(user, 1) for user in (off, buyer[0], idle[0])),
        row(buyer[0], "search", 2, item_ids=["a", "b", "c"]),
        row(buyer[0], "cart", 2, value=5.0),
        row(off, "click", 2),
        row(off, "purchase", 2),
        row("never asked for a card", "purchase", 2, value=999.0),
        bought,
        bought | {"position": START + 2 * clock.DAY, "time": START + 2 * clock.DAY},
        card(buyer[0], 5),
    ]
    result = report_on(rows).experiment
    assert [(arm.name, arm.shoppers) for arm in result.arms] == [("off", 1), ("card", 2)]
    assert [per_shopper(arm) for arm in result.arms] == [[0, 1, 0], [1.5, 0, 15]]
    assert {figure.finding for figure in result.arms[1].figures} == {"too little data"}
    assert result.verdict.startswith("There is too little data to tell")
    assert result.warnings == ["Purchases with no `value`, which add nothing to revenue: 1."]


def test_merged_ids_are_one_shopper_in_the_arm_that_they_were_served(report_on):
    cookie, account = next(users_in("off")), next(users_in("card"))
    rows = [card(cookie, 1), row(cookie, "click", 2), row(account, "purchase", 3, value=8.0)]
    found = report_on([*rows, card(account, 4)], merged=[(cookie, account)])
    assert [arm.shoppers for arm in found.experiment.arms] == [1, 0]
    assert per_shopper(found.experiment.arms[0]) == [0, 1, 8]
    assert "another arm when they logged in: 1" in found.experiment.warnings[0]
    assert sum(day.shoppers for day in found.days) == 1


def test_a_deleted_shopper_is_not_counted(report_on):
    found = report_on([card("gone", 1), row("gone", "click", 2)], deleted=["gone"])
    assert [arm.shoppers for arm in found.experiment.arms] == [0, 0]
    assert not any(day.events for day in found.days)


def test_traffic_counts_each_card_once_on_the_day_that_it_was_served(report_on):
    rows = [
        *(card("a", 23, request_id=name) for name in ("unseen", "ignored", "tapped")),
        card("b", 23, request_id="tapped without a shown event"),
        *(row(None, "shown", 23.5, request_id=name) for name in ("ignored", "ignored", "tapped")),
        *(row("a", "search", 25, request_id="tapped", query=query) for query in ("x", "y")),
        row("b", "search", 25, request_id="tapped without a shown event"),
        row("c", "search", 25, request_id="of no card"),
    ]
    found = report_on(rows)
    days = [(it.events, it.shoppers, it.served, it.shown, it.tapped) for it in found.days]
    first = [day.day for day in found.days].index(clock.moment(START).date())
    assert days[first - 1 : first + 2] == [(0, 0, 0, 0, 0), (3, 2, 4, 3, 2), (4, 3, 0, 0, 0)]
    assert found.tap_rate.value == pytest.approx(2 / 3)


@pytest.mark.parametrize("stopped", [None, 5])
def test_no_lift_is_given_when_an_arm_loses_shoppers(report_on, stopped):
    lost = {user for user, _ in zip(users_in("card"), range(500), strict=False)}
    rows = [it for it in simulated(TEST, 3_000, {"card": 3.0}) if it["user_id"] not in lost]
    result = report_on(rows, stopped=stopped).experiment
    assert not result.sizes_fit
    assert "do not fit their weights" in result.verdict
    assert not any(figure.lift for arm in result.arms for figure in arm.figures)


def test_a_stopped_experiment_keeps_its_arms_and_what_followed_its_last_card(report_on):
    old = experiment_of("old", z=3, a=1, m=1, unvisited=0.000001)
    rows = simulated(old, 2_000, {})[:-1]
    before = report_on(rows, old).experiment
    assert all(arm.shoppers and all(per_shopper(arm)) for arm in before.arms[:3])
    rows += [card("u1", 30), row("u1", "purchase", 31, value=1e6)]
    after = report_on(rows, old, stopped=10).experiment
    assert (after.running, after.arms) == (False, before.arms)
    assert [arm.name for arm in after.arms] == ["z", "a", "m", "unvisited"]
    with pytest.raises(UnknownExperimentError, match="'old'"):
        report_on(rows, old, name="olde")


def test_one_huge_order_is_named_and_claims_no_lift(report_on):
    whale = row(next(users_in("card")), "purchase", 3, value=1e6)
    result = report_on([*simulated(TEST, 1_000, {}), whale]).experiment
    assert result.arms[1].figures[2].finding == "too little data"
    assert "One shopper accounts for 100% of all revenue" in result.warnings[0]


def test_the_command_prints_names_as_text(tmp_path):
    odd, home = experiment_of("[bold]\x1b[2J", **{"[/off]": 1, "card": 1}), Home(tmp_path)
    assert "--home" in parts.maywant("report", "--home", tmp_path, succeeds=False).stderr
    append(EventLog(home), simulated(odd, 6_000, {"card": 5.0}))
    Controls(home).experiments.start(odd, START)
    printed = parts.maywant("report", "--home", tmp_path).stdout
    assert r'Experiment "[bold]\x1b[2J", running' in printed
    assert 'higher in "card" than in "[/off]"' in printed


def test_the_route_reports_what_the_service_logged_to_the_admin_alone(service):
    assert service.http.get("/v1/report").status_code == 403
    empty = service.admin.get("/v1/report").json()
    assert (empty["tap_rate"], empty["experiment"]) == (None, None)
    assert service.admin.get("/v1/report", params={"experiment": "test"}).status_code == 404

    service.put("experiment", name="test", arms=[{"name": "off", "card": False}, {"name": "card"}])
    service.post("suggestions", user_id=next(users_in("off")))
    asker = {"user_id": next(users_in("card"))}
    served = service.post("suggestions", **asker)
    tap = {"query": served["suggestions"][0]["query"], "request_id": served["request_id"]}
    items = service.item_ids(**asker, **tap)

    def arms():
        found = service.admin.get("/v1/report").json()["experiment"]["arms"]
        return [(it["shoppers"], it["tapped"], it["figures"][0]["per_shopper"]) for it in found]

    parts.eventually(lambda: arms() == [(1, 0, 0), (1, 1, len(items))])


def test_a_report_reads_no_file_from_before_its_days_and_its_test(tmp_path):
    log, controls = EventLog(Home(tmp_path)), Controls(Home(tmp_path))
    append(log, [row("u0", "click", -24 * 30)])
    (old,) = log.names()
    append(log, [card("u0", 1)])
    controls.experiments.start(TEST, START)
    (tmp_path / old).write_bytes(b"unreadable")
    assert sum(arm.shoppers for arm in report(log, controls).experiment.arms) == 1
