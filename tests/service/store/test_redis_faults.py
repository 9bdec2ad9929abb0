"""Redis emptied, demoted, full, secretive or slow to find."""

import socket

import pytest

from maywant.models.core.errors import StoreError
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.service.server import check_servable
from maywant.service.store.redis_store import RedisStore
from tests import parts
from tests.parts import eventually
from tests.service.shops import Worker, click, in_log, logged


def write(service, *events):
    return service.http.post("/v1/events", json={"events": events})


def test_until_an_emptied_redis_is_refilled_answers_say_so_and_no_retry_is_stored(home, redis):
    event = click("ada", event_id="once")
    with Worker(home, redis_url=redis.url) as service:
        service.send(event)
        in_log(home)
        with Home(home).lock("drain"):
            redis.client.flushall()
            assert service.http.post("/v1/suggestions", json={"user_id": "ada"}).json()["degraded"]
            assert write(service, event).status_code == 503
        assert eventually(lambda: write(service, event).json().get("duplicates")) == 1
        assert service.knows("ada")
    assert len(logged(home, action="click")) == 1


def test_a_refill_does_not_replay_each_request(home, redis):
    with Worker(home, redis_url=redis.url) as service:
        for _ in range(300):
            service.send(click("ada"))
        in_log(home, 300)
        with Home(home).lock("drain"):
            redis.client.flushall()
            before = redis.client.info("commandstats")["cmdstat_evalsha"]["calls"]
        eventually(lambda: redis.client.zcard("maywant:feed") == 300)
        assert redis.client.info("commandstats")["cmdstat_evalsha"]["calls"] < before + 30


@pytest.fixture
def name_server(monkeypatch):
    """Resolves `redis.test` to loopback, at the `port` and after the `wait` that a test sets."""
    resolve = socket.getaddrinfo

    def lookup(host, port, *more, **options):
        if host == "redis.test":
            lookup.wait()
            host, port = "127.0.0.1", lookup.port
        return resolve(host, port, *more, **options)

    lookup.wait = lambda: None
    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    return lookup


def port_of(redis):
    return int(redis.url.rpartition(":")[2])


def test_writes_follow_a_failover(home, redis, tmp_path, name_server):
    name_server.port = port_of(redis)
    with (
        parts.Redis(tmp_path / "new") as new,
        Worker(home, redis_url="redis://redis.test") as service,
    ):
        service.send(click("ada"))
        in_log(home)
        redis.client.replicaof("127.0.0.1", port_of(new))
        eventually(lambda: service.ready()["degraded"])
        name_server.port = port_of(new)
        eventually(lambda: write(service, click("bob", event_id="b")).is_success)
        assert service.knows("ada") and service.knows("bob")


def test_a_read_never_waits_for_a_name(redis, name_server):
    name_server.port, lookups = port_of(redis), []
    store = RedisStore("redis://redis.test", "maywant")
    store.state()
    assert store.histories([1]) == [b""]
    name_server.wait = lambda: lookups.append(1)
    redis.client.client_kill_filter(_type="normal", skipme=True)
    with pytest.raises(StoreError):
        store.histories([1])
    assert not lookups
    store.close()


def test_a_full_redis_can_drop_an_old_index(home, redis):
    with Worker(home, redis_url=redis.url):
        eventually(lambda: redis.client.keys("maywant:index:*"))
    redis.client.config_set("maxmemory", 1)
    store = RedisStore(redis.url, "maywant")
    store.tidy(0, releases=[])
    store.close()
    assert not redis.client.keys("maywant:index:*")


@pytest.mark.parametrize(("more", "said"), [([], "+info"), (["+info"], "appendonly yes")])
def test_a_user_without_info_is_told_what_it_hides(home, redis, capsys, more, said):
    rights = ["on", ">pass", "~maywant:*", "+@all", "-@dangerous", *more]
    redis.client.execute_command("ACL", "SETUSER", "ada", *rights)
    check_servable(Home(home), Settings(redis_url=redis.url.replace("//", "//ada:pass@")))
    assert said in capsys.readouterr().err
