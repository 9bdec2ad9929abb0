"""How training gets its text encoder. These use the real models."""

import shutil
import subprocess
import sys

import pytest

from maywant.models.core.errors import SettingsError
from maywant.models.flows.recommend import Listing
from maywant.models.settings import TEXT_MODEL, Settings
from maywant.models.storage.home import Home
from maywant.models.text.encoder import TextEncoder
from maywant.offline.execution.progress import Progress
from maywant.offline.training.trainer import train as train_home
from tests.offline.trained import Trained

GERMAN = ["Kühlschrank mit Gefrierfach", "Gemütliches Ecksofa", "Akkuschrauber", "Regenjacke"]
ENGLISH = ["Two Door Refrigerator", "Corner Sofa", "Cordless Drill", "Rain Jacket"]


@pytest.fixture
def trained(tmp_path):
    def train(titles, **settings):
        rows = [f"i{n},{title}" for n, title in enumerate(titles)]
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data" / "items.csv").write_text("\n".join(["item_id,title", *rows]))
        train_home(
            Home(tmp_path / "home"), Settings(**settings), Progress(quiet=True), tmp_path / "data"
        )
        return Trained(tmp_path / "home")

    return train


def titles(trained, query):
    return [item.title for item in trained.items(query)]


@pytest.fixture
def hub_is_down(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    return lambda: monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)


def test_it_is_fetched_once_and_run_only_on_changed_texts(trained, hub_is_down, monkeypatch):
    trained(ENGLISH)
    hub_is_down()
    encoded, encode = [], TextEncoder.encode
    monkeypatch.setattr(
        TextEncoder, "encode", lambda it, text: encode(it, encoded.append(text) or text)
    )
    again = trained([*ENGLISH, "Desk Lamp"])
    assert "Desk Lamp" in encoded and not set(ENGLISH) & set(encoded)
    assert titles(again, "couch") == ["Corner Sofa"]


@pytest.mark.parametrize(
    ("catalogue", "settings", "cause"),
    [(ENGLISH, {"text_model": "none"}, "none"), (GERMAN, {}, "not English")],
)
def test_without_it_words_still_match_and_the_release_says_why(trained, catalogue, settings, cause):
    shop = trained(catalogue, **settings)
    assert cause in shop.release.manifest.lacking["text"]
    assert titles(shop, catalogue[1].split()[1]) == [catalogue[1]]


def test_training_goes_on_if_it_cannot_be_fetched(trained, hub_is_down):
    hub_is_down()
    assert f"{TEXT_MODEL} could not be fetched" in trained(ENGLISH).release.manifest.lacking["text"]


def test_a_folder_serves_as_the_model_and_a_damaged_one_is_named(trained, trained_home, tmp_path):
    (fetched,) = (trained_home / "models").iterdir()
    folder = shutil.copytree(fetched, tmp_path / "model")
    assert titles(trained(ENGLISH, text_model=str(folder)), "couch") == ["Corner Sofa"]
    (folder / "tokenizer.json").write_text("{")
    with pytest.raises(SettingsError, match="no usable sentence model"):
        trained([*ENGLISH, "Desk Lamp"], text_model=str(folder))


@pytest.mark.slow
def test_a_multilingual_model_finds_meaning_in_another_language(trained, tmp_path):
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    subprocess.run(
        [sys.executable, "-m", "tests.export_bert", name, tmp_path / "model"], check=True
    )
    shop = trained(GERMAN, text_model=str(tmp_path / "model"), language="german")
    assert titles(shop, "raincoat")[0] == "Regenjacke"
    assert titles(shop, "fridge")[0] == "Kühlschrank mit Gefrierfach"


def test_queries_are_read_as_shoppers_mean_them(trained, tmp_path):
    butters = [f"Almond Butter {n} g" for n in range(100, 125)]
    sconces = [f"Wall Sconce {n} cm" for n in range(10, 35)]
    ropes = [f"Thick Rope {n} m" for n in range(2, 5)]
    others = ["Almond Buter Biscuits", "Scone Pan", "Thin Rope", "Ice Cream", "Ice Cube Tray"]
    others += ["Travel Cup with Straw", "Travel Cup", "Large Insulated Travel Cup (No Straw)"]
    others += ["Wall Repair Patch", "Fixed Wall Mount for Screens"]
    others += ["Laser Distance Meter", "Room Makeovers Book", "Pitted Green Olives", "Olive Scarf"]
    (tmp_path / "data").mkdir()
    stray = "user_id,action,item_id,query,timestamp\nu,click,i0,big sconce,2026-05-01"
    (tmp_path / "data" / "events.csv").write_text(stray)
    shop = trained([*butters, *sconces, *ropes, *others])
    assert titles(shop, "something to measure a room with")[0] == "Laser Distance Meter"
    assert "olives" in shop.artifacts.pool.queries.texts.to_list()
    listing = Listing(shop.context(), "sconce")
    (clicked,) = listing.search.chosen
    assert clicked not in listing.candidates.rows and len(listing.candidates) == len(sconces)
    assert titles(shop, "almond buter")[0] in butters
    assert titles(shop, "scone")[0] == titles(shop, "scone pan")[0] == "Scone Pan"
    assert titles(shop, "thin rope")[0] == "Thin Rope"
    assert titles(shop, "icecream")[0] == "Ice Cream"
    assert titles(shop, "travel cup without straw") == others[7:4:-1]
    assert titles(shop, "fix a crack in my wall")[0] == "Wall Repair Patch"


def test_a_shop_that_is_searched_by_theme_gives_cards_beside_a_text_model(trained, tmp_path):
    (tmp_path / "data").mkdir()
    events = [f"u{n},click,i{n},{('birthday', 'wedding')[n % 2]},2026-05-01" for n in range(120)]
    header = "user_id,action,item_id,query,timestamp"
    (tmp_path / "data" / "events.csv").write_text("\n".join([header, *events]))
    shop = trained([f"Print {n}" for n in range(120)])
    assert shop.artifacts.past_queries.are_themes and shop.artifacts.text_vectors
    assert "wedding" not in shop.card("i0")


def test_a_few_products_are_enough_for_a_card_of_things_of_a_like_kind(trained):
    shop = trained(["Wool Scarf", "Wool Gloves", "Wool Hat", "Cordless Drill", "Dog Food"])
    assert set(shop.card("i0")) == {"gloves", "hat"}
