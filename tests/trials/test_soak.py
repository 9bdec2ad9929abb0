"""Under steady load, with retraining and swaps, what the service holds levels off."""

import os

import pytest

from maywant.models.storage.event_log import EventLog
from maywant.models.storage.home import Home
from tests.parts import eventually
from tests.service.shops import Service, add_release
from tests.trials.rig import Load, Trainer, kilobytes, size

pytestmark = pytest.mark.slow


def test_memory_files_and_redis_level_off(home, redis, shop):
    rounds, events, train_every = size("ROUNDS", 24), size("EVENTS", 1_000), size("TRAIN_EVERY", 8)

    def measure(pid):
        # Retry ids grow until their cap of a day or a million, which the store's contract tests.
        keys = [key for key in redis.client.keys("*") if not key.endswith(b"ids")]
        with open(f"/proc/{pid}/maps") as maps:
            mapped = sum(str(home) in line for line in maps)
        return {
            "private KB": kilobytes(pid, "RssAnon"),
            "open files": len(os.listdir(f"/proc/{pid}/fd")),
            "mapped files": mapped,
            "Redis KB": sum(redis.client.memory_usage(key, samples=0) or 0 for key in keys)
            // 1_024,
        }

    figures = []
    with (
        Service(home, redis_url=redis.url) as service,
        Load(service, shop.items["item_id"]) as load,
    ):
        for turn in range(1, rounds + 1):
            load.wait_for(events)
            figures.append(measure(service.process.pid))
            if turn % train_every == 2:
                load.pause, busy = 2, load.pause  # so that every round has as many events
                with Trainer(home) as trainer:
                    trainer.finish()
                load.pause, release = busy, Home(home).registry().releases[-1].id
                service.post(f"releases/{release}/activate")
            else:
                release = add_release(home, position=EventLog(Home(home)).position())
            Home(home).prune(2, ())
            eventually(lambda: release in load.releases)  # noqa: B023

    load.assert_logged_once()
    assert not load.retries
    middle, last = figures[rounds // 3 : -rounds // 3], figures[-rounds // 3 :]
    for name in figures[0]:
        print(name, [it[name] for it in figures])
    for name in figures[0]:
        assert min(it[name] for it in last) <= 1.05 * max(it[name] for it in middle), name
