"""Training and serving see the same thing, and no example sees its own future."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file

from maywant.models.api.requests import Event, Question
from maywant.models.core import clock
from maywant.models.core.keys import key
from maywant.models.core.pseudonyms import Pseudonyms
from maywant.models.features.sets import FEATURES, RECOMMEND, SUGGEST
from maywant.models.flows.recommend import Listing
from maywant.models.retrieval.queries import query_candidates
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.offline.dataset.corpus import encode, packed
from maywant.offline.examples.building import build
from maywant.offline.examples.replay import TimeFold, replay
from maywant.offline.examples.training_set import TrainingSet
from maywant.offline.execution import workers
from maywant.offline.execution.progress import Progress
from maywant.offline.simulator import simulate
from maywant.offline.tables.builder import GraphWeights
from maywant.offline.tables.pretraining import Pretrainer
from maywant.offline.training import pipeline
from maywant.service.events.batches import rows_of
from maywant.service.routes.request_context import RequestContext
from maywant.service.worker.components import Components
from maywant.service.worker.maintenance import Maintenance
from tests.offline.shops import START, sources_of


def network_inputs(context, read):
    items = Listing(context, "camera").candidates
    return [
        SUGGEST.inputs(context, query_candidates(context, read)),
        RECOMMEND.inputs(context, items),
    ]


def test_a_replay_and_the_service_give_the_networks_the_same_inputs(shop, home):
    folder = Home(home).release_folder(Home(home).registry().active)
    later = shop.events.sort("timestamp").tail(800)
    time = pl.col("timestamp")
    later = later.with_columns(timestamp=time.max() + timedelta(hours=1) + (time - time.min()) / 4)
    asking = later.row(500, named=True)
    corpus = encode(sources_of(replace(shop, events=pl.concat([shop.events, later]))))
    case = {"shopper": [key(asking["user_id"])], "time": [clock.micros(asking["timestamp"]) + 1]}
    cases = pl.DataFrame(case, {"shopper": pl.UInt64, "time": pl.Int64})
    ((context, _),) = replay(TimeFold.of_release(folder, corpus, corpus.end), cases)
    trained_on = network_inputs(context, context.artifacts.index.read)

    service = Components.of(Home(home), Settings())
    with Maintenance(service).running():
        service.recorder.record(
            rows_of([Event(**row) for row in later.to_dicts()], clock.now(), Pseudonyms())
        )
        visit = RequestContext(
            service, Question(user_id=asking["user_id"], at=clock.moment(context.shopper.now))
        )
        served = network_inputs(visit.context, visit.read_lists)

    assert len(context.shopper.age) > 1
    assert context.trends.counts.until > context.artifacts.counts.until
    np.testing.assert_equal(served, trained_on)


@pytest.fixture(scope="module")
def pool():
    with workers.started() as started:
        yield started


@contextmanager
def fold_from(data, start, end, pool, scratch):
    run = pipeline.Run(Settings(), pool, scratch, Progress(quiet=True))
    prepared = pipeline.prepare(sources_of(data), run)
    builder, log = prepared.builder, prepared.builder.queries(start)
    graphs = builder.graphs(log, GraphWeights(), whole_tree=False)
    pretrainer = Pretrainer(prepared.corpus, builder.text_vectors, pool, builder.settings)
    encoder = pretrainer.learn(start, graphs.embeddings)
    replace(builder.tables(log, graphs), next_items=encoder).save(run.draft)
    corpus, manifest = prepared.corpus, prepared.manifest.model_copy(update={"span": clock.DAY})
    events = corpus.between(start, corpus.end)
    later = (packed(events), corpus.texts(events))
    yield corpus, TimeFold(start, end, run.draft, "tables", manifest, run.draft, *later, True)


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
        with fold_from(replace(data, events=events), *times, pool, scratch) as (corpus, fold):
            cases = cases or TrainingSet.since(fold.start, corpus, Settings(), False).by_task
            tasks = ("suggest", "recommend", "for_you", "cvr")
            files = [
                build(t, FEATURES[t].uses(), fold, fold.cases(cases[t]), scratch / t) for t in tasks
            ]
        assert all(file.examples > 20 for file in files)
        built.append([load_file(file.path) for file in files])
    np.testing.assert_equal(*built)
