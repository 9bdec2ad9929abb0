"""Catalogue updates, rules, filters, merges and A/B arms."""

from collections import Counter

import polars as pl
import pytest

from maywant.models.api.rules import Rule
from maywant.models.controls.in_force import Controls
from maywant.models.core.limits import MAX_RULES
from maywant.models.storage.home import Home
from tests.service.shops import CAMERA, HAT, SCARF, Worker, add_release, click, in_log, moment

FLASK = {"item_id": "new-1", "title": "Quillon Flask", "category": "Kitchen > Flasks", "price": 9}


def found(service, query, **more):
    items = service.post("recommendations", query=query, k=200, **more)["items"]
    return {item["item_id"]: item for item in items}


def stock(service, item_ids, in_stock):
    service.put("items", items=[{"item_id": name, "in_stock": in_stock} for name in item_ids])


def test_a_new_item_is_found_scored_and_led_from_at_once(worker):
    hat = {"item_id": "new-2", "title": "Quillon Knitted Hat"}
    worker.put("items", items=[FLASK, hat | {"category": "Clothing > Accessories > Hats"}])
    assert worker.item_ids(query="quillon flask")[0] == "new-1"
    assert "new-2" in found(worker, "hat")
    assert worker.post("cvr", item_ids=["new-1"])["scores"][0]["known"]
    card = worker.post("suggestions", history=[click(None, "new-2")], k=20)["suggestions"]
    assert "personal" in {it["source"] for it in card}


def test_only_the_given_fields_change(worker):
    before = found(worker, "hat")[HAT]
    worker.put("items", items=[{"item_id": HAT, "price": 1.5}])
    after = found(worker, "hat")[HAT]
    assert (after["price"], after["title"]) == (1.5, before["title"])
    worker.put("items", items=[{"item_id": HAT, "title": "Quillon Beret"}])
    assert found(worker, "quillon beret")[HAT]["price"] == 1.5


def test_a_group_is_listed_once_and_is_in_stock_while_any_variant_is(worker):
    sizes = [FLASK | {"item_id": f"flask-{n}", "group_id": "flask", "price": n} for n in (1, 2, 3)]
    worker.put("items", items=sizes)

    def listed():
        return [name for name in found(worker, "quillon") if name.startswith("flask")]

    assert listed() == ["flask-1"]
    stock(worker, ["flask-1"], False)
    assert listed() == ["flask-2"]
    stock(worker, ["flask"], False)
    assert listed() == []
    stock(worker, ["flask-3"], True)
    assert listed() == ["flask-3"]
    scores = worker.post("cvr", item_ids=["flask", "flask-1"])["scores"]
    assert scores[0]["known"] and scores[0]["cvr"] == scores[1]["cvr"]


def test_nothing_out_of_stock_is_recommended_and_no_query_leads_to_an_empty_page(worker, shop):
    kept = shop.items.filter(pl.col("category").str.contains("Hats|Cameras"), "in_stock")["item_id"]
    before = worker.queries(k=200)
    stock(worker, set(shop.items["item_id"]) - set(kept), False)
    worker.put("rules/pinned", kind="pin", query="tent")
    queries = worker.queries(k=200, fill=True, history=[click(None)])
    assert 0 < len(queries) < len(before) / 2
    for query in [*queries, None]:
        assert set() < found(worker, query).keys() <= set(kept), query
    assert worker.item_ids(item_ids=[SCARF, HAT]) == [HAT]
    stock(worker, kept, False)
    card = worker.post("suggestions")
    assert (card["suggestions"], card["show"]) == ([], False) and "stock" in card["reason"]


def test_queries_can_be_blocked_pinned_and_boosted(worker):
    queries = worker.queries(k=30)
    # A block is on a phrase, so this one must be no part of the other two.
    blocked = next(it for it in queries if it not in f"knitted hat {queries[12]}")
    worker.put("rules/a", kind="block", query=blocked.upper())
    worker.put("rules/b", kind="pin", query="knitted hat")
    worker.put("rules/c", kind="boost", query=queries[12], factor=1_000)
    card = worker.post("suggestions", k=200)["suggestions"]
    assert [it["query"] for it in card[:2]] == ["knitted hat", queries[12]]
    assert card[0]["source"] == "pinned"
    assert blocked not in [it["query"] for it in card]
    worker.delete("rules/a")
    assert blocked in worker.queries(k=200)
    assert worker.admin.get("/v1/rules").json().keys() == {"b", "c"}


def test_a_block_reaches_the_topic_tree_at_once(worker):
    def tree():
        return worker.http.get("/v1/topics").text

    before = tree()
    worker.put("rules/a", kind="block", query="camera")
    assert "camera" in before and "camera" not in tree()
    worker.delete("rules/a")
    assert tree() == before


def test_items_can_be_blocked_pinned_and_boosted(worker):
    hats = worker.item_ids(query="hat")
    worker.put("rules/a", kind="block", item_id=hats[0])
    worker.put("rules/b", kind="pin", item_id=CAMERA, query="Hat")
    worker.put("rules/c", kind="boost", item_id=hats[3], factor=1_000)
    assert worker.item_ids(query="hat")[:2] == [CAMERA, hats[3]]
    assert hats[0] not in found(worker, "hat") | found(worker, None)
    assert worker.item_ids(query="scarf")[0] != CAMERA


def test_a_rule_holds_from_its_start_until_just_before_its_end(worker):
    times = [moment(hours=hours) for hours in (1, 2, 3, 4)]
    worker.put(
        "rules/sale", kind="pin", item_id=CAMERA, query="hat", starts=times[1], ends=times[3]
    )
    holds = [worker.item_ids(query="hat", at=at)[0] == CAMERA for at in [*times, times[2], None]]
    assert holds == [False, True, True, False, True, False]


def test_the_number_of_rules_is_limited(worker):
    rules = Controls(Home(worker.home)).rules
    for number in range(MAX_RULES):
        rules.put(str(number), Rule(kind="block", query="q"))
    assert worker.admin.put("/v1/rules/more", json={"kind": "pin", "query": "q"}).status_code == 409
    worker.put("rules/0", kind="block", query="another")


@pytest.mark.parametrize(
    ("filters", "passes"),
    [
        (
            {"categories": ["clothing>ACCESSORIES"]},
            pl.col("category").str.starts_with("Clothing > Accessories"),
        ),
        ({"brands": ["calolin", "Lanuby"]}, pl.col("brand").is_in(["Calolin", "Lanuby"])),
        ({"min_price": 20, "max_price": 40}, pl.col("price").is_between(20, 40)),
        ({"exclude": [HAT, CAMERA]}, ~pl.col("item_id").is_in([HAT, CAMERA])),
    ],
)
def test_filters_leave_only_what_passes(shared_worker, shop, filters, passes):
    passing = set(shop.items.filter(passes)["item_id"])
    assert not found(shared_worker, None).keys() <= passing
    for query, own in [(None, None), ("hat", None), (None, [HAT, SCARF, CAMERA])]:
        assert set() < found(shared_worker, query, item_ids=own, filters=filters).keys() <= passing


def test_filters_see_new_items_and_changed_categories(worker):
    deep = "Kitchen > Flasks > Steel > Small > Blue > Matt"
    worker.put("items", items=[FLASK | {"brand": "Quill"}, {"item_id": HAT, "category": deep}])

    def passing(**filters):
        return found(worker, None, filters=filters).keys()

    assert passing(categories=["kitchen > flasks"]) == {"new-1", HAT}
    assert passing(categories=[deep, "Flasks"]) == {HAT}
    assert passing(brands=["quill"]) == {"new-1"}


def test_a_merge_gives_both_ids_both_histories(on_each_store):
    service, earlier, at = on_each_store, moment(minutes=-2), moment()
    events = [click("cookie", CAMERA, timestamp=earlier), click("ada", timestamp=earlier)]
    service.send(*events, *(event | {"user_id": "twin"} for event in events))
    for _ in range(2):
        service.post("merges", user_id="cookie", into="ada")
    lists = [
        service.post("recommendations", user_id=who, at=at) for who in ("cookie", "ada", "twin")
    ]
    assert lists[0] == lists[1] == lists[2]
    shared_device = service.admin.post("/v1/merges", json={"user_id": "cookie", "into": "bob"})
    assert shared_device.status_code == 409


def test_arms_are_stable_and_get_their_card_and_release(worker):
    active, tested = worker.ready()["release"], add_release(worker.home, activate=False)
    arms = [
        {"name": "none", "card": False},
        {"name": "old"},
        {"name": "new", "release": tested, "weight": 2},
    ]
    worker.put("experiment", name="trial", arms=arms)

    def cards():
        replies = (worker.post("suggestions", user_id=n, history=[click(None)]) for n in range(80))
        return [(card["arm"], card["show"], card["release"]) for card in replies]

    served = cards()
    assert served == cards()
    assert set(served) == {("none", False, active), ("old", True, active), ("new", True, tested)}
    sizes = Counter(arm for arm, *_ in served)
    assert sizes.most_common(1)[0][0] == "new"
    assert Counter(in_log(worker.home, 160, experiment="trial")["arm"]) == sizes + sizes
    assert worker.post("suggestions")["arm"] is None

    for name, others in [
        ("trial", arms[:2]),
        ("next", [arms[0], {"name": "b", "release": "../x"}]),
    ]:
        assert (
            worker.admin.put("/v1/experiment", json={"name": name, "arms": others}).status_code
            == 409
        )
    worker.delete("experiment")
    assert worker.post("suggestions", user_id=1)["arm"] is None


def test_controls_reach_every_worker_and_survive_a_restart(home, on_store, customer):
    at = moment(minutes=1)

    def observed(service):
        return [service.answers(who, at=at) for who in ("ada", customer)] + [
            service.item_ids(query="quillon", at=at)
        ]

    with Worker(home, **on_store) as first, Worker(home, **on_store) as second:
        first.send(click("cookie", CAMERA))
        controls = [
            lambda: first.put("items", items=[FLASK]),
            lambda: stock(first, first.item_ids(query="hat")[:3], False),
            lambda: first.put("rules/a", kind="pin", query="knitted hat"),
            lambda: first.post("merges", user_id="cookie", into="ada"),
            lambda: first.delete(f"users/{customer}"),
            lambda: first.put("experiment", name="x", arms=[{"name": "a"}, {"name": "b"}]),
        ]
        last = observed(second)
        for control in controls:
            control()
            before, last = last, observed(second)
            assert last != before
        assert observed(first) == observed(second) == last
    with Worker(home, **on_store) as restarted:
        assert observed(restarted) == last
