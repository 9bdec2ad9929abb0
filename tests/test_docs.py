"""The manual's examples run, and its tables match the code."""

import re
from pathlib import Path

import numpy as np

from maywant.models.core.keys import key
from maywant.models.releases.release import Release
from maywant.models.settings import Settings, load_settings
from maywant.models.storage.home import Home

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_configuration_page_has_every_setting_with_its_default():
    page = (ROOT / "docs/configuration.md").read_text()
    listed = dict(re.findall(r"^\| `(\w+)` \| `?(.*?)`? \|", page, re.MULTILINE))
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    assert listed.keys() == defaults.keys()
    for name, default in defaults.items():
        assert listed[name] in (("none", "generated") if default in (None, {}) else (str(default),))


def test_the_example_settings_load(tmp_path):
    (example,) = blocks("docs/configuration.md", "toml")
    (tmp_path / "maywant.toml").write_text(example)
    assert len(load_settings(tmp_path / "maywant.toml").special_days) == 2


def test_numpy_alone_loads_the_embeddings(trained_home, shop):
    home = Home(trained_home)
    folder = home.release_folder(home.registry().active)
    example = blocks("docs/architecture.md", "python")[-1]
    exec(example, found := {"release": folder})

    artifacts = Release.load(folder).artifacts
    item, user = shop.items["item_id"][5], shop.events["user_id"][5]
    expected = artifacts.embeddings.items.levels(
        np.array([artifacts.catalogue.vocabulary.row(key(item))])
    )
    np.testing.assert_array_equal(found["all_levels"][found["item_row"][item]], expected[0])
    assert found["shopper_ids"].index(user) == artifacts.shoppers.vocabulary.row(key(user))


def test_links_and_named_files_exist():
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]:
        text = page.read_text()
        for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
            assert (page.parent / link).exists(), (page.name, link)
        for path in re.findall(r"`((?:models|offline|service|maywant|benchmarks)/[\w/.]+)`", text):
            assert (ROOT / path).exists(), (page.name, path)
