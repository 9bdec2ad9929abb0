import re
import shutil
from datetime import timedelta

import httpx
import pytest
import redis

from maywant.models.releases.manifest import MANIFEST, Manifest
from maywant.models.storage.home import Home
from maywant.service.http.keys import Keys
from tests import parts
from tests.deployment import printed
from tests.deployment.stack import Stack, read_services
from tests.service.shops import add_release

OWN_KEYS = {"MAYWANT_API_KEY": parts.API_KEY, "MAYWANT_ADMIN_KEY": parts.ADMIN_KEY}


@pytest.fixture(scope="module")
def first_start(tmp_path_factory):
    """The stack's folder, and a copy of it from after the trainer's first run."""
    folder = tmp_path_factory.mktemp("stack")
    Stack(folder)["trainer"].run()
    return folder, shutil.copytree(folder, tmp_path_factory.mktemp("copy") / "stack")


@pytest.fixture
def folder(first_start):
    folder, copy = first_start
    shutil.rmtree(folder)
    return shutil.copytree(copy, folder)


def simulated_home(folder):
    return Home(folder / "state" / "simulated")


def real_home(folder):
    return Home(folder / "state" / "home")


def send_search(stack, key):
    event = {"user_id": "visitor", "action": "search", "query": "made up"}
    headers = {"Authorization": f"Bearer {key}"}
    url = f"{stack.api_url}/v1/events"
    return httpx.post(url, json={"events": [event]}, headers=headers, trust_env=False)


def searches(stack, admin_key):
    export = printed.get(f"{stack.api_url}/v1/users/visitor", admin_key).raise_for_status()
    return [event["query"] for event in export.json()["events"]]


def make_a_day_older(home):
    with home.editing_registry() as registry:
        for it in registry.releases:
            it.trained_at -= timedelta(days=1)


def test_only_the_api_and_the_storefront_are_published_and_on_loopback():
    published = [
        (name, port["host_ip"])
        for name, service in read_services().items()
        for port in service.get("ports", [])
    ]
    assert sorted(published) == [("api", "127.0.0.1"), ("storefront", "127.0.0.1")]


def test_without_data_it_serves_a_simulated_shop_and_outlives_a_crash(folder):
    stack, home = Stack(folder), simulated_home(folder)
    before = home.registry()
    with stack.up() as running:
        printed.check_all_works(running["storefront"].output)
        assert running["retrainer"].output == f"Retraining {home.path} daily.\n"

        with redis.Redis.from_url(stack.redis_url, decode_responses=True) as client:
            assert client.config_get("appendonly", "appendfsync", "maxmemory-policy") == {
                "appendonly": "yes",
                "appendfsync": "always",
                "maxmemory-policy": "noeviction",
            }
        keys = Keys.read(home.keys_file)
        with home.lock("drain"):  # so that only Redis has the event
            assert send_search(stack, keys.api).is_success
            running["api"].kill()
            running["redis"].kill()

    with stack.up("api"):
        assert searches(stack, keys.admin) == ["made up"]
    assert home.registry() == before


def test_a_training_that_fails_stops_neither_the_retrainer_nor_the_api(folder):
    stack, home = Stack(folder), simulated_home(folder)
    make_a_day_older(home)
    with home.lock("train"), stack.up("retrainer", "api") as running:
        parts.eventually(lambda: "goes on serving" in running["retrainer"].output)
        assert "Another training is running" in running["retrainer"].output
        assert running["retrainer"].process.poll() is None
        assert printed.get(f"{stack.api_url}/readyz").json()["release"] == home.registry().active


def test_an_empty_data_folder_is_an_error_and_not_a_simulation(folder, tmp_path):
    output = Stack(folder, SHOP_DATA=str(tmp_path))["trainer"].run(succeeds=False)
    assert "has no items or events" in output


def test_nothing_simulated_reaches_the_real_shop(folder, trained_home):
    stack = Stack(folder, **OWN_KEYS)
    with stack.up("api") as running, simulated_home(folder).lock("drain"):
        assert send_search(stack, parts.API_KEY).status_code == 401
        simulated_keys = Keys.read(simulated_home(folder).keys_file)
        assert send_search(stack, simulated_keys.api).is_success
        running["api"].kill()  # the event stays in Redis's journal

    # With a real release the stack is the real shop's, even if SHOP_DATA is forgotten.
    shutil.copytree(trained_home, real_home(folder).path)
    with stack.up("api"):
        assert "does not start" in stack["storefront"].run()
        assert send_search(stack, simulated_keys.api).status_code == 401
        assert searches(stack, parts.ADMIN_KEY) == []


@pytest.mark.slow
def test_mounted_data_is_trained_afresh_and_then_daily(folder, shop_folder, tmp_path):
    data = shutil.copytree(shop_folder, tmp_path / "exports")
    (data / "maywant.toml").write_text('question = "How about {query}?"')
    stack, home = Stack(folder, SHOP_DATA=str(data), **OWN_KEYS), real_home(folder)
    with stack.up("api"):
        [first] = home.registry().releases
        assert first.id != simulated_home(folder).registry().active
        headers = {"Authorization": f"Bearer {parts.API_KEY}"}
        with httpx.Client(base_url=stack.api_url, headers=headers, trust_env=False) as http:
            card = http.post("/v1/suggestions", json={}).json()
            assert card["suggestions"][0]["question"].startswith("How about")

            assert send_search(stack, parts.API_KEY).is_success
            assert searches(stack, parts.ADMIN_KEY) == ["made up"]
            make_a_day_older(home)
            with stack.up("retrainer") as running:
                retrainer = running["retrainer"]
                parts.eventually(lambda: re.search("is active|goes on", retrainer.output), 600)
                assert "is active" in retrainer.output, retrainer.output
            parts.eventually(lambda: http.get("/readyz").json()["release"] != first.id)


def test_the_retrainer_trains_at_once_when_an_upgrade_has_outdated_a_network(folder):
    stack, home = Stack(folder), simulated_home(folder)
    features = Manifest.read(home.release_folder(home.registry().active) / MANIFEST).features
    features["suggest"][0].version = 0
    add_release(home.path, features=features)
    with home.lock("train"), stack.up("retrainer") as running:
        parts.eventually(lambda: "Another training is running" in running["retrainer"].output)
