"""Swaps, rollbacks and damaged releases, with one replica or two."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import orjson
import pytest

from maywant.models.core.errors import HomeError
from maywant.models.releases import listing
from maywant.models.releases.manifest import MANIFEST, Manifest, checksums
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.home import Home
from tests import parts
from tests.parts import eventually
from tests.service.shops import CAMERA, Worker, add_release, click, in_log, moment, search


def serves(release, *services):
    return eventually(lambda: all(it.ready()["release"] == release for it in services))


def test_replicas_agree_swap_together_and_drop_no_request(home, redis, customer):
    def indexes():
        return {key.decode().split(":")[-1] for key in redis.client.keys("maywant:index:*")}

    def ask(service):
        seen = set()
        with service.client(parts.API_KEY) as http:
            while not done.is_set():
                reply = http.post("/v1/suggestions", json={"user_id": "ada"}).raise_for_status()
                seen.add(reply.json()["release"])
        return seen

    first, done, at = Home(home).registry().active, Event(), moment(minutes=20)
    settings = {"redis_url": redis.url, "explore_share": 0.5}
    with Worker(home, **settings) as one, Worker(home, **settings) as two:
        one.send(click("ada", CAMERA), *(search(n, "tripod") for n in range(50)))
        two.send(click(customer))
        for who in ("ada", customer, *range(5)):
            assert one.answers(who, at=at) == two.answers(who, at=at)
        assert indexes() == {first}
        with ThreadPoolExecutor() as pool:
            load = [pool.submit(ask, service) for service in (one, two)]
            try:
                second = add_release(home)
                serves(second, one, two)
                eventually(lambda: indexes() == {second})
                assert listing.roll_back(Home(home)) == first
                serves(first, one, two)
                eventually(lambda: indexes() == {first})
            finally:
                done.set()
        assert [it.result() for it in load] == [{first, second}] * 2


def test_requests_read_the_index_in_redis(home, redis):
    with Worker(home, redis_url=redis.url) as service:
        asked = {"history": [click(None, CAMERA, timestamp=moment())], "at": moment(), "k": 30}
        before = service.queries(**asked)
        (key,) = redis.client.keys("maywant:index:*")
        lists = set(redis.client.hkeys(key)) - {b"complete"}
        redis.client.hdel(key, *lists)
        assert service.queries(**asked) != before
        redis.client.delete(key)
        assert service.queries(**asked) == before
        eventually(lambda: redis.client.hlen(key) == len(lists) + 1)


def test_events_that_a_release_includes_are_not_counted_again(on_each_store):
    service, first = on_each_store, on_each_store.ready()["release"]
    service.send(click("early"))
    in_log(service.home)
    service.send(click("late"))
    position = in_log(service.home, user_id="early")["position"][0]
    # This copy claims the early click without holding it, which shows where answers take it from.
    serves(add_release(service.home, position=position), service)
    assert (service.knows("early"), service.knows("late")) == (False, True)
    service.post(f"releases/{first}/activate")
    assert (service.knows("early"), service.knows("late")) == (True, True)


def test_the_feed_goes_once_every_release_includes_it(on_each_store):
    service, home = on_each_store, Home(on_each_store.home)
    service.send(click("ada"))
    in_log(service.home)
    for _ in range(2):
        add_release(service.home, position=EventLog(home).position())
    assert service.components.store.feed(0)
    home.prune(2, ())
    eventually(lambda: not service.components.store.feed(0))


def largest_file(folder):
    return max(folder.rglob("*.npy"), key=lambda path: path.stat().st_size)


def truncate(folder):
    path = largest_file(folder)
    path.write_bytes(path.read_bytes()[:-1])


def flip_a_bit(folder):
    path = folder / "networks" / "suggest.onnx"
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def upgrade(folder):
    manifest = orjson.loads((folder / MANIFEST).read_bytes())
    (folder / MANIFEST).write_bytes(orjson.dumps(manifest | {"format": 99}))


HARMS = [
    (truncate, "npy is damaged"),
    (flip_a_bit, "suggest.onnx is damaged"),
    (lambda folder: largest_file(folder).unlink(), "npy is missing"),
    (lambda folder: (folder / MANIFEST).write_text("{"), "manifest.json is missing or damaged"),
    (shutil.rmtree, "manifest.json is missing"),
    (upgrade, "format 99"),
]


def test_a_damaged_release_never_serves_and_the_error_says_why(worker):
    home, good = Home(worker.home), worker.ready()["release"]
    for harm, reason in HARMS:
        bad = add_release(worker.home, activate=False)
        harm(home.release_folder(bad))
        refusal = worker.admin.post(f"/v1/releases/{bad}/activate")
        assert refusal.status_code == 409 and reason in refusal.text
        with home.editing_registry() as registry:
            registry.activate(bad)
        said = eventually(lambda: worker.ready()["refused_releases"].get(bad))  # noqa: B023
        assert reason in said and str(home.path) not in said
        assert worker.post("suggestions")["release"] == good
    assert len(worker.admin.get("/v1/releases").json()) == len(HARMS) + 1
    with Worker(worker.home) as restarted:
        assert restarted.ready()["release"] == good


def test_a_release_that_onnx_runtime_cannot_load_never_serves(home):
    good = Home(home).registry().active
    network = Home(home).release_folder(good) / "networks" / "cvr.onnx"
    whole = network.read_bytes()
    network.write_bytes(b"from some later exporter")
    bad = add_release(home, checksums=checksums(network.parents[1]))
    network.write_bytes(whole)
    with Worker(home) as worker:
        assert worker.ready()["release"] == good
        assert "cannot be loaded" in worker.ready()["refused_releases"][bad]


def test_the_command_lists_activates_and_rolls_back(home):
    first, second = Home(home).registry().active, add_release(home, activate=False)
    assert (
        "none to go back to"
        in parts.maywant("releases", "rollback", "--home", home, succeeds=False).stderr
    )
    parts.maywant("releases", "activate", second, "--home", home)
    lines = parts.maywant("releases", "--home", home).stdout.splitlines()
    assert [second in line for line in lines if " active " in line] == [True]
    assert first in parts.maywant("releases", "--home", home, "rollback").stdout
    assert Home(home).registry().active == first


def test_a_rollback_to_a_damaged_release_changes_nothing(home):
    first, second = Home(home).registry().active, add_release(home)
    truncate(Home(home).release_folder(first))
    with pytest.raises(HomeError, match="damaged"):
        listing.roll_back(Home(home))
    assert Home(home).registry().active == second


def test_pruning_keeps_the_newest_the_way_back_and_those_in_use(home):
    first = Home(home).registry().active
    active = add_release(home)
    tested, _, *newest = (add_release(home, activate=False) for _ in range(4))
    Home(home).prune(2, [tested])
    kept = [first, active, tested, *newest]
    assert [it.id for it in Home(home).registry().releases] == kept
    assert {path.name for path in (home / "releases").iterdir()} == set(kept)


def with_use(home, task, name, /, **changes):
    """The active release's features, with one of them changed."""
    features = Manifest.read(
        Home(home).release_folder(Home(home).registry().active) / MANIFEST
    ).features
    uses = [use.model_copy(update=changes) if use.name == name else use for use in features[task]]
    return features | {task: uses}


def test_a_release_that_asks_for_something_unknown_is_refused_at_load(worker):
    good = worker.ready()["release"]
    for changes, named in [
        ({"features": with_use(worker.home, "cvr", "price", version=2)}, "2 of the feature price"),
        ({"tables": {"weather": 1}}, "table weather"),
        ({"tables": {"pool": 2}}, "2 of the table pool"),
    ]:
        newer = add_release(worker.home, **changes)
        assert named in eventually(lambda: worker.ready()["refused_releases"].get(newer))  # noqa: B023
        assert worker.post("suggestions")["release"] == good


def test_a_network_whose_feature_has_changed_gives_way_to_its_simple_score(worker, customer):
    asked = {"user_id": customer, "at": moment()}
    before = worker.answers(**asked)
    serves(
        add_release(worker.home, features=with_use(worker.home, "cvr", "price", version=0)), worker
    )
    # The item rankers read the conversion score.
    assert worker.ready()["outdated"].keys() == {"cvr", "recommend", "for_you"}
    card, for_you, found, scores = worker.answers(**asked)
    assert card["suggestions"] == before[0]["suggestions"]
    assert len(for_you["items"]) == 20 and "Hat" in found["items"][0]["title"]
    assert 0 < scores["scores"][0]["cvr"] != before[3]["scores"][0]["cvr"]


def test_a_release_that_failed_to_load_is_tried_again(worker):
    release = add_release(worker.home, activate=False)
    network = Home(worker.home).release_folder(release) / "networks" / "suggest.onnx"
    away = network.rename(worker.home / "away")
    with Home(worker.home).editing_registry() as registry:
        registry.activate(release)
    eventually(lambda: release in worker.ready()["refused_releases"])
    away.rename(network)
    serves(release, worker)
    assert not worker.ready()["refused_releases"]
