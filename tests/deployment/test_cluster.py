"""Two replicas and a trainer that share no folder, started as the Helm chart says."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from maywant.models.core.errors import SettingsError
from maywant.models.migrations import open_home
from maywant.models.settings import Settings
from maywant.service.http.keys import load_keys
from maywant.service.server import check_servable
from tests import parts
from tests.deployment.chart import helm, values_for
from tests.deployment.cluster import Cluster
from tests.parts import eventually
from tests.service.shops import CAMERA, HAT, Worker, click, files_holding, moment, search


@pytest.fixture(scope="module")
def moved(trained_home, shop_folder, postgres, s3, tmp_path_factory):
    """The home was served on one machine first."""
    folder = tmp_path_factory.mktemp("cluster")
    with parts.Redis(folder / "redis") as redis:
        cluster = Cluster(folder, trained_home, shop_folder, postgres, s3, redis.url)
        with Worker(cluster.first_home) as single:
            single.send(click("cookie"), click("gone"))
            single.post("merges", user_id="cookie", into="ada@example.com")
            single.delete("users/gone")
            single.put("rules/old", kind="pin", query="camera")
            single.put("items", items=[{"item_id": "new", "title": "Zither"}])
        with Worker(cluster.first_home) as single:
            at = moment(minutes=20)
            before = single.answers("ada@example.com", at=at)
            assert "Stop the service" in cluster.command("move", succeeds=False).stderr
        cluster.command("move")
        with cluster.chart.replica("a") as a, cluster.chart.replica("b") as b:
            yield SimpleNamespace(cluster=cluster, a=a, b=b, before=before, at=at)


@contextmanager
def down(server):
    server.kill()
    try:
        yield
    finally:
        server.start()


def test_the_chart_is_sound_and_holds_no_secret(moved):
    chart, values = moved.cluster.chart, values_for("s3://shop", "/exports")
    assert not helm("lint", "--strict", values=values).returncode
    assert "Set secretName" in helm("template", values=values | {"secretName": ""}).stderr
    assert not any(it in chart.text for it in ("unsaid", parts.ADMIN_KEY))
    labels = chart.objects["Deployment"]["template"]["metadata"]["labels"]
    assert chart.objects["Service"]["selector"] == labels
    assert chart.objects["PodDisruptionBudget"]["selector"]["matchLabels"] == labels
    assert chart.objects["HorizontalPodAutoscaler"]["minReplicas"] == 2


def test_a_moved_home_answers_as_it_did(moved):
    for replica in (moved.a, moved.b):
        assert replica.answers("ada@example.com", at=moved.at) == moved.before
        assert replica.item_ids(query="zither") == ["new"] and not replica.knows("gone")
        assert not (replica.home / "log").exists()
    assert not (moved.cluster.first_home / "log").exists()


def test_what_one_replica_is_told_reaches_the_other(moved):
    a, b = moved.a, moved.b
    a.send(click("phone", CAMERA, event_id="once"))
    assert b.send(click("phone", CAMERA, event_id="once"))["duplicates"] == 1
    b.post("merges", user_id="phone", into="bo")
    assert b.knows("bo")
    eventually(lambda: a.knows("bo"))
    a.delete("rules/old")
    assert a.admin.get("/v1/rules").json() == {}
    eventually(lambda: b.admin.get("/v1/rules").json() == {})
    assert len(a.admin.get("/v1/users/bo").json()["events"]) == 1
    b.put("experiment", name="first", arms=[{"name": "x"}, {"name": "y"}])
    b.queries(user_id="bo")
    b.delete("experiment")
    eventually(lambda: a.admin.get("/v1/experiment").json() is None)
    arms = a.admin.get("/v1/report").json()["experiment"]["arms"]
    assert sum(arm["shoppers"] for arm in arms) == 1
    a.delete("users/bo")
    assert moved.cluster.logged(user_id="phone").is_empty() and not b.knows("phone")


def test_a_training_elsewhere_learns_from_the_log_and_can_be_rolled_back(moved):
    replicas, first = (moved.a, moved.b), moved.a.ready()["release"]
    moved.a.send(*(search(f"new-{n}", "hat") for n in range(5)), click("learner"))
    eventually(lambda: len(moved.cluster.logged(user_id="learner")))
    with moved.cluster.home().lease("train"):
        assert "Another training" in moved.cluster.chart.train("second").communicate()[0]
    assert "is active" in moved.cluster.chart.train("trainer").communicate()[0]
    eventually(lambda: all(it.ready()["release"] != first for it in replicas))
    assert moved.b.admin.get("/v1/releases").json()[0]["parent"] == first
    assert moved.b.admin.get("/v1/users/learner").json()["trained_on"][0]["item_id"] == HAT
    moved.cluster.command("releases", "rollback")
    eventually(lambda: all(it.ready()["release"] == first for it in replicas))


def test_reads_events_and_deletions_hold_while_the_database_is_down(moved, postgres, customer):
    a, b = moved.a, moved.b
    a.delete(f"users/{customer}")
    eventually(lambda: not b.knows(customer))
    with down(postgres):
        b.stop()
        b.start()
        b.send(click("meanwhile"))
        assert a.knows("meanwhile") and not (a.knows(customer) or b.knows(customer))
        refused = a.admin.put("/v1/rules/r", json={"kind": "block", "query": "hat"})
        assert refused.status_code == 503 and "The database" in refused.text
    eventually(lambda: len(moved.cluster.logged(user_id="meanwhile")) == 1)
    assert not files_holding(b.home.parent, "unsaid")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"secret": None}, "set `secret`"),
        ({"secret": "x" * 32}, "`secret` differs"),
        ({"admin_key": None}, "set api_key and admin_key"),
        ({"redis_url": None}, "one redis_url"),
        ({"storage_url": "s3://shop/elsewhere"}, "not of one home"),
        ({"storage_url": None}, "not of one home"),
        ({"database_url": None}, "not of one home"),
    ],
)
def test_a_replica_with_a_wrong_setting_does_not_start(moved, tmp_path, changes, cause):
    settings = Settings(**moved.cluster.settings | changes)
    with pytest.raises(SettingsError, match=cause):
        check_servable(home := open_home(tmp_path, settings), settings)
        load_keys(home, settings)


def test_a_home_is_neither_left_behind_nor_moved_onto_another(moved, home):
    cluster = moved.cluster
    with pytest.raises(SettingsError, match="needs database_url and storage_url"):
        open_home(cluster.first_home)
    with pytest.raises(SettingsError, match="`maywant move` takes it there"):
        open_home(home, Settings(**cluster.settings))
    refused = parts.maywant("move", "--home", home, succeeds=False, **cluster.settings)
    assert "holds a home already" in refused.stderr
    assert open_home(home).registry().active
