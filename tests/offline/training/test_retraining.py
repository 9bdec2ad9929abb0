"""A daily schedule, on a simulated shop."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from maywant.models.releases.manifest import MANIFEST, Manifest
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.offline.evaluation.metrics import NAMES
from maywant.offline.execution.progress import Progress
from maywant.offline.simulator import simulate, write_shop
from maywant.offline.training.fresh_start import reason_against
from maywant.offline.training.trainer import train

END = datetime(2024, 3, 4, tzinfo=UTC)


def test_a_changed_setting_or_a_long_chain_starts_afresh(trained_home):
    home = Home(trained_home)
    manifest = Manifest.read(home.release_folder(home.registry().active) / MANIFEST)

    def reason(parent=manifest, **settings):
        return reason_against(parent, Settings(**settings).for_model())

    assert reason() is reason(blocked_queries=["hat"]) is None
    assert reason(special_days=[date(2026, 5, 20)]) == "special_days has changed"
    assert "14 trainings" in reason(manifest.model_copy(update={"fine_tunes": 14}))


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """What three trainings said and gave. The shop sends carts only before the last."""
    folder, shop = tmp_path_factory.mktemp("days"), simulate(events=80_000, days=24, end=END)
    is_unsent = (pl.col("action") == "cart") & (pl.col("timestamp") < END - timedelta(days=2))
    found = []
    for days_ago in (4, 2, 0):
        events = shop.events.remove(is_unsent | (pl.col("timestamp") > END - timedelta(days_ago)))
        write_shop(replace(shop, events=events), folder / "data")
        progress, said = Progress(quiet=True), []
        progress.say = said.append
        outcome = train(Home(folder / "home"), Settings(), progress, folder / "data")
        found.append((outcome, " ".join(said)))
    return found


@pytest.mark.slow
def test_a_fine_tune_is_judged_on_conversion_and_on_every_list(days):
    (first, _), (second, said), _ = days
    assert second.manifest.parent == first.release, said
    for task in first.manifest.features.keys() - {"together"}:
        assert f"{task} {NAMES[task]} changes by" in second.verdict.reason
    # The held-out hours have fewer than ten orders of several products.
    assert second.verdict.reason.endswith("that neither has seen: together")
    assert {"cvr", "ctr", "for_you"} <= first.manifest.features.keys()


@pytest.mark.slow
def test_a_signal_that_the_shop_adds_later_starts_afresh(days):
    outcome, said = days[-1]
    assert outcome.manifest.parent is None
    assert "Training afresh:" in said and " left the range" in said
