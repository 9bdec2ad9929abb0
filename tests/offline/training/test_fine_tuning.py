import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from maywant.models.core.clock import DAY, HOUR
from maywant.models.flows.cvr import cvr
from maywant.models.releases.manifest import Manifest
from maywant.models.settings import ModelSettings, Settings
from maywant.models.storage.home import Home
from maywant.offline.dataset.corpus import encode
from maywant.offline.execution.progress import Progress
from maywant.offline.simulator import simulate, write_shop
from maywant.offline.training.fine_tuning import conversion_split
from maywant.offline.training.trainer import train
from tests.offline.shops import event, shop_data, sources_of
from tests.offline.trained import Trained


@pytest.fixture(scope="module")
def corpus():
    hourly = [event("ada", "click", 60 * hour, "hat") for hour in range(24 * 30)]
    return encode(sources_of(shop_data(events=hourly)))


def lineage(folder, corpus, days_ago):
    """Empty releases, each the parent of the next."""
    found, parent = [], None
    for days in days_ago:
        times = {"start": 0, "end": corpus.end - days * DAY, "span": 0, "catalogue_since": 0}
        manifest = Manifest(settings=ModelSettings(), position=0, parent=parent, **times)
        parent = manifest.seal(folder / "draft")
        found.append((folder / "draft").rename(folder / parent))
    return found


def folds_of(corpus, active):
    split = conversion_split(corpus, active)
    return split.earlier + split.held_out


def in_hours_ago(folds, corpus):
    return [((corpus.end - it.start) // HOUR, (corpus.end - it.end) // HOUR) for it in folds]


def test_a_days_clicks_are_learned_from_against_a_release_that_has_not_seen_them(corpus, tmp_path):
    releases = lineage(tmp_path, corpus, [7, 6, 5, 4, 3, 2, 1])
    folds = folds_of(corpus, releases[-1])
    assert in_hours_ago(folds, corpus) == [(120, 48), (48, 24)]
    assert {fold.folder for fold in folds} == {releases[2]}


def test_a_release_that_is_gone_ends_the_way_back(corpus, tmp_path):
    releases = lineage(tmp_path, corpus, [4, 3, 2, 1])
    shutil.rmtree(releases[1])
    assert in_hours_ago(folds_of(corpus, releases[-1]), corpus) == [(48, 30), (30, 24)]


@pytest.mark.parametrize(("days_ago", "expected"), [(1, []), (9, [(216, 72), (72, 24)])])
def test_the_active_release_alone_gives_what_has_closed_since(corpus, tmp_path, days_ago, expected):
    (active,) = lineage(tmp_path, corpus, [days_ago])
    assert in_hours_ago(folds_of(corpus, active), corpus) == expected


@pytest.mark.slow
def test_daily_trainings_follow_a_drop_in_conversion(tmp_path):
    end, home = datetime(2024, 3, 4, tzinfo=UTC), Home(tmp_path / "home")
    shop, drop = simulate(events=60_000, days=16, end=end), end - timedelta(days=4)
    is_lost = (pl.col("action") == "purchase") & (pl.col("timestamp") > drop)
    events, rates = shop.events.remove(is_lost & (pl.int_range(pl.len()) % 3 > 0)), []
    items = shop.items["item_id"].to_list()
    for day in range(5):
        known = events.filter(pl.col("timestamp") < drop + timedelta(days=day))
        shutil.rmtree(tmp_path / "data", ignore_errors=True)
        write_shop(replace(shop, events=known), tmp_path / "data")
        outcome = train(home, Settings(), Progress(quiet=True), tmp_path / "data")
        assert outcome.verdict.accepted and (outcome.manifest.parent is None) == (day == 0)
        release = Trained(home.path)
        rates.append(np.mean([it.cvr for it in cvr(release.context(), items)]))
    assert rates[-1] < 0.6 * rates[0]
