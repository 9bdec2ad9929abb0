"""The contract of the shop's routes."""

import pytest

from tests.service.shops import CAMERA, HAT, SCARF, click, in_log, logged, moment, search


@pytest.fixture
def service(shared_worker):
    return shared_worker


def test_a_customer_is_known_on_day_one_and_a_stranger_gets_a_fallback(service, customer):
    assert service.knows(customer)
    assert not service.knows("stranger")
    card = service.post("suggestions", user_id="stranger")
    assert [it["source"] for it in card["suggestions"]] == ["popular"] * 4
    scores = service.post("cvr", user_id="stranger", item_ids=[HAT, "no such item"])["scores"]
    assert [(it["known"], 0 < it["cvr"] < 1) for it in scores] == [(True, True), (False, True)]


def test_an_event_changes_the_very_next_answer(service):
    before = service.queries(user_id="next")
    service.send(click("next", CAMERA))
    card = service.post("suggestions", user_id="next")["suggestions"]
    assert [it["query"] for it in card] != before
    assert {step["item_id"] for it in card for step in it["because"]["actions"]} == {CAMERA}


def test_only_events_strictly_before_at_count(service):
    when = moment(hours=-1).split(".")[0]
    service.send(click("timed", timestamp=when))
    assert not service.knows("timed", at=when)
    assert service.knows("timed", at=f"{when}.000001")
    assert service.knows("timed")


def test_going_back_in_time_gives_the_same_answer_again(service):
    early, late = moment(hours=-5), moment(hours=-2)
    first = service.answers("back", at=early)
    service.send(*(search(f"crowd-{n}", "tripod", timestamp=moment(hours=-4)) for n in range(50)))
    assert service.answers("back", at=late) != first
    assert service.answers("back", at=early) == first


def test_an_inline_history_equals_a_stored_one_and_is_not_kept(service):
    when, at = moment(minutes=-1), moment()
    service.send(click("stored", CAMERA, timestamp=when))
    history = [click(None, CAMERA, timestamp=when)]
    card = service.post("suggestions", history=history, at=at)
    stored = service.post("preview", user_id="stored", at=at)
    assert card["suggestions"] == stored["suggestions"]
    service.post("suggestions", user_id="inline", history=history)
    in_log(service.home, user_id="inline", action="card")
    assert not service.knows("inline")
    assert logged(service.home, request_id=card["request_id"]).is_empty()
    assert logged(service.home, request_id=stored["request_id"]).is_empty()


def test_a_larger_k_only_extends_the_list(service, customer):
    asked = {"user_id": customer, "at": moment()}
    for ask, more in [
        (service.queries, {}),
        (service.item_ids, {}),
        (service.item_ids, {"query": "black"}),
    ]:
        lists = [ask(k=k, **asked, **more) for k in (1, 4, 9, 50, 200)]
        assert len(set(lists[-1])) == len(lists[-1]) > 9
        assert all(
            shorter == lists[-1][:k] for shorter, k in zip(lists, (1, 4, 9, 50), strict=False)
        )


def test_a_score_does_not_depend_on_the_other_items(service, customer):
    asked = {"user_id": customer, "at": moment()}
    alone = service.post("cvr", item_ids=[SCARF], **asked)["scores"][0]
    among = service.post("cvr", item_ids=[HAT, SCARF, CAMERA, SCARF], **asked)["scores"]
    assert [among[1]["cvr"], among[3]["cvr"]] == pytest.approx([alone["cvr"]] * 2, abs=2e-6)


def test_empty_lists_get_empty_answers(service):
    assert service.send() == {"stored": 0, "duplicates": 0}
    assert service.post("cvr", item_ids=[])["scores"] == service.item_ids(item_ids=[]) == []


def test_the_shops_own_results_are_reordered_and_none_is_lost(service):
    found = service.item_ids(query="scarf", item_ids=["unlisted", CAMERA, HAT, SCARF])
    assert (found[0], sorted(found[1:3]), found[3]) == (SCARF, [HAT, CAMERA], "unlisted")


def test_a_retry_is_dropped_but_equal_rows_are_separate_events(on_each_store):
    service, once = on_each_store, click("ada", event_id="e1")
    assert service.send(once, once | {"query": "hat"}) == {"stored": 1, "duplicates": 1}
    same = click("ada", timestamp=moment())
    assert service.send(same, once, same) == {"stored": 2, "duplicates": 1}
    assert service.send(once) == {"stored": 0, "duplicates": 1}
    assert in_log(service.home, 3)["item_id"].to_list() == [HAT] * 3


def test_a_bad_batch_stores_nothing(service):
    events = [click("spoiled", event_id="good"), {"user_id": "spoiled", "action": "wink"}]
    assert service.http.post("/v1/events", json={"events": events}).status_code == 422
    assert not service.knows("spoiled")
    assert service.send(events[0])["stored"] == 1


def test_old_times_bursts_punctuation_and_integer_ids_are_ordinary(service):
    instant = moment(minutes=-1)
    service.send(click(41, timestamp="1970-01-01T00:00:00Z"), search(41, "#"), search(41, ""))
    service.send(*(click("41", timestamp=instant) for _ in range(900)))
    assert len(service.queries(user_id=41, fill=True)) == 4
    assert service.item_ids(user_id="41", query="#") == []
    assert len(in_log(service.home, 901, user_id="41", action="click")) == 901


def test_a_card_its_showing_and_its_tap_are_logged_under_one_request_id(service):
    service.send(click("tapper"))
    card = service.post("suggestions", user_id="tapper")
    request_id, queries = card["request_id"], [it["query"] for it in card["suggestions"]]
    service.send({"action": "shown", "request_id": request_id})
    tap = {"user_id": "tapper", "query": queries[0], "request_id": request_id}
    items, _ = service.item_ids(**tap), service.item_ids(**tap)
    service.send(click("tapper", event_id="after the taps"))
    in_log(service.home, event_id="after the taps")
    rows = in_log(service.home, 3, request_id=request_id).sort("action")
    assert rows["action"].to_list() == ["card", "search", "shown"]
    assert rows["shopper"].n_unique() == 1
    assert (rows["queries"][0].to_list(), rows["release"][0]) == (queries, card["release"])
    assert rows["item_ids"][1].to_list() == items
    assert queries[0] not in service.queries(user_id="tapper", k=200)


def test_a_shopper_who_ignores_cards_is_left_alone(service):
    service.send(click("busy"))
    advice = []
    for _ in range(4):
        card = service.post("suggestions", user_id="busy")
        advice.append((card["show"], len(card["suggestions"])))
        service.send({"action": "shown", "request_id": card["request_id"]})
    assert advice == [(True, 4)] * 3 + [(False, 4)]


def test_topics_can_be_walked(service):
    first = service.http.get("/v1/topics").json()["topics"][0]
    topic = service.http.get(f"/v1/topics/{first['id']}").json()
    assert topic["label"] == first["label"] and topic["items"]
    assert service.http.get(f"/v1/topics/{10**30}").status_code == 404
