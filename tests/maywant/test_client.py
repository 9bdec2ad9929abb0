"""The client against the real service, directly and through a relay that fails."""

import asyncio
import pickle
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from starlette.routing import compile_path

from maywant.client import (
    ApiError,
    Arm,
    AsyncClient,
    Client,
    Event,
    Experiment,
    Filters,
    ItemUpdate,
    Rule,
)
from maywant.client.calls import Call
from tests import parts


class Awaited:
    """An AsyncClient that the same tests can call."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        return lambda *args, **kwargs: self.runner.run(getattr(self.client, name)(*args, **kwargs))


@pytest.fixture(params=["sync", "async"])
def connect(request, service):
    @contextmanager
    def connected(url=service.url, key=parts.ADMIN_KEY, **options):
        if request.param == "sync":
            with Client(url, key, **options) as client:
                yield client
        else:
            with asyncio.Runner() as runner:
                yield (client := Awaited(AsyncClient(url, key, **options), runner))
                client.aclose()

    return connected


@pytest.fixture
def shopper(request):
    return request.node.name


@contextmanager
def relay(service, *failures):
    """Passes POSTs on, but first fails as told: with a status, or by losing the answer."""
    bodies, waiting = [], list(failures)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            failure = waiting.pop(0) if waiting else None
            if isinstance(failure, int):
                return self.send_error(failure)
            answer = service.http.post(self.path, content=bodies[-1])
            if failure != "lost":
                self.send_response(answer.status_code)
                self.end_headers()
                self.wfile.write(answer.content)
            return None

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", bodies
        finally:
            server.shutdown()


def use_every_route(client, shopper):
    tent = client.recommendations(query="tent", k=1).items[0].item_id
    guest = f"guest of {shopper}"
    assert client.send_events([Event(user_id=guest, action="click", item_id=tent)]).stored == 1
    client.merge(guest, into=shopper)
    with pytest.raises(ApiError, match="409: Tokens are off"):
        client.token(shopper)
    card = client.suggestions(shopper, k=3)
    assert len(card.suggestions) == 3
    step = client.preview(shopper).suggestions[0].because.actions[0]
    assert step.item_id == tent and step.timestamp <= datetime.now(UTC)
    client.recommendations(shopper, card.suggestions[0].query, request_id=card.request_id)
    assert client.export_shopper(shopper).events[-1]["request_id"] == card.request_id
    assert [it.known for it in client.cvr(shopper, [tent, "none"]).scores] == [True, False]
    assert client.completions("ten", shopper, k=1).suggestions[0].query == "tent"
    assert len(client.related([tent], "similar", shopper, k=2).items) == 2
    client.delete_shopper(shopper)
    assert client.export_shopper(shopper).events == []

    top = client.topics(depth=1).topics[0]
    assert top.children == [] and client.topic(top.id).children

    client.update_items([{"item_id": shopper, "title": "Zebra", "price": Decimal("9.5")}])
    client.update_items([ItemUpdate(item_id=shopper, price=7)])
    (item,) = client.recommendations(item_ids=[shopper, tent], filters=Filters(max_price=8)).items
    assert (item.title, item.price) == ("Zebra", 7)
    assert client.item(shopper).price == 7
    client.update_items([{"item_id": shopper, "category": "Zoo", "attributes": {"fur": "Short"}}])
    assert ("Zoo", 1) in [(it.name, it.products) for it in client.categories()]
    assert [it.name for it in client.attributes()["fur"]] == ["Short"]
    client.delete_item(shopper)

    client.approve_phrase("gifts/ideas?")
    assert client.phrases().approved == ["gifts/ideas?"]
    client.withdraw_approval("gifts/ideas?")
    assert client.phrases().approved == []

    rule = Rule(kind="block", query="hat", ends=datetime(2100, 1, 1, tzinfo=UTC))
    client.put_rule("no hats?", rule)
    assert client.rules() == {"no hats?": rule}
    assert client.idle_rules() == {} and client.searches() == []
    client.delete_rule("no hats?")
    assert client.rules() == {}

    (release,) = client.releases()
    client.activate(release.id)
    client.start_experiment(Experiment(name=shopper, arms=[Arm(name="a"), Arm(name="b")]))
    assert client.experiment().name == client.report(shopper).experiment.name == shopper
    client.stop_experiment(shopper)
    assert client.experiment() is None

    assert client.health() == {"status": "ok"}
    assert client.readiness()["release"] == release.id
    assert "maywant_events_total" in client.metrics()


def test_every_route_has_a_method(connect, service, shopper, monkeypatch):
    called, build = [], Call.request
    monkeypatch.setattr(
        Call, "request", lambda call, http: called.append(call) or build(call, http)
    )
    with connect() as client:
        use_every_route(client, shopper)
    for path, methods in service.http.get("/openapi.json").json()["paths"].items():
        pattern, *_ = compile_path(path)
        assert {call.method.lower() for call in called if pattern.match(call.path)} == set(methods)


def test_events_are_stored_once_and_in_order_however_often_they_are_sent(connect, service, shopper):
    events = [{"user_id": shopper, "action": "search", "query": query} for query in "cab"]
    with relay(service, "lost", 503) as (url, bodies), connect(url) as client:
        assert client.send_events(iter(events)).duplicates == 3
    assert len(bodies) == 3 and len(set(bodies)) == 1
    with connect() as client:
        stored = client.export_shopper(shopper).events
    assert [event["query"] for event in stored] == ["c", "a", "b"]
    assert stored[0]["timestamp"] < stored[1]["timestamp"] < stored[2]["timestamp"]
    assert "event_id" not in events[0]


def test_an_events_own_id_and_time_are_kept(connect, shopper):
    own = {"event_id": shopper, "timestamp": "2020-02-03T04:05:06Z"}
    with connect() as client:
        client.send_events([Event(user_id=shopper, action="search", query="hat", **own)])
        (event,) = client.export_shopper(shopper).events
    assert event.items() >= own.items()


@pytest.mark.parametrize(
    ("failure", "status", "tries"), [(503, 503, 2), ("lost", None, 2), (500, 500, 1), (200, 200, 1)]
)
def test_only_503_and_lost_answers_are_retried(connect, service, failure, status, tries):
    with (
        relay(service, *[failure] * 3) as (url, bodies),
        connect(url, retries=1) as client,
        pytest.raises(ApiError) as error,
    ):
        client.suggestions()
    assert (error.value.status, len(bodies)) == (status, tries)


def test_an_error_carries_the_status_and_the_detail(connect):
    with connect(key=parts.API_KEY) as client:
        with pytest.raises(ApiError, match=r"^403: This route needs the admin key"):
            client.rules()
        with pytest.raises(ApiError) as error:
            client.suggestions(k=0)
    copy = pickle.loads(pickle.dumps(error.value))  # as a task queue would
    assert (copy.status, copy.detail) == (422, "k: Input should be greater than or equal to 1")


@pytest.mark.parametrize("user_id", ["..", ".", "../rules", "a/b?c#d", "50%25 é"])
def test_any_id_names_its_own_shopper(service, user_id):
    with Client(service.url, parts.ADMIN_KEY) as client:
        assert client.export_shopper(user_id).user_id == user_id


def test_a_proxy_in_the_environment_is_not_used(connect, service, monkeypatch):
    with relay(service) as (url, bodies):
        monkeypatch.setenv("http_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        with connect() as client:
            assert client.suggestions().suggestions
    assert bodies == []


def test_importing_the_client_loads_no_model_runtime_and_none_of_the_shops_modules(tmp_path):
    for name in ("models", "offline", "service"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the shop has its own')")
    code = "import sys, maywant.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"torch", "faiss", "onnxruntime", "polars"} & set(loaded)
