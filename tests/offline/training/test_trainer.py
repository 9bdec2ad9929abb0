"""What a trained release knows, also from data that lacks half of the tables."""

import os
import signal
import threading
from dataclasses import replace
from datetime import UTC, datetime
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

from maywant.models.core.errors import NotTrainedError
from maywant.models.flows.cvr import cvr
from maywant.models.flows.recommend import reorder
from maywant.models.flows.topics import topic_tree
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.models.text.normalization import query_key, stem, words
from maywant.offline.execution.progress import Progress
from maywant.offline.simulator import MISSIONS, simulate, write_shop
from maywant.offline.training.trainer import train
from tests import parts
from tests.offline.trained import Trained


def trained(data, folder, name="home", **settings):
    if not (folder / "data").exists():
        write_shop(data, folder / "data")
    train(Home(folder / name), Settings(**settings), Progress(quiet=True), folder / "data")
    return Trained(folder / name)


@pytest.fixture(scope="module")
def full(trained_home):
    return Trained(trained_home)


def test_the_planted_missions_are_learned(full):
    found = [
        any(later in query for later in rest for query in full.card(item.item_id))
        for first, *rest in MISSIONS[:4]
        for item in full.items(first, k=3)
    ]
    assert np.mean(found) > 0.8


def test_the_model_beats_the_baselines_on_validation_data(full):
    for task in ("suggest", "recommend", "for_you"):
        _, model, *baselines = full.release.manifest.metrics[task].values()
        assert model > max(baselines)


def test_a_score_does_not_depend_on_the_requests_other_items(full):
    ids = [item.item_id for item in full.items("camera")]
    context = full.context(ids[0])
    together = cvr(context, [*ids, "unknown"])
    alone = [cvr(context, [score.item_id])[0] for score in together]
    assert [s.cvr for s in together] == pytest.approx([s.cvr for s in alone], abs=2e-6)
    assert all(0 < score.cvr < 1 and 0 < score.ctr < 1 for score in together)
    assert [score.known for score in together] == [True] * len(ids) + [False]


def test_a_newcomers_first_click_makes_their_list_personal(full):
    def cameras(*clicked):
        return sum("Camera" in item.title for item in full.items(None, *clicked))

    assert cameras(full.items("camera")[0].item_id) > cameras(full.items("hat")[0].item_id)


def test_the_shops_own_results_are_reordered_and_none_is_lost(full):
    hat, camera = (full.items(query)[0].item_id for query in ("hat", "camera"))
    found = reorder(full.context(), "camera", ["unknown", hat, camera]).items
    assert [item.item_id for item in found] == [camera, hat, "unknown"]


def test_a_query_that_matches_nothing_returns_nothing(full):
    assert full.items("qzxv wkjy", full.items("hat")[0].item_id) == []


def test_every_product_is_in_one_topic_at_each_level(full):
    def check(topic):
        assert not topic.children or topic.size == sum(map(check, topic.children))
        return topic.size

    tree = topic_tree(full.artifacts, full.serving.rules)
    assert sum(map(check, tree)) == len(full.artifacts.catalogue) - 1
    assert any("camera" in leaf.label for topic in tree for leaf in topic.children)


def test_a_release_holds_no_pickle(full):
    kinds = {path.suffix for path in full.folder.rglob("*") if path.is_file()}
    assert kinds == {".json", ".npy", ".onnx", ".safetensors", ".xxh128"}


@pytest.fixture(scope="module")
def small():
    return simulate(events=3_000, shoppers=40, end=datetime(2024, 3, 4, tzinfo=UTC))


def check_cards(shop):
    camera = shop.items("camera")[0].item_id
    card, queries = shop.card(camera), shop.card(camera, fill=True)
    assert len(set(queries)) == 4 and queries[: len(card)] == card
    assert any("camera" in query or "memory card" in query for query in card)
    assert all(shop.items(query) for query in queries)
    assert len(shop.items(None)) == 10


def test_a_catalogue_alone_gives_cards_items_and_topics(small, tmp_path):
    shop = trained(replace(small, events=small.events.clear()), tmp_path)
    check_cards(shop)
    assert "Memory Card" in shop.items("memry cards")[0].title
    assert topic_tree(shop.artifacts, shop.serving.rules)


def test_purchases_alone_give_cards_but_no_invented_conversion_score(small, tmp_path):
    bought = small.events.drop_nulls("item_id").with_columns(
        action=pl.lit("purchase", small.events["action"].dtype), query=pl.lit(None, pl.String)
    )
    shop = trained(replace(small, events=bought.head(1_000)), tmp_path)
    check_cards(shop)
    with pytest.raises(NotTrainedError, match="clicks that were followed by a purchase"):
        cvr(shop.context(), ["any"])


def test_ids_alone_give_conversion_scores_and_personal_lists(small, tmp_path):
    events = small.events.drop_nulls("item_id").with_columns(query=pl.lit(None, pl.String))
    shop = trained(replace(small, items=small.items.select("item_id"), events=events), tmp_path)
    item = events["item_id"][0]
    assert shop.card(item) == []
    assert len(shop.items(None, item)) == 10
    assert 0 < cvr(shop.context(item), [item])[0].cvr < 1


@pytest.mark.slow
def test_forty_shoppers_give_good_cards(small, tmp_path):
    check_cards(trained(small, tmp_path))


@pytest.mark.slow
def test_the_same_data_gives_the_same_release(small, tmp_path):
    first, second = trained(small, tmp_path), trained(small, tmp_path, "again")
    assert second.release.manifest.checksums == first.release.manifest.checksums
    assert second.release.id == first.release.id


@pytest.mark.slow
def test_dask_gives_the_local_release_even_if_a_worker_is_killed(small, tmp_path):
    local = trained(small, tmp_path)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as client,
    ):
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            address = parts.eventually(
                lambda: [worker for worker, tasks in client.processing().items() if tasks], 300
            )[0]
            os.kill(pids[address], signal.SIGKILL)
            killed.append(address)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        remote = trained(small, tmp_path, "remote", dask_address=cluster.scheduler_address)
    assert killed
    assert remote.release.manifest.checksums == local.release.manifest.checksums
    assert remote.release.id == local.release.id


def test_topics_are_named_for_their_products_and_unlike_their_siblings(full):
    def check(topics):
        assert len({topic.label for topic in topics}) == len(topics)
        for topic in topics:
            check(topic.children)

    tree, catalogue = topic_tree(full.artifacts, full.serving.rules), full.artifacts.catalogue
    check(tree)
    departments = {path.split(" > ")[0].lower() for path in catalogue.about.categories.to_list()}
    assert {topic.label for topic in tree} <= departments
    leaves, names = full.artifacts.topics.of_item, full.artifacts.topic_names
    fitting = [
        any(
            set(map(stem, words(part))) <= set(map(stem, words(f"{title} {category}")))
            for part in names[leaf].removeprefix("more ").partition(":")[0].split(", ")
        )
        for leaf, title, category in zip(
            leaves.tolist(),
            catalogue.about.titles.to_list(),
            catalogue.about.categories.to_list(),
            strict=True,
        )
    ]
    assert sum(fitting) > 0.85 * len(fitting)


def test_the_graphs_query_side_lies_beside_what_each_query_finds(full):
    pool, artifacts = full.artifacts.pool, full.artifacts
    nearest = (artifacts.embeddings.topic_vectors.whole() @ artifacts.query_vectors.T).argmax(0)
    assert (
        "Memory Card"
        in artifacts.catalogue.about.titles[nearest[pool.row(query_key("memory card"))]]
    )


def test_a_card_has_no_two_queries_for_one_thing(full):
    for query in ("camera", "hat", "dog food"):
        card = full.card(full.items(query)[0].item_id, fill=True)
        found = [{item.item_id for item in full.items(it)} for it in card]
        assert all(len(a & b) <= 5 for a, b in combinations(found, 2)), card
