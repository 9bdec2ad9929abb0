import random

import numpy as np
import pytest

from maywant.models.catalogue.indexing import index
from maywant.models.catalogue.products import Variants, offers_of
from maywant.models.catalogue.search import product_hits
from maywant.models.catalogue.updates import PRESENT, for_each_variant, rows_for, with_rows_applied
from maywant.models.core.keys import key
from maywant.models.live.overlay import Overlay
from maywant.models.live.patching import with_updates
from maywant.models.releases.release import Release
from maywant.models.storage.home import Home
from maywant.models.text.query_reading import literal

SINCE = 5
VALUES = {
    "price": [0, 1.5, 20],
    "in_stock": [True, False],
    "title": ["", "Quillon Flask", "Zorbly Hat"],
    "category": ["", "Kitchen > Flasks"],
}


@pytest.fixture(scope="module")
def release(trained_home):
    return Release.load(
        Home(trained_home).release_folder(Home(trained_home).registry().active)
    ).artifacts


def seen(artifacts, names):
    catalogue = artifacts.catalogue
    products = [catalogue.vocabulary.row(key(name)) for name in names]
    probe = literal("quillon", catalogue.lexicon)
    found = np.flatnonzero(product_hits(catalogue, probe, catalogue.variants.in_stock).coverage)
    return sorted(map(catalogue.item_id, found)), [
        (
            catalogue.item_id(product),
            catalogue.about.titles[product],
            catalogue.about.categories[product],
            catalogue.offers.in_stock[product],
            str(catalogue.offers.price[product]),
        )
        for product in products
    ]


@pytest.mark.parametrize("seed", range(5))
def test_updates_laid_on_one_by_one_equal_those_laid_on_at_once(release, shop, seed):
    rng, changes, overlay = random.Random(seed), {}, Overlay.of(release, SINCE)
    grouped = shop.items.drop_nulls("group_id")
    names = [*shop.items["item_id"][:4], *grouped["item_id"][:4], grouped["group_id"][0], "a", "b"]
    for time in range(40):
        fields = rng.sample(list(VALUES), rng.randint(1, 2))
        row = {"item_id": rng.choice(names)} | {name: rng.choice(VALUES[name]) for name in fields}
        rows = rows_for(overlay.artifacts.catalogue, [row])
        if rng.random() < 0.15:
            deletion = {"item_id": row["item_id"], PRESENT: False}
            rows = for_each_variant(overlay.artifacts.catalogue, deletion)
        fresh = with_rows_applied(changes, rows, time)
        changes |= fresh
        overlay = overlay.with_changes([fresh])
        at_once = with_updates(release, changes, overlay.baseline)
        assert seen(overlay.artifacts, names) == seen(at_once, names)


def test_new_stock_does_not_index_the_new_texts_again(release, shop):
    added = with_rows_applied({}, [{"item_id": "a", "title": "Flask", PRESENT: True}], 9)
    before = Overlay.of(release, SINCE).with_changes([added])
    sold_out = with_rows_applied({}, [{"item_id": shop.items["item_id"][0], "in_stock": False}], 10)
    lexicon = before.artifacts.catalogue.lexicon
    assert lexicon.products.later
    assert before.with_changes([sold_out]).artifacts.catalogue.lexicon is lexicon


def test_items_added_one_by_one_are_each_indexed_once(release, monkeypatch):
    indexed, overlay = [], Overlay.of(release, SINCE)

    def counting(products):
        indexed.extend(products := list(products))
        return index(products)

    monkeypatch.setattr("maywant.models.live.patching.index", counting)
    for n in range(100):
        row = {"item_id": f"new-{n}", "title": f"Quillon Flask {n}", PRESENT: True}
        overlay = overlay.with_changes([with_rows_applied({}, [row], 9 + n)])
    assert len(indexed) == len(seen(overlay.artifacts, [])[0]) == 100
    assert len(overlay.artifacts.catalogue.lexicon.products.later) <= 4


@pytest.mark.parametrize("seed", range(5))
def test_a_product_is_offered_as_its_cheapest_variant_in_stock(seed):
    rng = np.random.default_rng(seed)
    product = np.append(np.arange(30), rng.integers(30, size=60))
    in_stock, price = rng.random(90) < 0.5, rng.choice([np.nan, 0, 1, 2], 90)
    offers = offers_of(Variants(None, None, product, in_stock, price, None, None), 30)
    for row, chosen in enumerate(offers.variant):
        own = np.flatnonzero(product == row)
        assert chosen == min(own, key=lambda it: (~in_stock[it], np.nan_to_num(price[it], nan=9)))
