"""Training and serving see the same thing, and no example sees its own future."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file

from models import array_files, clock
from models.features.queries import query_candidates
from models.flows import recommend, suggest
from models.home import Home
from models.keys import key
from models.requests import Event, Question
from models.settings import Settings
from offline import pipeline, workers
from offline.corpus import encode, packed
from offline.examples.building import build
from offline.examples.lessons import Lessons
from offline.examples.replay import Stretch, replay
from offline.progress import Progress
from offline.simulator import simulate
from service.batches import rows_of
from service.shop import Shop
from service.visit import Visit
from tests.offline.shops import START, sources_of


def network_inputs(scene, shopper, read):
    candidates = query_candidates(scene.trends, shopper, read)
    _, for_items = recommend.ranker_inputs(scene, shopper, "camera", scene.rules.allowed)
    return [suggest.ranker_inputs(scene, shopper, candidates), for_items]


def test_a_replay_and_the_service_give_the_networks_the_same_inputs(shop, home):
    folder = Home(home).release_folder(Home(home).ledger().active)
    later = shop.events.sort("timestamp").tail(800)
    time = pl.col("timestamp")
    later = later.with_columns(timestamp=time.max() + timedelta(hours=1) + (time - time.min()) / 4)
    asking = later.row(500, named=True)
    corpus = encode(sources_of(replace(shop, events=pl.concat([shop.events, later]))))
    case = {"shopper": [key(asking["user_id"])], "time": [clock.micros(asking["timestamp"]) + 1]}
    cases = pl.DataFrame(case, {"shopper": pl.UInt64, "time": pl.Int64})
    ((scene, shopper, _),) = replay(Stretch.of_release(folder, corpus, corpus.end), cases)
    trained_on = network_inputs(scene, shopper, scene.trends.knowledge.tables.index.read)

    service = Shop(Home(home), Settings())
    with service.running():
        service.recorder.record(rows_of([Event(**row) for row in later.to_dicts()], clock.now()))
        visit = Visit(service, Question(user_id=asking["user_id"], at=clock.moment(shopper.now)))
        served = network_inputs(visit.scene, visit.shopper, visit.read_lists)

    assert len(shopper.age) > 1
    assert scene.trends.counts.until > scene.manifest.end
    np.testing.assert_equal(served, trained_on)


@pytest.fixture(scope="module")
def pool():
    with workers.started() as started:
        yield started


@contextmanager
def stretch_from(data, start, end, pool, scratch):
    run = pipeline.Run(Settings(), pool, scratch, Progress(quiet=True))
    prepared = pipeline.prepare(sources_of(data), run)
    array_files.save(prepared.builder.build(start, last_graphs=False), run.draft / "tables")
    corpus, manifest = prepared.corpus, prepared.manifest.model_copy(update={"span": clock.DAY})
    events = corpus.between(start, corpus.end)
    later = (packed(events), corpus.texts(events))
    yield corpus, Stretch(start, end, run.draft, "tables", run.draft, manifest, *later, True)


def test_later_events_change_no_earlier_example(pool, tmp_path):
    data = simulate(events=4_000, end=START)
    start, end = (data.events["timestamp"].sort()[row] for row in (2_400, 3_000))
    past = data.events.filter(pl.col("timestamp") < end)
    other_future = past.with_columns(
        pl.col("timestamp") + (end - past["timestamp"].min()),
        pl.col("item_id").reverse(),
        pl.col("user_id")
        + pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("x")).otherwise(pl.lit("")),
        pl.col("query").str.replace("hat", "fedora"),
    )
    built, cases = [], None
    for name, events in (("a", data.events), ("b", pl.concat([past, other_future]))):
        times, scratch = map(clock.micros, (start, end)), tmp_path / name
        scratch.mkdir()
        with stretch_from(replace(data, events=events), *times, pool, scratch) as (corpus, stretch):
            cases = cases or Lessons.since(stretch.start, corpus, Settings(), False).by_task
            tasks = ("suggest", "recommend", "for_you", "cvr")
            files = [build(t, stretch, stretch.cases(cases[t]), scratch / t) for t in tasks]
        assert all(file.examples > 20 for file in files)
        built.append([load_file(file.path) for file in files])
    np.testing.assert_equal(*built)
