import random

import numpy as np
import pytest

from models.catalogue import Variants, offers_of
from models.controls import Controls
from models.home import Home
from models.keys import key
from models.knowledge import Knowledge
from models.overlay import Overlay
from models.updates import for_each_variant, with_updates

SINCE = 5
VALUES = {
    "price": [None, 1.5, 20],
    "in_stock": [None, True, False],
    "title": [None, "Quillon Flask", "Zorbly Hat"],
    "category": [None, "Kitchen > Flasks"],
}


@pytest.fixture(scope="module")
def release(trained_home):
    return Knowledge.load(Home(trained_home).release_folder(Home(trained_home).ledger().active))


def seen(knowledge, names):
    catalogue = knowledge.catalogue
    products = [catalogue.vocabulary.row(key(name)) for name in names]
    found = knowledge.search_titles("quillon", 50, catalogue.offers.in_stock)[1]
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
    rng, controls, overlay = random.Random(seed), Controls(), Overlay.of(release, SINCE)
    grouped = shop.items.drop_nulls("group_id")
    names = [*shop.items["item_id"][:4], *grouped["item_id"][:4], grouped["group_id"][0], "a", "b"]
    for time in range(40):
        fields = rng.sample(list(VALUES), rng.randint(1, 2))
        row = {"item_id": rng.choice(names)} | {name: rng.choice(VALUES[name]) for name in fields}
        rows = for_each_variant(overlay.knowledge.catalogue, row)
        controls.apply({"kind": "items", "time": time, "items": rows})
        overlay = overlay.up_to(controls.items)
        at_once = with_updates(release, controls.items, SINCE)
        assert seen(overlay.knowledge, names) == seen(at_once, names)


def test_new_stock_does_not_index_the_new_texts_again(release, shop):
    controls = Controls()
    controls.apply({"kind": "items", "time": 9, "items": [{"item_id": "a", "title": "Flask"}]})
    before = Overlay.of(release, SINCE).up_to(controls.items)
    sold_out = {"item_id": shop.items["item_id"][0], "in_stock": False}
    controls.apply({"kind": "items", "time": 10, "items": [sold_out]})
    assert before.up_to(controls.items).knowledge.additions is before.knowledge.additions


@pytest.mark.parametrize("seed", range(5))
def test_a_product_is_offered_as_its_cheapest_variant_in_stock(seed):
    rng = np.random.default_rng(seed)
    product = np.append(np.arange(30), rng.integers(30, size=60))
    in_stock, price = rng.random(90) < 0.5, rng.choice([np.nan, 0, 1, 2], 90)
    offers = offers_of(Variants(None, None, product, in_stock, price, None), 30)
    for row, chosen in enumerate(offers.variant):
        own = np.flatnonzero(product == row)
        assert chosen == min(own, key=lambda it: (~in_stock[it], np.nan_to_num(price[it], nan=9)))
