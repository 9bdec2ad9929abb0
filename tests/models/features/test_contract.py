"""A feature is added as the architecture page shows, in a copy of the package."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from maywant.models.core.errors import HomeError
from maywant.models.features.contract import Feature
from maywant.models.features.sets import RATE
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.storage.home import Home
from tests import parts
from tests.offline.trained import Trained
from tests.service.shops import Service, Worker, click, in_log, moment, search

ROOT = Path(__file__).parents[3]


@pytest.fixture
def with_new_feature(tmp_path, monkeypatch):
    """From here on, `maywant` as a process is a version with one more feature."""
    package = shutil.copytree(ROOT / "maywant", tmp_path / "version" / "maywant")
    page = (ROOT / "docs" / "architecture.md").read_text()
    function, line = re.findall(r"```python\n(.*?)```", page.split("## Features")[1], re.S)[:2]
    with (package / "models" / "features" / "items.py").open("a") as file:
        file.write(f"\n\n{function}")
    sets, beside = package / "models" / "features" / "sets.py", "Feature(items.own_actions),"
    sets.write_text(sets.read_text().replace(beside, f"{line.strip()} {beside}"))
    monkeypatch.chdir(package.parent)


def test_an_old_release_serves_is_compared_and_is_replaced(home, customer, with_new_feature):
    old, at = Home(home).registry().active, moment()
    with Worker(shutil.copytree(home, home.with_name("as before"))) as before:
        expected = before.answers(customer, at=at)
    with Service(home, explore_share=0.01) as service:
        assert service.answers(customer, at=at) == expected
        for number in range(400):
            query = ("hat", "scarf", "camera")[number % 3]
            found = service.item_ids(query=query)[number % 4]
            service.send(search(number, query), click(number, found, query=query))
        in_log(home, 800)
        said = parts.maywant("train", "--home", home, effort=0.3).stdout
        new, _ = service.admin.get("/v1/releases").json()
        assert "no worse than the active release" in said
        assert (new["active"], new["parent"]) == (True, None)
        assert "title_length" in new["features"]["cvr"]
        parts.eventually(lambda: service.ready()["release"] == new["id"])
        assert service.answers(customer, at=at) != expected
    assert "title_length" in parts.maywant("releases", "features", "--home", home).stdout
    assert "title_length" not in parts.maywant("releases", "features", old, "--home", home).stdout
    with pytest.raises(HomeError, match="feature title_length"):
        Trained(home)  # this process still has the old version


def test_only_the_features_that_a_release_lists_are_computed(trained_home):
    def unlisted(context, items):
        raise AssertionError

    context = Trained(trained_home).context()
    items = ItemCandidates(np.arange(1, 4), context.artifacts.embeddings)
    extended = replace(RATE, wide=[Feature(unlisted), *RATE.wide[::-1]])
    found = extended.select(RATE.uses()).inputs(context, items)
    np.testing.assert_equal(found, RATE.inputs(context, items))
