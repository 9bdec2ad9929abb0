"""Redis down, hung, full or back with less; damaged files; backup and restore."""

import shlex
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from maywant.models.core.errors import MaywantError
from maywant.models.settings import Settings
from maywant.models.storage import schema
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.home import Home
from maywant.service.http.keys import load_keys
from maywant.service.server import check_servable
from tests.parts import eventually
from tests.service.shops import CAMERA, Worker, add_release, click, in_log, logged, moment, search


def write(service, *events):
    return service.http.post("/v1/events", json={"events": events})


def lively(service):
    """Events that show in histories and in trends; the answers that they lead to."""
    service.send(click("ada", CAMERA, event_id="first"))
    for _ in range(2):
        service.send({"action": "shown", "user_id": "ada", "request_id": "a card"})
    service.send(*(search(n, "tripod") for n in range(50)))
    at = moment(minutes=20)
    return lambda service: service.answers("ada", at=at)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["down", "hung"])
def test_without_redis_reads_are_degraded_and_writes_refused(home, redis, customer, fault):
    asked = {"user_id": customer, "at": moment()}
    with Worker(home, redis_url=redis.url) as service:
        healthy = service.post("preview", **asked)["suggestions"]
        redis.process.send_signal(fault)
        card = service.http.post("/v1/suggestions", json=asked).json()
        assert card["degraded"]
        assert service.admin.post("/v1/preview", json=asked).json()["suggestions"] == healthy
        tap = asked | {"query": "hat", "request_id": card["request_id"]}
        for path, body in [("recommendations", tap), ("cvr", {"item_ids": [CAMERA]})]:
            assert service.http.post(f"/v1/{path}", json=body).json()["degraded"]
        refusal = write(service, event := click("ada", event_id="retried"))
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "1")
        eventually(lambda: service.ready()["degraded"])
        assert service.http.get("/readyz").is_success
        assert "maywant_store_up 0.0" in service.http.get("/metrics").text

        redis.start() if fault == signal.SIGKILL else redis.process.send_signal(signal.SIGCONT)
        eventually(lambda: write(service, event).is_success)
        assert service.knows("ada")
    assert sorted(logged(home)["action"]) == ["card", "click", "search"]


def test_a_service_starts_without_redis_and_joins_it_later(home, redis, customer):
    redis.kill()
    check_servable(Home(home), Settings(redis_url=redis.url))
    with Worker(home, redis_url=redis.url) as service:
        reply = service.http.post("/v1/recommendations", json={"user_id": customer}).json()
        assert (reply["degraded"], reply["source"]) == (True, "personal")
        redis.start()
        eventually(lambda: write(service, click("ada")).is_success)


@pytest.mark.parametrize("loss", ["everything", "since its last save"])
def test_redis_is_refilled_from_the_log_when_it_comes_back_with_less(home, redis, loss):
    with Worker(home, redis_url=redis.url) as service:
        service.send(click("ada"))
        if loss != "everything":
            redis.client.save()
        answers = lively(service)
        in_log(home, 54)
        before, history = answers(service), redis.client.mget(sorted(redis.client.keys("*:h:*")))
        redis.kill()
        redis.start()
        eventually(lambda: redis.client.mget(sorted(redis.client.keys("*:h:*")) or "-") == history)
        eventually(lambda: answers(service) == before)
        assert service.send(click("ada", CAMERA, event_id="first"))["duplicates"] == 1
        eventually(lambda: redis.client.keys("maywant:index:*"))
        with Worker(home, redis_url=redis.url) as another:
            assert answers(another) == before


def test_a_refill_that_is_repeated_adds_nothing(on_each_store):
    service, store = on_each_store, on_each_store.components.store
    lively(service)
    shopper = in_log(service.home, 53)["shopper"][0]
    with Home(service.home).lock("drain"):
        before = store.histories([shopper], patient=True), store.feed(0)
        store.acknowledge(0)
        service.components.archive.drain()
        assert (store.histories([shopper], patient=True), store.feed(0)) == before


def test_a_redis_out_of_memory_refuses_whole_batches_and_still_drains(home, redis):
    with Worker(home, redis_url=redis.url) as service:
        with Home(home).lock("drain"):
            service.send(click("ada"))
            redis.client.config_set("maxmemory", 1)
            assert write(service, click("bob")).status_code == 503
        eventually(lambda: service.components.store.state().waiting == 0)
        assert (service.knows("ada"), service.knows("bob")) == (True, False)
        assert logged(home)["user_id"].to_list() == ["ada"]


def test_a_managed_redis_needs_only_a_user_with_its_prefix(home, redis):
    rights = ["on", ">p@ss", "~shop:*", "+@all", "-@dangerous"]
    redis.client.execute_command("ACL", "SETUSER", "ada", *rights)
    settings = {"redis_url": redis.url.replace("//", "//ada:p%40ss@"), "redis_prefix": "shop"}
    check_servable(Home(home), Settings(**settings))
    with Worker(home, **settings) as service:
        lively(service)(service)
        in_log(home, 53)
        service.delete("users/ada")
    lasting = {key for key in redis.client.keys("*") if redis.client.ttl(key) < 0}
    assert {key.split(b":")[1] for key in lasting} == {b"state", b"feed", b"releases", b"index"}


def test_a_redis_that_could_lose_events_is_reported_at_the_start(home, redis, capsys):
    redis.client.config_set("maxmemory-policy", "allkeys-lru")
    check_servable(Home(home), Settings(redis_url=redis.url))
    said = capsys.readouterr().err
    assert "noeviction" in said and "appendonly yes" in said


def test_a_full_journal_refuses_writes_until_the_log_takes_it(home, on_store):
    with Worker(home, journal_limit=3, **on_store) as service:
        with Home(home).lock("drain"):
            service.send(*[click("ada")] * 3)
            refusal = write(service, click("bob"))
            assert refusal.status_code == 503 and "journal is full" in refusal.text
            assert service.knows("ada")
            eventually(lambda: "maywant_journal 3.0" in service.http.get("/metrics").text)
        eventually(lambda: write(service, click("bob")).is_success)
    assert len(logged(home)) == 4


def test_a_crash_between_writing_and_acknowledging_logs_nothing_twice(home, on_store):
    with Worker(home, **on_store) as service, Home(home).lock("drain"):
        service.send(click("ada"))
        taken = service.components.store.journal(0)
        EventLog(Home(home)).append(
            service.components.archive._rows(taken), taken[0][0], taken[0][0]
        )
        service.send(click("bob"))
    assert logged(home)["user_id"].to_list() == ["ada", "bob"]


def test_requests_that_wait_do_not_stall_reads(worker):
    with ThreadPoolExecutor(60) as pool, Home(worker.home).lock("drain"):
        waiting = [pool.submit(worker.admin.get, f"/v1/users/{n}") for n in range(60)]
        eventually(lambda: len(worker.server.server_state.tasks) >= 60)
        assert worker.queries(user_id="ada") and worker.send(click("ada"))
        assert not any(it.done() for it in waiting)
    assert all(it.result().is_success for it in waiting)


def test_a_home_moves_between_the_stores_with_all_its_events(home, redis):
    with Worker(home) as service:
        service.send(click("ada"))
        in_log(home)
        with Home(home).lock("drain"):
            service.send(click("undrained"))
            crashed = shutil.copytree(home, home.parent / "crashed")
    with Worker(crashed, redis_url=redis.url) as service:
        assert service.knows("undrained") and service.knows("ada")
        service.send(click("on redis"))
    with Worker(crashed) as service:
        eventually(lambda: service.knows("on redis"))
        assert service.knows("undrained") and service.knows("ada")
    assert len(logged(crashed).filter(action="click")) == 3


@pytest.mark.skipif(not shutil.which("flock"), reason="the manual's backup command needs flock")
def test_the_manuals_backup_of_a_running_home_restores_the_same_answers(
    on_each_store, on_store, tmp_path
):
    service = on_each_store
    add_release(service.home)
    service.put("rules/a", kind="pin", query="knitted hat")
    service.send(click("gone"))
    service.delete("users/gone")
    answers = lively(service)
    in_log(service.home, 53)
    eventually(lambda: service.ready()["release"] == Home(service.home).registry().active)
    manual = (Path(__file__).parents[3] / "docs" / "operations.md").read_text()
    commands = [line for line in manual.splitlines() if "backup.tar" in line]
    script = " && ".join(commands).replace("HOME", shlex.quote(str(service.home)))
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    assert not (tmp_path / "RESTORED" / "store.sqlite").exists()
    elsewhere = on_store | {"redis_prefix": f"restored {tmp_path.name}"}
    with Worker(tmp_path / "RESTORED", **elsewhere) as restored:
        assert answers(restored) == answers(service)
        assert not restored.knows("gone")


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("controls.sqlite", "not a database " * 99, "controls.sqlite: file is not a database"),
        ("controls.sqlite", "", "controls.sqlite: no such table"),
        ("log/v99-1-2.parquet", "", "parquet has format 99"),
        ("store.sqlite", "not a database " * 99, "store.sqlite: file is not a database"),
        ("keys.json", '{"format": 1, "api": "hush"}', "keys.json is missing or damaged: admin"),
    ],
)
def test_a_damaged_or_newer_file_stops_the_start_with_its_name(home, name, text, reason):
    (home / name).parent.mkdir(exist_ok=True)
    (home / name).write_text(text)
    with pytest.raises(MaywantError, match=reason) as raised:
        check_servable(Home(home), Settings())
        load_keys(Home(home), Settings())
    assert "hush" not in str(raised.value)


def test_a_damaged_log_file_does_not_stop_a_running_service(worker):
    worker.send(click("ada"))
    in_log(worker.home)
    with Home(worker.home).lock("drain"):
        (damaged,) = (worker.home / "log").iterdir()
        damaged.write_bytes(damaged.read_bytes()[:100])
    worker.send(click("bob"))
    refusal = worker.admin.get("/v1/users/bob")
    assert refusal.status_code == 503 and damaged.name in refusal.text
    assert worker.knows("bob")
    damaged.unlink()
    assert len(worker.admin.get("/v1/users/bob").json()["events"]) == 1


def test_with_damaged_controls_nothing_is_answered_until_they_are_restored(worker):
    worker.put("rules/a", kind="pin", query="knitted hat")
    file = Home(worker.home).database_file
    whole = file.read_bytes()
    file.write_bytes(b"not a database " * 999)
    refusal = worker.http.post("/v1/suggestions", json={})
    assert refusal.status_code == 503 and file.name in refusal.text
    file.write_bytes(whole)
    assert worker.queries()[0] == "knitted hat"


def test_controls_of_a_newer_format_stop_the_start(home):
    with Home(home).database.writing() as connection:
        connection.execute(schema.state.update().values(format=99))
    with pytest.raises(MaywantError, match=r"controls\.sqlite has format 99"):
        check_servable(Home(home), Settings())
