from functools import cache

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from maywant.models.text.normalization import search_words, stem
from maywant.offline.phrases import catalogue_queries
from maywant.offline.simulator import MISSIONS, simulate

SCHEMA = pl.Schema({"query": pl.String, "item": pl.Int32, "weight": pl.Float32})

SMALL_SHOP = {
    "shampoo": [
        "Organic Shampoo with Aloe, 12 fl oz",
        "Dry Shampoo 200 ml",
        "Coconut Shampoo for Kids",
        "Volume Shampoo (Travel Size)",
    ],
    "lotion": ["Organic Lotion with Aloe", "Shea Lotion w/ Aloe", "Night Lotion, 8 fl oz"],
    "memory card": [
        "Kelva 64GB Memory Card",
        "Rugged Memory Card 128 GB",
        "Torix Pro Memory Card, 256 GB",
        "SDX-2520377 Memory Cards (2-Pack)",
    ],
    "candle": ["Set of 3 Vanilla Candles", "SET OF 6 DINNER CANDLES", "Pillar Candle White"],
    "mug": ["Enamel Mug White", "Stoneware Mug in Blue", "Travel Mug - Steel", "Tall Mug Large"],
    "gloves": ["Pair of Leather Gloves", "Wool Gloves Black", "Ski Gloves XL"],
    "door": ["Oak 36 in. x 80 in. Door", "Norvik 30 in. Pine (Primed) Door in White"],
    "rice": ["Organic Basmati Rice 2 lb", "Jasmine Rice, Organic", "Wild Rice"],
    "hat": ["Organic Cotton Hat", "Salt &amp; Sea Straw Hat"],
    "tripod": ["Carbon Tripod"],
    "kettle": ["Glass Kettle 1.7 L"],
}


def catalogue(titles=None, categories=None, brands=None):
    given = {"title": titles, "category": categories, "brand": brands}
    count = max(len(column or []) for column in given.values())
    columns = {name: column or [None] * count for name, column in given.items()}
    return pl.DataFrame(columns).select(pl.row_index("item").cast(pl.Int32), pl.all())


def queries(products):
    return set(catalogue_queries(products, 1_000)["query"])


def best(products):
    rows = catalogue_queries(products, 1_000).sort("weight").unique("item", keep="last")
    return products.join(rows, on="item", how="left", maintain_order="left")["query"].to_list()


def stems(text):
    return [stem(word) for word in search_words(text)]


@pytest.fixture(scope="module")
def shop():
    items = simulate(events=0, items=3_000).items
    return items.select(pl.row_index("item").cast(pl.Int32), "title", "category", "brand")


def test_thirty_titles_give_their_types_and_nothing_else():
    products = catalogue([title for titles in SMALL_SHOP.values() for title in titles])
    types = [name for name, titles in SMALL_SHOP.items() for _ in titles]
    assert list(map(stems, best(products))) == list(map(stems, types))
    assert len(queries(products)) == len(SMALL_SHOP)


def test_an_items_best_query_is_its_type(shop):
    names = sorted({name for mission in MISSIONS for name in mission}, key=len, reverse=True)
    types = shop["title"].str.to_lowercase().str.extract(f" ({'|'.join(names)})(,|$)")
    texts = [
        set(stems(f"{title} {category}")) for title, category in shop["title", "category"].rows()
    ]
    is_broad = cache(lambda words: sum(map(set(words).issubset, texts)) > 70)
    for query, name in zip(map(stems, best(shop)), map(stems, types), strict=True):
        assert query == name or (query[-len(name) :] == name and is_broad(tuple(name)))


def test_brands_and_attributes_make_queries_with_the_type(shop):
    found = queries(shop)
    brand = shop.filter(pl.col("title").str.contains("Hat"))["brand"].mode().min().lower()
    assert {f"{brand} hat", "wool hat", "shampoo", "memory card"} <= found
    assert not {brand, "wool", "organic", "black", "card", "food", "shampoos"} & found


def test_rows_are_bounded_and_findable(shop):
    rows = catalogue_queries(shop, 5_000)
    assert rows.schema == SCHEMA
    assert rows["weight"].is_between(0, 1, "right").all()
    assert rows.select("query", "item").is_unique().all()
    assert rows["item"].unique_counts().max() <= 6
    for query, *texts in rows.join(shop, on="item").drop("item", "weight").rows():
        assert set(stems(query)) <= set(stems(" ".join(texts)))


def test_the_limit_keeps_the_queries_that_describe_most(shop):
    rows = catalogue_queries(shop, 120)
    assert rows["query"].n_unique() == 120
    everything = catalogue_queries(shop, 5_000)
    totals = everything.group_by("query").agg(pl.sum("weight")).sort("weight", descending=True)
    assert set(totals["query"].head(110)) <= set(rows["query"])
    assert catalogue_queries(shop, 0).is_empty()


def test_the_order_of_rows_does_not_matter(shop):
    shuffled = shop.sample(fraction=1, shuffle=True, seed=1)
    assert_frame_equal(catalogue_queries(shop, 500), catalogue_queries(shuffled, 500))


@pytest.mark.parametrize("titles", [[], [None, None], ["", "  ", "#", "2520377", "12 oz", "white"]])
def test_nothing_to_say_gives_no_rows(titles):
    rows = catalogue_queries(catalogue(titles), 10)
    assert (len(rows), rows.schema) == (0, SCHEMA)


def test_categories_and_brands_do_without_titles():
    categories = ["Home > Frying Pans"] * 2 + ["abcat0701002", "Home > Other", "Hats & Caps", None]
    brands = ["Kelva", "KELVA", "(not set)", "Unbranded", "2520377", "3M"]
    found = queries(catalogue(categories=categories, brands=brands))
    assert found == {"frying pans", "kelva", "kelva frying pans", "hats & caps", "3m"}


def test_glued_aisles_and_adjectives_are_no_queries():
    aisles = {
        "cookies cakes": ["Oat Cookies", "Lemon Cake"],
        "popcorn jerky": ["Sweet Popcorn", "Beef Jerky", "Turkey Jerky", "Spicy Jerky"],
        "frozen": ["Frozen Peas", "Frozen Corn", "Frozen Pizza"],
        "hair care": ["Dry Shampoo"],
    }
    titles = [title for titles in aisles.values() for title in titles]
    categories = [f"shop > {aisle}" for aisle, titles in aisles.items() for _ in titles]
    assert queries(catalogue(titles, categories)) & set(aisles) == {"hair care"}


def test_a_compound_is_not_cut_in_the_middle():
    titles = [
        f"{maker} {lacking} Free {food}"
        for maker in ("Kelva", "Torix", "Norvik")
        for lacking in ("Gluten", "Sugar")
        for food in ("Bread", "Cookies", "Pasta", "Cereal")
    ]
    found = queries(catalogue([*titles, "Rye Bread", "Soda Bread", "Walnut Bread"]))
    assert {"bread", "gluten free bread"} <= found
    assert not [query for query in found if query.startswith("free")]


def test_irregular_plurals_are_one_query():
    products = catalogue(["Wool Scarf", "Silk Scarf"], ["Clothing > Scarves"] * 2)
    assert queries(products) == {"scarf"}


def test_chinese_titles_give_whole_words():
    titles = [
        "帮宝适婴儿纸尿裤L54片",
        "花王妙而舒纸尿裤M64片",
        "日本进口 好奇铂金纸尿裤58片",
        "伊利高钙低脂牛奶250ml*12盒",
        "蒙牛特仑苏纯牛奶250ml*16盒",
        "德国进口 德亚全脂牛奶1L*6盒",
        "高露洁清新薄荷牙膏120g",
        "云南白药留兰香牙膏180g",
    ]
    assert best(catalogue(titles)) == ["纸尿裤"] * 3 + ["牛奶"] * 3 + ["牙膏"] * 2
    assert not {"尿裤", "进口"} & queries(catalogue(titles))


def test_french_titles_start_with_their_type():
    titles = [
        "Chaussettes hautes en laine",
        "Chaussettes fines pour homme",
        "Écharpe longue en soie",
        "Écharpe rayée de laine",
    ]
    assert best(catalogue(titles)) == ["chaussettes"] * 2 + ["écharpe"] * 2


def test_borrowed_french_does_not_turn_english_titles_around():
    titles = [f"{name} Eau de Toilette 50 ml" for name in ("Kelva Dusk", "Torix Noon", "Orla Sky")]
    assert best(catalogue([*titles, "Rose Soap"])) == ["eau de toilette"] * 3 + ["soap"]


def test_titles_that_are_names_give_their_series():
    series = ["Lords of Ash: Embers", "Lords of Ash II", "Turbo Rally 2011", "Turbo Rally 3"]
    others = [f"Quiet {first}{second}rn" for first in "BCDFGHJKLMN" for second in "aeiouy"]
    found = best(catalogue([*series, *others, "Dusk 5kg Bonus"]))
    assert found[:5] == ["lords of ash"] * 2 + ["turbo rally"] * 2 + ["quiet barn"]
    assert found[-1] is None
