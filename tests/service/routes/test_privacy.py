"""Export, deletion and retention."""

from urllib.parse import quote

import pytest

from maywant.models.core import clock
from maywant.models.core.keys import key
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.home import Home
from tests import parts
from tests.parts import eventually
from tests.service.shops import (
    CAMERA,
    Worker,
    click,
    files_holding,
    in_log,
    log_rows,
    logged,
    moment,
    redis_bytes,
    search,
)

SECRET = "xylophone for grandma"


def export(service, user_id):
    return service.admin.get(f"/v1/users/{quote(user_id, safe='')}").json()


def test_an_export_has_events_cards_and_what_was_trained_on(worker, shop, customer):
    worker.send(search("cookie", SECRET), click(customer, CAMERA), click("someone else"))
    worker.post("merges", user_id="cookie", into=customer)
    card = worker.post("suggestions", user_id=customer)
    held = export(worker, customer)
    assert [event["user_id"] for event in held["events"]] == ["cookie", customer]
    assert held["events"][0]["query"] == SECRET
    assert [it["request_id"] for it in held["cards"]] == [card["request_id"]]
    assert len(held["trained_on"]) == (shop.events["user_id"] == customer).sum()


def test_a_deleted_shopper_leaves_answers_store_and_log(on_each_store, on_store, customer, request):
    service = on_each_store
    service.send(search("cookie", SECRET), click(customer), click("bystander"))
    service.post("merges", user_id="cookie", into=customer)
    service.send(
        {
            "action": "shown",
            "request_id": service.post("suggestions", user_id=customer)["request_id"],
        }
    )
    in_log(service.home, 5)
    service.send(search(customer, SECRET), click("bystander"))
    service.post("suggestions", user_id=customer)

    service.delete(f"users/{customer}")

    assert not service.knows(customer) and not service.knows("cookie")
    at = moment()
    assert service.item_ids(user_id=customer, at=at) == service.item_ids(user_id="nobody", at=at)
    assert export(service, customer) == {
        "user_id": customer,
        "events": [],
        "cards": [],
        "trained_on": [],
    }
    assert set(logged(service.home)["user_id"]) == {"bystander"}
    assert service.knows("bystander")
    assert files_holding(service.home, SECRET) == []
    if on_store:
        stored = redis_bytes(request.getfixturevalue("shared_redis").client)
        assert SECRET.encode() not in stored
        assert f"{on_store['redis_prefix']}:h:{key('cookie'):016x}".encode() not in stored
    service.send(click(customer, CAMERA))
    card = service.post("suggestions", user_id=customer, k=50)["suggestions"]
    assert {step["item_id"] for it in card for step in it["because"]["actions"]} == {CAMERA}


def test_a_query_falls_below_the_threshold_when_its_shoppers_go(worker):
    worker.put("items", items=[{"item_id": "new", "title": "Quillon Flask"}])
    worker.send(
        *(click(n, "new", query="quillon", timestamp=moment(minutes=-16)) for n in range(5))
    )

    def is_offered():
        return "quillon" in worker.queries(
            k=200, history=[search(None, "quillon", timestamp=moment(hours=-1))]
        )

    eventually(is_offered)
    worker.delete("users/0")
    eventually(lambda: not is_offered())


def test_a_deletion_while_redis_is_down_holds_and_is_finished_later(home, tmp_path, customer):
    durable = parts.Redis(tmp_path / "redis", "--appendonly", "yes", "--appendfsync", "always")
    with durable as redis, Worker(home, redis_url=redis.url) as service:
        service.send(search("cookie", SECRET))
        service.post("merges", user_id="cookie", into=customer)
        in_log(home)
        redis.kill()
        assert service.admin.delete(f"/v1/users/{customer}").status_code == 503
        reply = service.http.post("/v1/recommendations", json={"user_id": customer})
        assert reply.json()["source"] == "popular"
        redis.start()
        eventually(lambda: logged(home).is_empty())
        assert SECRET.encode() not in redis_bytes(redis.client)
        assert not redis.client.keys("maywant:h:*")


@pytest.mark.parametrize(
    "user_id", ["ada/1", "ada\n", "ada\n2", "../ada", "ada%2F?#", "ada\0", "ада"]
)
def test_an_id_with_any_characters_names_only_its_own_shopper(shared_worker, user_id):
    shared_worker.send(click(user_id), click("ada"))
    assert [event["user_id"] for event in export(shared_worker, user_id)["events"]] == [user_id]
    shared_worker.delete(f"users/{quote(user_id, safe='')}")
    assert shared_worker.knows("ada") and not shared_worker.knows(user_id)


def test_the_log_drops_what_arrived_before_the_retention_period(home):
    for days in (11, 9):
        arrived = clock.now() - days * clock.DAY
        row = {"position": arrived, "shopper": days, "action": "click", "time": arrived}
        EventLog(Home(home)).append(log_rows(row), arrived, arrived)
    with Worker(home, retention_days=10):
        eventually(lambda: logged(home)["shopper"].to_list() == [9])
