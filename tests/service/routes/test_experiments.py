"""What starting and stopping does to an A/B test's result."""

from tests.service.shops import HAT

ARMS = [{"name": "off", "card": False}, {"name": "card"}]


def result(service, name):
    reply = service.admin.get("/v1/report", params={"experiment": name})
    return reply.raise_for_status().json()["experiment"]


def buy(service, user_id):
    service.send({"user_id": user_id, "action": "purchase", "item_id": HAT, "value": 10})


def test_a_stopped_tests_result_changes_only_by_deletions(worker):
    worker.put("experiment", name="spring", arms=ARMS)
    served = [worker.post("suggestions", user_id=n)["arm"] for n in range(20)]
    for user in range(20):
        buy(worker, user)
    worker.delete("experiment")
    stopped = result(worker, "spring")
    assert [(it["shoppers"], it["figures"][2]["per_shopper"]) for it in stopped["arms"]] == [
        (served.count(arm["name"]), 10) for arm in ARMS
    ]

    worker.put("experiment", name="summer", arms=ARMS)
    for user in range(20):
        worker.post("merges", user_id=user, into=f"account-{user % 7}")
        worker.post("suggestions", user_id=user)
        buy(worker, user)
    worker.delete("experiment")
    assert result(worker, "spring") == stopped
    assert sum(it["shoppers"] for it in result(worker, "summer")["arms"]) == 7

    worker.delete("users/account-6")
    assert sum(it["shoppers"] for it in result(worker, "spring")["arms"]) == 18


def test_a_name_stands_for_one_test(worker):
    worker.put("experiment", name="spring", arms=ARMS)
    worker.put("experiment", name="summer", arms=ARMS)
    again = worker.admin.put("/v1/experiment", json={"name": "spring", "arms": ARMS})
    assert (again.status_code, "new name" in again.text) == (409, True)
    assert worker.admin.delete("/v1/experiment?name=spring").status_code == 409
    assert worker.admin.get("/v1/experiment").json()["name"] == "summer"
    worker.delete("experiment?name=summer")
    assert worker.admin.get("/v1/experiment").json() is None
