"""Searches in a small made-up catalogue with a few orders, with the real text encoder."""

import shutil
from pathlib import Path

import pytest

from tests import parts
from tests.service.shops import Worker, click, in_log

CATALOGUE = Path(__file__).parents[2] / "fixtures" / "catalogue.csv"


@pytest.fixture(scope="module")
def small_home(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    shutil.copy(CATALOGUE, data / "items.csv")
    orders = [f"u{n},purchase,mug-loved,2026-05-{n + 1:02}" for n in range(20)]
    orders += ["u0,purchase,mug-rare,2026-05-02", "u1,purchase,robe-3,2026-05-03"]
    (data / "events.csv").write_text("\n".join(["user_id,action,item_id,timestamp", *orders]))
    parts.maywant("train", data, "--home", data.parent / "small-home")
    shutil.rmtree(data.parent / "small-home" / "models")  # serving needs only the release
    return data.parent / "small-home"


@pytest.fixture(scope="module")
def store(small_home, tmp_path_factory):
    with Worker(shutil.copytree(small_home, tmp_path_factory.mktemp("s") / "home")) as running:
        yield running


@pytest.fixture
def own_store(small_home, tmp_path):
    with Worker(shutil.copytree(small_home, tmp_path / "home")) as running:
        yield running


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("couch", ["sofa"]),
        ("fridge", ["cooler"]),
        ("xmas lights", ["lights"]),
        ("something to unclog a sink", ["plunger"]),
        ("brake pad", ["brake"]),
        ("lawn mower", ["mower", "blade"]),
        ("limescale", ["kettle"]),
        ("plum", ["robe-3"]),
        ("羽绒服", ["coat"]),
        ("mug", ["mug-loved", "mug-rare"]),
        ("xt-90.41", ["XT-90.41"]),
        ("4006381333931", ["robe-3"]),
        ("robe-3", ["robe-3"]),
        *((nothing, []) for nothing in ("jeans", "tracker", "wqzx vrrk", "a:[1 TO *] ^2")),
    ],
)
def test_a_query_gives_what_is_relevant_and_no_more(store, query, expected):
    reply = store.post("recommendations", query=query)
    assert [item["item_id"] for item in reply["items"]] == expected
    assert reply["total"] == len(expected)


@pytest.mark.parametrize(
    ("query", "corrected"), [("steel ketle", "steel kettle"), ("chair", None), ("jeans", None)]
)
def test_the_reply_says_when_another_query_was_searched_for(store, query, corrected):
    assert store.post("recommendations", query=query)["corrected_query"] == corrected


def test_a_query_past_the_limit_is_refused_and_one_at_it_is_text(store):
    assert store.http.post("/v1/recommendations", json={"query": "a" * 1001}).status_code == 422
    assert store.item_ids(query=("sofa AND (" * 100))[0] == "sofa"


@pytest.mark.parametrize(
    ("asked", "colour"),
    [
        ({"query": "bathrobe"}, "Olive"),
        ({"query": "plum bathrobe"}, "Plum"),
        ({"query": "bathrobe", "filters": {"min_price": 50}}, "Plum"),
        ({"query": "bathrobe", "filters": {"attributes": {"Size": ["l", "xl"]}}}, "Plum"),
        ({"item_ids": ["robe-3", "robe-1"]}, "Plum"),
    ],
)
def test_a_product_is_shown_whole_as_the_variant_that_fits(store, asked, colour):
    item_id, price = {"Olive": ("robe-2", 30), "Plum": ("robe-3", 55)}[colour]
    item = store.post("recommendations", **asked)["items"][0]
    assert [item[name] for name in ("item_id", "title", "price", "url", "group_id")] == [
        item_id,
        f"Cotton Bathrobe, {colour}",
        price,
        f"/{item_id}",
        "robe",
    ]


def test_filters_hold_for_one_variant_in_stock(store):
    assert store.item_ids(item_ids=["robe-1"]) == []
    assert store.item_ids(filters={"attributes": {"size": "S"}}) == []
    assert store.item_ids(filters={"attributes": {"colour": "olive", "size": "L"}}) == []
    assert {*store.item_ids(filters={"attributes": {"colour": "olive"}})} == {"robe-2", "towel"}


def test_an_item_is_in_each_of_its_categories_and_staff_can_list_them(store):
    for path in ("Offers", "Bath > Towels"):
        assert store.item_ids(filters={"categories": [path]}) == ["towel"]
    listed = store.admin.get("/v1/categories").json()
    assert {"name": "Bath", "products": 3} in listed
    colours = store.admin.get("/v1/attributes").json()["color"]
    assert colours[0] == {"name": "Olive", "products": 2}


def test_histories_and_exports_keep_the_variant(own_store):
    _, bought = own_store.admin.get("/v1/users/u1").json()["trained_on"]
    assert (bought["item_id"], bought["title"]) == ("robe-3", "Cotton Bathrobe, Plum")
    own_store.send(click("ada", "robe-3"))
    in_log(own_store.home, item_id="robe-3")
    assert own_store.item_ids(user_id="ada", query="bathrobe")[0] == "robe-3"


def test_a_new_item_is_found_at_once_by_meaning_by_a_slip_and_by_its_code(own_store):
    new = {"item_id": "new", "title": "Leather Sneakers", "barcode": "5012345678900"}
    own_store.put("items", items=[new | {"description": "<li>Vulcanised</li>"}])
    for query in ("running shoes", "snekers", "5012345678900", "vulcanised"):
        assert own_store.item_ids(query=query) == ["new"], query


def test_synonyms_go_both_ways_unless_they_have_a_query(own_store):
    own_store.put("rules/both", kind="synonyms", synonyms=["zorp", "tool pouch", "kettle"])
    own_store.put("rules/one", kind="synonyms", query="beans", synonyms=["cards"])
    assert {*own_store.item_ids(query="zorps")} == {"pouch", "kettle"}
    assert {*own_store.item_ids(query="beans")} == {"beans", "cards"}
    assert own_store.item_ids(query="cards") == ["cards"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"kind": "bury", "brand": "arvo"}, ["mug-rare", "mug-loved"]),
        ({"kind": "boost", "brand": "Kessel", "factor": 1000}, ["mug-rare", "mug-loved"]),
        ({"kind": "block", "brand": "Arvo", "query": "Mugs"}, ["mug-rare"]),
        ({"kind": "block", "category": "Kitchen"}, []),
        (
            {"kind": "pin", "item_id": "kettle", "query": "mugs"},
            ["kettle", "mug-loved", "mug-rare"],
        ),
    ],
)
def test_a_rule_holds_for_a_brand_or_category_and_every_form_of_its_query(
    own_store, rule, expected
):
    own_store.put("rules/r", **rule)
    assert own_store.item_ids(query="mug") == own_store.item_ids(query="MUGG") == expected


@pytest.mark.parametrize("tie", [{"after_item_id": "kettle"}, {"after_category": "Kitchen"}])
def test_a_tied_pin_is_on_the_card_only_after_its_products(own_store, tie):
    own_store.put("rules/r", kind="pin", query="baked beans", **tie)
    for item_id, is_pinned in (("kettle", True), ("sofa", False)):
        card = own_store.post("suggestions", history=[click(None, item_id)])["suggestions"]
        assert any(it["source"] == "pinned" for it in card) == is_pinned


@pytest.mark.parametrize("asked", [{"query": "flask"}, {"filters": {"categories": ["Flasks"]}}])
def test_pages_have_no_repeats_or_gaps(own_store, asked):
    flasks = [{"item_id": f"f{n}", "title": f"Flask {n}", "category": "Flasks"} for n in range(450)]
    own_store.put("items", items=flasks)
    asked = asked | {"user_id": "u0", "at": "2026-06-01"}
    pages = [own_store.post("recommendations", k=70, offset=n, **asked) for n in range(0, 490, 70)]
    ids = [item["item_id"] for page in pages for item in page["items"]]
    assert {page["total"] for page in pages} == {len(ids)} == {len(set(ids))}
    assert {it["item_id"] for it in flasks} <= set(ids)
    assert ids[:200] == own_store.item_ids(k=200, **asked)
