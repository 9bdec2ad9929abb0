"""Each part of a home on many machines is killed in turn, under load on both replicas."""

import time
from collections import Counter
from contextlib import ExitStack

import pytest
import redis

from tests import parts, servers
from tests.deployment.cluster import Cluster
from tests.parts import eventually
from tests.service.shops import click
from tests.trials.rig import Load, size
from tests.trials.test_kills import DURABLE

pytestmark = pytest.mark.slow
PASSWORD = "unsaid"


def serving(stack, cluster, shop):
    cluster.command("move")
    replicas = [stack.enter_context(cluster.chart.replica(name)) for name in "ab"]
    return replicas, [Load(it, shop.items["item_id"], name=it.home.parent.name) for it in replicas]


def times_logged(cluster, replica):
    replica.admin.get("/v1/users/nobody").raise_for_status()  # which drains the journal
    return Counter(cluster.logged().remove(action="card")["event_id"])


def test_killing_each_part_loses_and_doubles_nothing(
    trained_home, shop, shop_folder, postgres, s3, tmp_path
):
    with ExitStack() as stack:
        store = stack.enter_context(parts.Redis(tmp_path / "redis", *DURABLE))
        cluster = Cluster(tmp_path, trained_home, shop_folder, postgres, s3, store.url)
        (a, b), loads = serving(stack, cluster, shop)
        with loads[0], loads[1]:
            for turn, part in enumerate([postgres, s3, store, a, b] * size("ROUNDS", 2)):
                with cluster.chart.train(f"trainer-{turn}") as trainer:
                    loads[0].wait_for(50)
                    (witness := b if part is a else a).send(click(f"leaver-{turn}"))
                    part.kill()
                    if part is s3:  # the deletion holds, and is finished later
                        assert witness.admin.delete(f"/v1/users/leaver-{turn}").status_code == 503
                        assert not witness.knows(f"leaver-{turn}")
                    time.sleep(1)
                    assert witness.http.post("/v1/suggestions", json={}).json()["suggestions"]
                    part.start()
                    trainer.kill()
        eventually(lambda: a.admin.get("/v1/users/nobody").is_success, 120)
        eventually(lambda: cluster.logged(user_id="leaver-1").is_empty())
        logged, sent = times_logged(cluster, a), loads[0].acknowledged + loads[1].acknowledged
        assert set(logged.values()) == {1} and logged.keys() >= set(sent)
    print(f"{len(sent):,} events, retries: {Counter(loads[0].retries + loads[1].retries)}")


def test_a_failover_loses_only_what_the_replica_lacked(
    trained_home, shop, shop_folder, postgres, s3, tmp_path
):
    def with_password(name, *options):
        server = parts.Redis(tmp_path / name, "--requirepass", PASSWORD, *options)
        server.client = redis.Redis.from_url(server.url, password=PASSWORD, retry=None)
        return stack.enter_context(server)

    with ExitStack() as stack:
        primary = with_password("primary", "--repl-diskless-sync-delay", "0")
        address = primary.url.removeprefix("redis://").split(":")
        standby = with_password("standby", "--masterauth", PASSWORD, "--replicaof", *address)
        eventually(lambda: standby.client.info()["master_link_status"] == "up")
        sentinel = stack.enter_context(servers.Sentinel(tmp_path / "sentinel", primary, PASSWORD))
        url = sentinel.url.replace("redis://", f"redis+sentinel://:{PASSWORD}@") + "/shop"
        cluster = Cluster(tmp_path, trained_home, shop_folder, postgres, s3, url)
        (a, b), loads = serving(stack, cluster, shop)
        a.send(click("ada"))
        with loads[0], loads[1]:
            loads[0].wait_for(200)
            replicated = loads[0].acknowledged + loads[1].acknowledged
            time.sleep(0.5)
            primary.kill()
            in_doubt = set(loads[0].acknowledged + loads[1].acknowledged) - set(replicated)
            for load in loads:
                load.wait_for(200)
        assert standby.client.info()["role"] == "master" and b.knows("ada")
        logged, sent = times_logged(cluster, a), loads[0].acknowledged + loads[1].acknowledged
        lost = set(sent) - logged.keys()
        assert set(logged.values()) == {1} and lost <= in_doubt
    print(f"{len(sent):,} events, {len(lost)} lost")
