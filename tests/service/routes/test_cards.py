"""Cards and completions in a gift shop that has orders, and no searches or categories."""

import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tests import parts

DESIGNS = ["BLUE GINGHAM", "SUNFLOWER", "HEDGEHOG", "SEASIDE", "RED STRIPE", "PEARS", "MOONLIGHT"]
THEMES = [
    ["CAKE STAND", "CAKE TIN", "TEAPOT", "MUG"],
    ["BABY BIB", "BABY BLANKET", "RATTLE"],
    ["GARDEN GLOVES", "WATERING CAN", "TROWEL"],
    ["NOTEBOOK", "PENCIL CASE", "PENCILS"],
    ["LUNCH BAG", "LUNCH BOX", "WATER BOTTLE"],
]
KINDS = [kind for theme in THEMES for kind in theme]
START = datetime(2026, 1, 1, tzinfo=UTC)


def title(kind, design):
    """The design stands before the thing in some titles, and after it in others."""
    return f"{kind} {design}" if (len(kind) + len(design)) % 3 == 0 else f"{design} {kind}"


def orders():
    """Each is of one theme. Mugs are everyone's favourite, and only notebooks are bought again."""
    lots = random.Random(0)
    for shopper in range(400):
        time = START + timedelta(hours=5 * shopper)
        theme = lots.choice(THEMES)
        for step, kind in enumerate([*lots.sample(theme, 3), *["MUG"] * (shopper % 3 == 0)]):
            yield f"u{shopper}", f"{kind}/{lots.choice(DESIGNS)}", time + timedelta(minutes=step)
        if "NOTEBOOK" in theme:
            yield f"u{shopper}", f"NOTEBOOK/{lots.choice(DESIGNS)}", time + timedelta(days=3)


@pytest.fixture(scope="module")
def gifts(trained_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gifts")
    (data := folder / "data").mkdir()
    items = [(f"{kind}/{design}", title(kind, design)) for kind in KINDS for design in DESIGNS]
    pl.DataFrame(items, ["item_id", "title"], orient="row").write_parquet(data / "items.parquet")
    events = pl.DataFrame(list(orders()), ["user_id", "item_id", "timestamp"], orient="row")
    events.with_columns(action=pl.lit("purchase")).write_parquet(data / "events.parquet")
    (model,) = (trained_home / "models").iterdir()
    (data / "maywant.toml").write_text(f'text_model = "{model}"\neffort = 0.2\n')
    parts.maywant("train", data, "--home", folder / "home")
    with parts.Service(folder / "home") as running:
        yield running


def after(kind, action="click"):
    return [{"action": action, "item_id": f"{kind}/SEASIDE"}]


def card(gifts, history, **more):
    return gifts.post("suggestions", history=history, **more)["suggestions"]


def queries(suggestions):
    return [it["query"].upper() for it in suggestions]


def completed(gifts, prefix, **more):
    return queries(gifts.post("completions", prefix=prefix, **more)["suggestions"])


def test_the_pool_names_things_and_no_designs_or_fragments(gifts):
    assert set(completed(gifts, "", k=200)) == set(KINDS)


@pytest.mark.parametrize("theme", THEMES[1:])
def test_a_card_stays_with_what_goes_with_the_product_and_has_no_filler(gifts, theme):
    shown = card(gifts, after(theme[0]), k=10)
    assert set(theme[1:]) <= set(queries(shown))
    assert set(queries(it for it in shown if it["source"] == "personal")) & set(THEMES[0]) == set()
    assert len(shown) < 10


def test_fill_gives_the_whole_card_and_tells_personal_from_popular(gifts):
    shown, full = (card(gifts, after("BABY BIB"), k=10, fill=fill) for fill in (False, True))
    assert len(full) == 10 and queries(full)[: len(shown)] == queries(shown)
    for suggestion in full:
        because = [step["item_id"] for step in suggestion["because"]["actions"]]
        assert because == ["BABY BIB/SEASIDE"] * (suggestion["source"] == "personal")
    assert {it["source"] for it in full} == {"personal", "popular"}


def test_because_names_the_action_that_led_there(gifts):
    shown = card(gifts, after("TROWEL") + after("BABY BIB"), k=50, fill=True)
    first = {
        it["query"]: it["because"]["actions"][0]["item_id"]
        for it in shown
        if it["source"] == "personal"
    }
    assert first["trowel"] == "TROWEL/SEASIDE"
    assert first["baby blanket"] == "BABY BIB/SEASIDE"


def test_what_was_just_bought_is_left_out_unless_such_things_are_bought_again(gifts):
    def offered(kind, action):
        return kind in queries(card(gifts, after(kind, action), k=50, fill=True))

    assert offered("TROWEL", "click") and not offered("TROWEL", "purchase")
    assert offered("NOTEBOOK", "purchase")


def test_a_tap_does_not_lead_back_to_the_product_on_the_screen(gifts):
    for design in DESIGNS:
        history = [{"action": "click", "item_id": f"MUG/{design}"}]
        found = gifts.post("recommendations", query="mug", history=history)["items"]
        assert [it["item_id"] for it in found].index(f"MUG/{design}") == len(DESIGNS) - 1


def test_a_newcomer_gets_a_card_and_who_has_just_searched_is_told_why_not(gifts):
    reply = gifts.post("suggestions")
    assert (reply["show"], reply["reason"]) == (True, None)
    assert [it["source"] for it in reply["suggestions"]] == ["popular"] * 4
    assert all(it["question"] == f"Search for “{it['query']}”?" for it in reply["suggestions"])
    reply = gifts.post("suggestions", history=[{"action": "search", "query": "teapot"}], fill=True)
    assert not reply["show"] and "just searched" in reply["reason"]


@pytest.mark.parametrize(
    ("prefix", "first"),
    [("tea", "TEAPOT"), ("CAKE  S", "CAKE STAND"), ("blank", "BABY BLANKET"), ("trwo", "TROWEL")],
)
def test_a_completion_matches_the_start_of_any_word_and_forgives_a_slip(gifts, prefix, first):
    assert completed(gifts, prefix)[0] == first


def test_what_the_shopper_just_looked_at_ranks_the_completions(gifts):
    assert completed(gifts, "wat", history=after("TROWEL"))[0] == "WATERING CAN"
    assert completed(gifts, "wat", history=after("LUNCH BOX"))[0] == "WATER BOTTLE"


@pytest.mark.parametrize("prefix", ["zzzq", "\u00ff" * 60, "seaside"])
def test_nothing_is_offered_for_what_starts_no_query(gifts, prefix):
    assert completed(gifts, prefix) == []


def test_neither_a_blocked_nor_a_sold_out_query_is_completed(gifts):
    def stock(value):
        items = [{"item_id": f"RATTLE/{design}", "in_stock": value} for design in DESIGNS]
        gifts.admin.put("/v1/items", json={"items": items}).raise_for_status()

    assert completed(gifts, "ratt") == ["RATTLE"]
    stock(False)
    assert completed(gifts, "ratt") == []
    stock(True)
    gifts.admin.put("/v1/rules/r", json={"kind": "block", "query": "rattle"}).raise_for_status()
    assert completed(gifts, "ratt") == []
    gifts.admin.delete("/v1/rules/r").raise_for_status()
