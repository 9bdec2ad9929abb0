"""Keys, limits and bad input."""

import os
import re
import stat
from collections import Counter

import orjson
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

from maywant.models.core.errors import SettingsError
from maywant.models.core.limits import (
    MAX_BATCH,
    MAX_BODY_BYTES,
    MAX_BODY_PARTS,
    MAX_ID_LENGTH,
    MAX_K,
    MAX_QUERY_LENGTH,
)
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.service.http.keys import load_keys
from tests.parts import ADMIN_KEY, API_KEY
from tests.service.shops import click, search

PUBLIC = {"/healthz", "/readyz", "/openapi.json", "/", "/docs", "/console", "/console/"}
FOR_THE_SHOP = {
    "tokens",
    "merges",
    "events",
    "suggestions",
    "completions",
    "recommendations",
    "related",
    "cvr",
    "topics",
}


@pytest.fixture
def service(shared_worker):
    return shared_worker


def routes(router):
    """Those outside the OpenAPI document too."""
    for route in router.routes:
        if hasattr(route, "original_router"):
            yield from routes(route.original_router)
        elif not hasattr(route, "methods"):
            yield "GET", f"{route.path}/file"
        else:
            path = re.sub(r"\{.*?\}", "1", route.path)
            yield from ((method, path) for method in route.methods)


def test_every_route_needs_the_key_that_it_should(service):
    found = set(routes(service.app))
    documented = service.http.get("/openapi.json").json()["paths"]
    assert {re.sub(r"\{.*?\}", "1", path) for path in documented} <= {path for _, path in found}
    wrong = [None, f"Bearer {API_KEY[:-1]}", f"Bearer {ADMIN_KEY}x", f"Basic {ADMIN_KEY}", "Bearer"]
    with service.client() as nobody:
        for method, path in found:
            if path in PUBLIC or path.startswith("/static/"):
                assert nobody.request(method, path).status_code != 401
                continue
            for value in wrong:
                headers = {"Authorization": value} if value else {}
                assert nobody.request(method, path, headers=headers).status_code == 401, path
            is_admin = path != "/metrics" and path.split("/")[2] not in FOR_THE_SHOP
            assert (service.http.request(method, path).status_code == 403) == is_admin, path
            assert service.admin.request(method, path).status_code not in (401, 403, 500)
        assert nobody.get("/static/%2e%2e/v1/rules").status_code in (401, 404)


def test_generated_keys_are_kept_for_their_owner_alone(tmp_path):
    home = Home(tmp_path / "home")
    keys = load_keys(home, Settings())
    assert keys == load_keys(home, Settings()) != load_keys(Home(tmp_path / "other"), Settings())
    assert [stat.S_IMODE(p.stat().st_mode) for p in (home.path, home.keys_file)] == [0o700, 0o600]
    assert load_keys(home, Settings(api_key="mine")).admin == keys.admin
    with pytest.raises(SettingsError, match="must differ"):
        load_keys(home, Settings(api_key="same", admin_key="same"))


def one(event):
    return {"events": [click("ada"), event]}


@pytest.mark.parametrize(
    ("route", "body", "named"),
    [
        ("POST events", {}, "events: Field required"),
        ("POST events", [], "body:"),
        ("POST events", one({"user_id": "ada", "action": "wink"}), "events.1.action:"),
        ("POST events", one(click(None)), "events.1: .* needs user_id"),
        ("POST events", one(click("ada", None)), "needs item_id"),
        ("POST events", one(search("ada", None)), "needs query"),
        ("POST events", one({"action": "shown"}), "needs request_id"),
        ("POST events", one(click(1.5)), "events.1.user_id:"),
        ("POST events", one(click(True)), "events.1.user_id:"),
        ("POST events", one(click("")), "events.1.user_id:"),
        ("POST events", one(click("a" * (MAX_ID_LENGTH + 1))), "events.1.user_id:"),
        ("POST events", one(click("ada", time="now")), "events.1.time:"),
        ("POST events", one(click("ada", timestamp="yesterday")), "events.1.timestamp:"),
        ("POST events", one(click("ada", timestamp="0001-01-01T00:00+14:00")), "timestamp: .*1970"),
        ("POST events", one(click("ada", timestamp="9999-12-31T23:59-14:00")), "timestamp: .*2200"),
        ("POST events", one(click("ada", timestamp=1e300)), "events.1.timestamp:"),
        ("POST events", one(click("ada", value=1e300)), "events.1.value:"),
        ("POST events", one(click("ada", value="NaN")), "events.1.value:"),
        ("POST events", {"events": [click("ada")] * (MAX_BATCH + 1)}, "events: .* at most"),
        ("POST suggestions", {"k": 0}, "k:"),
        ("POST completions", {"prefix": "a" * 5_000}, "prefix:"),
        ("POST suggestions", {"k": MAX_K + 1}, "k:"),
        ("POST suggestions", {"at": "soon"}, "at:"),
        ("POST suggestions", {"history": [click(None)] * (MAX_BATCH + 1)}, "history:"),
        ("POST recommendations", {"query": "q" * (MAX_QUERY_LENGTH + 1)}, "query:"),
        ("POST recommendations", {"filters": {"colour": "red"}}, "filters.colour:"),
        ("POST cvr", {"item_ids": ["a"] * (MAX_BATCH + 1)}, "item_ids:"),
        ("PUT items", {"items": [{"item_id": "a", "in_stock": "perhaps"}]}, "items.0.in_stock:"),
        ("PUT items", {"items": [{"item_id": "a", "price": True}]}, "items.0.price:"),
        ("PUT items", {"items": [{"item_id": "a", "price": -5}]}, "items.0.price:"),
        ("POST suggestions", {"k": True}, "k:"),
        ("POST suggestions", {"at": 12345}, "at:"),
        ("POST suggestions", {"at": "03/04/2026"}, "at: .*ISO 8601"),
        ("PUT rules/a", {"kind": "pin"}, "needs a query"),
        ("PUT experiment", {"name": "a", "arms": [{"name": "b"}] * 2}, "different names"),
        ("POST events", b"", "body:"),
        ("POST events", b'{"events": [', "not valid JSON"),
        ("POST suggestions", b'{"k": NaN}', "not valid JSON"),
        ("POST suggestions", b'{"k": 1e999}', "not valid JSON"),
        ("POST suggestions", b'{"user_id": "\\ud800"}', "not valid JSON"),
        ("POST suggestions", b'{"user_id": "\xff"}', "not valid JSON"),
        ("POST suggestions", b"[" * 5_000 + b"]" * 5_000, "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_with_the_name_of_its_field(service, route, body, named):
    method, path = route.split()
    content = body if isinstance(body, bytes) else orjson.dumps(body)
    reply = service.admin.request(method, f"/v1/{path}", content=content)
    assert reply.status_code == 422
    assert re.search(named, reply.json()["detail"])


def test_a_body_past_the_limit_is_refused_whether_or_not_it_states_its_length(service):
    def padded(size):
        return b"{}".ljust(size)

    assert service.http.post("/v1/suggestions", content=padded(MAX_BODY_BYTES)).is_success
    for content in (padded(MAX_BODY_BYTES + 1), iter([padded(MAX_BODY_BYTES), b" "])):
        assert service.http.post("/v1/suggestions", content=content).status_code == 413


def test_a_body_of_too_many_parts_is_refused_but_text_that_looks_like_them_is_not(service):
    keys = dict.fromkeys(map(str, range(MAX_BODY_PARTS)), 0)
    assert service.http.post("/v1/suggestions", json=keys).status_code == 413
    assert service.queries(history=[search(None, '{[:\\"' * 200)] * 100)


@pytest.mark.parametrize("at", ["1970-01-01T00:00:00Z", "2199-12-31T23:59:59Z"])
def test_requests_at_every_limit_are_answered(service, at):
    name, text = "𝒳" * MAX_ID_LENGTH, ('hat AND (\0* OR "ß\u202e ' * 99)[:MAX_QUERY_LENGTH]
    events = [click(name, n, timestamp=at, query=text, value=-1e15) for n in range(MAX_BATCH)]
    service.send(*events)
    asked = {"user_id": name, "history": events, "at": at}
    replies = [
        service.post("suggestions", k=MAX_K, fill=True, **asked)["suggestions"],
        service.post("recommendations", k=MAX_K, **asked)["items"],
        service.post("recommendations", query=text, item_ids=[name, "sku-10001-1"], **asked)[
            "items"
        ],
        service.post("cvr", item_ids=list(range(MAX_BATCH)), **asked)["scores"],
    ]
    for reply in replies:
        assert reply and all(0 <= it.get("score", it.get("cvr")) <= 1 for it in reply)


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_nothing_that_the_specification_suggests_gets_a_5xx(worker, mode):
    schema = schemathesis.openapi.from_dict(worker.http.get("/openapi.json").json())
    statuses = Counter()
    for operation in (found.ok() for found in schema.get_all_operations()):
        has_input = operation.body or any(operation.iter_parameters())
        if not has_input and mode is schemathesis.GenerationMode.NEGATIVE:
            continue

        @given(operation.as_strategy(generation_mode=mode))
        @settings(
            max_examples=int(os.environ.get("TRIAL_EXAMPLES", 10)),
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        def check(case):
            headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
            reply = case.call(base_url=worker.url, headers=headers)
            statuses[reply.status_code] += 1
            assert reply.status_code < 500, case.as_curl_command()

        check()
    assert statuses[422 if mode is schemathesis.GenerationMode.NEGATIVE else 200] > 20
