"""`maywant serve` as a process, with its workers, signals and logs. The last tests end it."""

import shutil
import socket
from urllib.parse import urlsplit

import orjson
import pytest
from prometheus_client.parser import text_string_to_metric_families

from maywant.models.core.limits import MAX_BODY_BYTES, MAX_HEAD_BYTES
from tests import parts
from tests.parts import ADMIN_KEY, API_KEY, eventually
from tests.service.shops import CAMERA, Service, click, in_log, logged, moment, search

PASSWORD = "redis-password"


@pytest.fixture(scope="module")
def services(trained_home, tmp_path_factory):
    """One worker on SQLite, and two on Redis."""
    folder = tmp_path_factory.mktemp("processes")
    homes = [shutil.copytree(trained_home, folder / name) for name in ("sqlite", "redis")]
    with parts.Redis(folder / "server") as redis:
        redis.client.execute_command("ACL", "SETUSER", "shop", "on", f">{PASSWORD}", "~*", "+@all")
        url = redis.url.replace("//", f"//shop:{PASSWORD}@")
        with Service(homes[0]) as one, Service(homes[1], "--workers", "2", redis_url=url) as two:
            yield one, two


def connect(service):
    return socket.create_connection(("127.0.0.1", urlsplit(service.url).port), 30)


def head(length):
    lines = ["POST /v1/events HTTP/1.1", "Host: x", f"Authorization: Bearer {API_KEY}"]
    return "\r\n".join(
        [*lines, f"Content-Length: {length}", "Expect: 100-continue\r\n\r\n"]
    ).encode()


def is_listening(service):
    try:
        connect(service).close()
    except ConnectionError:
        return False
    return True


def test_asking_and_tapping_gives_the_same_answers_on_both_stores(services, customer):
    times, transcripts = [moment(minutes=minutes) for minutes in range(-100, 0, 20)], []
    for service in services:
        service.send(*(search(n, "tripod", timestamp=times[0]) for n in range(50)))
        said = []
        for who in ("ada", customer):
            service.send(click(who, CAMERA, timestamp=times[0]))
            card = service.post("suggestions", user_id=who, at=times[1])
            tap = {"query": card["suggestions"][0]["query"], "request_id": card["request_id"]}
            items = service.item_ids(user_id=who, at=times[2], **tap)
            service.send(click(who, items[0], timestamp=times[3], **tap))
            in_log(service.home, 3, request_id=card["request_id"])
            said += [card["suggestions"], items, service.answers(who, at=times[4])]
        transcripts.append(said)
    assert transcripts[0] == transcripts[1]


def test_metrics_add_up_over_the_workers(services):
    def samples(service):
        families = text_string_to_metric_families(service.http.get("/metrics").text)
        return [sample for family in families for sample in family.samples]

    def stored(service):
        return sum(it.value for it in samples(service) if it.name == "maywant_events_total")

    for service in services:
        before = stored(service)
        for _ in range(20):
            with service.client(API_KEY) as http:
                http.post("/v1/events", json={"events": [click("counted")]}).raise_for_status()
        assert stored(service) == before + 20
        service.admin.get("/v1/users/counted")
        routes = {it.labels.get("route") for it in samples(service)}
        assert "/v1/events" in routes and not any("counted" in str(route) for route in routes)


def test_logs_are_json_without_keys_ids_or_text(services):
    for service in services:
        service.send(search("mrs-hush", "hush money"))
        service.answers("mrs-hush")
        service.http.post("/v1/events", json={"events": [{"hush": "hush"}]})
        service.http.get("/hush?key=hush", headers={"Authorization": "Bearer hush"})
        (service.home / "log" / "v99-1-2.parquet").touch()
        assert service.admin.get("/v1/users/mrs-hush").status_code == 503
        (service.home / "log" / "v99-1-2.parquet").unlink()
        text = service.log.read_text()
        assert not any(secret in text for secret in ("hush", API_KEY, ADMIN_KEY, PASSWORD))
        lines = [line for line in text.splitlines() if not line.startswith("Serving on")]
        assert {"serving", "home failed"} <= {orjson.loads(line)["event"] for line in lines}


def test_too_much_is_refused_before_it_has_all_been_sent(services):
    with connect(services[0]) as line:
        line.sendall(head(MAX_BODY_BYTES + 1))
        assert line.recv(999).startswith(b"HTTP/1.1 413")
    with connect(services[0]) as line:
        line.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(MAX_HEAD_BYTES + 1, b"a"))
        assert line.recv(999).startswith(b"HTTP/1.1 400")


def test_sigterm_finishes_the_request_in_flight_and_drains_it(services):
    service, body = services[0], orjson.dumps({"events": [click("in flight")]})
    with connect(service) as line:
        line.sendall(head(len(body)))
        assert line.recv(999).startswith(b"HTTP/1.1 100")
        service.process.terminate()
        eventually(lambda: not is_listening(service))
        line.sendall(body)
        assert line.recv(999).startswith(b"HTTP/1.1 200")
    service.process.wait(30)
    assert len(logged(service.home, user_id="in flight")) == 1
    assert "Traceback" not in service.log.read_text()


def test_workers_end_with_their_supervisor(services):
    service = services[1]
    service.process.kill()
    eventually(lambda: not is_listening(service))


def test_a_home_without_a_release_is_explained_in_one_line(tmp_path):
    said = parts.maywant("serve", "--home", tmp_path, succeeds=False).stderr
    assert said.count("\n") == 1 and "maywant train" in said
