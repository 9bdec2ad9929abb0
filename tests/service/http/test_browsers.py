"""What a browser with a token can do, and all that it cannot."""

import shutil

import polars as pl
import pytest

from maywant.client import Client
from maywant.models.core import clock
from maywant.models.core.errors import SettingsError
from maywant.models.settings import load_settings
from tests.parts import API_KEY, eventually
from tests.service.serving.test_admission import SCAM, is_shown, waiting
from tests.service.shops import HAT, SCARF, Worker, click, files_holding, in_log, moment, search

SHOP = "https://shop.example"
OPEN = {"allowed_origins": [SHOP], "anonymous_tokens": True}


@pytest.fixture(scope="module")
def worker(trained_home, tmp_path_factory):
    with Worker(shutil.copytree(trained_home, tmp_path_factory.mktemp("b") / "home"), **OPEN) as it:
        yield it


def browser(service, token=None, origin=SHOP):
    client = service.client(token)
    client.headers["Origin"] = origin
    return client


def newcomer(service):
    issued = browser(service).post("/v1/tokens").json()
    return browser(service, issued["token"]), issued["user_id"]


def send(client, *events):
    return client.post("/v1/events", json={"events": events})


def test_all_of_it_is_off_until_origins_are_set(shared_worker):
    assert shared_worker.http.post("/v1/tokens", json={"user_id": "ada"}).status_code == 409
    refused = browser(shared_worker).post("/v1/tokens")
    assert refused.status_code == 401 and "access-control-allow-origin" not in refused.headers


@pytest.mark.parametrize("origin", ["*", "shop.example", "https://shop.example/cart", "null"])
def test_an_origin_must_be_one(origin):
    with pytest.raises(SettingsError, match="must be like https://shop"):
        load_settings(allowed_origins=[origin])


def test_a_token_speaks_for_its_shopper(worker):
    page = browser(worker, worker.post("tokens", user_id="tess")["token"])
    sent = send(page, click(None), click("tess", SCARF))
    assert (sent.json()["stored"], sent.headers["access-control-allow-origin"]) == (2, SHOP)
    found = page.post("/v1/recommendations", json={"k": 1}).json()["items"]
    assert [it["item_id"] for it in found] == worker.item_ids(user_id="tess", k=1)
    assert worker.knows("tess") and found[0]["item_id"] not in worker.item_ids(k=1)
    assert page.post("/v1/recommendations?anonymous").json()["source"] == "popular"
    assert page.post("/v1/related", json={"item_ids": [HAT], "kind": "similar"}).json()["items"]


def test_the_python_client_gets_a_token(worker):
    with Client(worker.url, API_KEY) as client:
        issued = client.token("tom")
    assert issued.user_id == "tom" and send(browser(worker, issued.token), click("tom")).is_success


def test_a_token_opens_nothing_else(worker):
    token = worker.post("tokens", user_id="tess")["token"]
    page, question = browser(worker, token), "/v1/recommendations"
    for method, paths in worker.http.get("/openapi.json").json()["paths"].items():
        for verb in (it for it in paths if "security" not in paths[it]):
            is_open = method[4:] in (
                "events",
                "suggestions",
                "completions",
                "recommendations",
                "related",
            )
            assert (page.request(verb, method).status_code in (401, 403)) != is_open, method
    refusals = [
        page.post(question, json={"user_id": "ada"}),
        page.post(question, json={"at": moment(days=-1)}),
        send(page, click("ada")),
        send(page, click(None, timestamp=moment(days=-9))),
        browser(worker, token, "https://other.example").post(question),
        worker.client(token).post(question),
    ]
    assert [it.status_code for it in refusals] == [403] * 6
    assert send(page, *[click(None)] * 101).status_code == 422
    assert [page.post(question, content=it).status_code for it in ("[]", "{")] == [422, 422]
    other = worker.post("tokens", user_id="ada")["token"]
    forged = other.rpartition(".")[0] + "." + token.rpartition(".")[2]
    assert browser(worker, forged).post(question).status_code == 401


def test_an_anonymous_id_is_ours_and_is_renewed_only_with_its_token_until_a_log_in(
    worker, monkeypatch
):
    page, name = newcomer(worker)
    assert browser(worker).post("/v1/tokens", json={"user_id": name}).status_code == 403
    assert newcomer(worker)[1] != name
    later = clock.now() + clock.HOUR
    with monkeypatch.context() as patched:
        patched.setattr(
            "maywant.service.http.tokens.clock",
            type("Later", (), vars(clock) | {"now": lambda: later}),
        )
        assert page.post("/v1/suggestions").json() == {"detail": "The token has expired."}
        renewed = page.post("/v1/tokens").json()
        assert renewed["user_id"] == name
        assert browser(worker, renewed["token"]).post("/v1/suggestions").is_success
    assert worker.http.post("/v1/merges", json={"user_id": name, "into": "uma"}).status_code == 204
    assert page.post("/v1/tokens").json()["user_id"] not in (name, "uma")


def test_anonymous_tokens_need_their_own_setting_and_each_shopper_has_a_rate(home):
    with Worker(home, allowed_origins=[SHOP], browser_rate=2) as service:
        assert browser(service).post("/v1/tokens").status_code == 401
        first, second = (browser(service, service.post("tokens")["token"]) for _ in range(2))
        replies = [it.post("/v1/suggestions") for it in (first, first, first, second)]
        assert [it.status_code for it in replies] == [200, 200, 429, 200]
        assert 0 < int(replies[2].headers["retry-after"]) <= 61


def test_each_address_behind_a_proxy_has_a_rate_of_tokens(worker):
    page = browser(worker)

    def status(address):
        return page.post("/v1/tokens", headers={"X-Forwarded-For": address}).status_code

    assert [status(f"2001:db8::{n:x}") for n in range(241)].count(429) > 0
    assert status("203.0.113.9") == 200


def test_a_browsers_purchase_counts_for_its_shopper_alone(worker):
    def counted():
        return sum(day["events"] for day in worker.admin.get("/v1/report").json()["days"])

    page, name = newcomer(worker)
    worker.send(click("settled"))
    in_log(worker.home, user_id="settled")
    before, feed = counted(), worker.components.store.feed(0)
    bought = {"action": "purchase", "item_id": HAT, "value": 9e6, "event_id": "order-1"}
    assert send(page, bought).is_success
    assert in_log(worker.home, user_id=name)["unverified"].item()
    assert (counted(), worker.components.store.feed(0)) == (before, feed)
    assert worker.item_ids(user_id=name, item_ids=[HAT], filters={"exclude_purchased": True}) == []
    assert worker.send(bought | {"user_id": "buyer"})["stored"] == 1


def test_fifty_anonymous_browsers_push_no_phrase(worker, monkeypatch):
    items, earlier = worker.item_ids(k=10), clock.now() - 16 * clock.MINUTE
    pages = [newcomer(worker)[0] for _ in range(50)]
    with monkeypatch.context() as patched:
        patched.setattr(
            "maywant.service.routes.answers.clock", type("Earlier", (), {"now": lambda: earlier})
        )
        for page in pages:
            assert send(
                page, search(None, SCAM), *(click(None, it, query=SCAM) for it in items)
            ).is_success
    eventually(lambda: waiting(worker).get(SCAM) == 50)
    assert not is_shown(worker, SCAM, items)


def test_an_address_is_stored_as_a_hash_and_accepted_everywhere(worker):
    address = "Vera@example.com"
    worker.send(click(address, event_id="vera"))
    card = worker.post("suggestions", user_id=address)
    worker.post("recommendations", user_id=address, query="hat", request_id=card["request_id"])
    worker.post("merges", user_id="veras-cookie", into=address)
    issued = worker.post("tokens", user_id=address)
    assert send(browser(worker, issued["token"]), click(address)).is_success
    rows = in_log(worker.home, 4, user_id=issued["user_id"])
    assert not rows.filter(pl.col("user_id").str.contains("@")).height
    assert not files_holding(worker.home, "era@example") and worker.knows("veras-cookie")
    assert len(worker.admin.get("/v1/users/vera@example.com").json()["events"]) == 3
    worker.delete("users/VERA@example.com")
    assert not worker.knows(address)


def test_the_lines_of_an_order_may_share_an_event_id(worker):
    lines = [
        {"user_id": "wes", "action": "purchase", "item_id": it, "event_id": "o-7"}
        for it in (HAT, SCARF)
    ]
    assert [worker.send(*lines)["stored"] for _ in range(2)] == [2, 0]
