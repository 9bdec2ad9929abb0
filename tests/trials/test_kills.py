"""kill -9 under load loses no acknowledged event, and counts none twice."""

import random
import time
from collections import Counter
from contextlib import ExitStack, closing
from threading import Timer

import pytest

from maywant.models.core.keys import key
from maywant.models.settings import Settings
from maywant.models.signals.activity import PACKED_FEED, PACKED_HISTORY
from maywant.models.storage.home import Home
from maywant.service.events.batches import feed_events
from maywant.service.store import open_store
from maywant.service.store.interface import records
from tests import parts
from tests.service.shops import Service
from tests.trials.rig import Load, Trainer, size

pytestmark = pytest.mark.slow
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_killing_service_trainer_and_redis(store, home, shop, tmp_path):
    rng, kills = random.Random(0), size("KILLS", 100)
    with ExitStack() as stack:
        redis = store == "redis" and stack.enter_context(parts.Redis(tmp_path / "redis", *DURABLE))
        settings = {"redis_url": redis.url} if redis else {}
        # Draining without a break puts many of the kills inside a drain.
        service = stack.enter_context(Service(home, drain_seconds=0.01, **settings))
        with Load(service, shop.items["item_id"]) as load:
            for turn in range(kills):
                with Trainer(home) as trainer:
                    (timer := Timer(rng.uniform(0, 4), trainer.kill)).start()
                    load.wait_for(rng.randint(1, 60))
                    time.sleep(rng.uniform(0, 0.3))
                    if redis and turn % 5 == 0:
                        redis.kill()
                        redis.start()
                        time.sleep(rng.uniform(0, 0.5))
                    service.kill()
                    service.settings["workers"] = 2 if turn % 10 == 0 else 1
                    service.start()
                    timer.cancel()
        service.stop()

        load.assert_logged_once()
        with closing(open_store(Home(home), Settings(**settings))) as kept:
            held = b"".join(kept.histories(list(map(key, load.shoppers)), patient=True))
            counted = b"".join(feed_events(data) for _, data in records(kept.feed, 0))
            assert len(held) // PACKED_HISTORY.itemsize == len(load.acknowledged)
            assert len(counted) // PACKED_FEED.itemsize == len(load.acknowledged)
            assert kept.state().waiting == 0
    print(f"{kills} kills, {len(load.acknowledged):,} events, retries: {Counter(load.retries)}")
