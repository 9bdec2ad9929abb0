"""Alternatives, what goes with a product, and the reasons of lists, in the simulated shop."""

import pytest

from tests.service.shops import CAMERA, HAT, SCARF, Worker, click


@pytest.fixture
def store(home):
    with Worker(home) as running:
        yield running


def related(store, kind, *item_ids, **more):
    return store.post("related", kind=kind, item_ids=item_ids, **more)["items"]


def titles(items):
    return " ".join(item["title"] for item in items)


def ids(items):
    return [item["item_id"] for item in items]


def test_a_camera_is_like_cameras_and_goes_with_its_accessories(service):
    similar, together = (related(service, kind, CAMERA, k=5) for kind in ("similar", "together"))
    assert all("Camera" in item["title"] for item in similar[:3])
    assert "Memory Card" in titles(together) and "Memory Card" not in titles(similar[:3])
    assert {item["because"]["path"] for item in similar} == {"like_item"}


@pytest.mark.parametrize("kind", ["similar", "together"])
def test_it_honours_the_basket_purchases_stock_rules_and_filters(store, kind):
    bought, sold_out, blocked, excluded, *_ = ids(related(store, kind, HAT, SCARF))
    store.send({"user_id": "ada", "action": "purchase", "item_id": bought})
    group = store.admin.get(f"/v1/items/{sold_out}").json()["group_id"] or sold_out
    store.admin.put("/v1/items", json={"items": [{"item_id": group, "in_stock": False}]})
    store.admin.put("/v1/rules/r", json={"kind": "block", "item_id": blocked})
    filters = {"exclude": [excluded], "max_price": 60}
    found = related(store, kind, HAT, SCARF, user_id="ada", k=200, filters=filters)
    assert found and max(item["price"] for item in found) <= 60
    products = {it.rsplit("-", 1)[0] for it in (HAT, SCARF, bought, sold_out, blocked, excluded)}
    assert not products & {it.rsplit("-", 1)[0] for it in ids(found)}


def test_an_item_without_a_history_has_alternatives_and_an_unknown_one_has_none(store):
    store.admin.put("/v1/items", json={"items": [{"item_id": "new", "title": "Knitted Wool Hat"}]})
    assert "Hat" in related(store, "similar", "new")[0]["title"]
    assert "new" in ids(related(store, "similar", HAT, k=20))
    assert related(store, "together", "new")
    assert related(store, "similar", "unknown") == related(store, "together") == []


def test_each_item_of_a_list_says_why_it_is_there(store):
    def reasons(**asked):
        return [item["because"] for item in store.post("recommendations", k=5, **asked)["items"]]

    assert {it["path"] for it in reasons()} == {"trending"}
    assert reasons(query="hat")[0]["path"] == "words" and reasons(query=HAT)[0]["path"] == "code"
    store.send(click("ada", CAMERA))
    assert [step["item_id"] for step in reasons(user_id="ada")[0]["actions"]] == [CAMERA]
