"""Which questions a log poses, and how an answer to one is scored."""

from concurrent.futures import ThreadPoolExecutor
from math import log2

import polars as pl
import pytest

from maywant.models.core import clock
from maywant.models.core.keys import key
from maywant.models.core.tasks import TASKS
from maywant.models.flows.recommend import recommend
from maywant.models.flows.suggest import suggest
from maywant.models.releases.release import Release
from maywant.models.settings import ModelSettings
from maywant.models.storage.home import Home
from maywant.models.text.normalization import query_key
from maywant.offline.dataset.corpus import encode
from maywant.offline.dataset.sources import gather
from maywant.offline.evaluation.evaluation_set import evaluation_set
from maywant.offline.evaluation.scoring import MODEL, score_cases
from maywant.offline.examples.replay import TimeFold, replay
from maywant.offline.execution.workers import Workers
from maywant.offline.holdout.evaluate import evaluate_release
from maywant.offline.reading.schema import EVENTS, ShopData
from tests.offline.shops import event, shop_data, sources_of


@pytest.fixture(scope="module")
def folder(trained_home):
    return Home(trained_home).release_folder(Home(trained_home).registry().active)


@pytest.fixture(scope="module")
def end(folder):
    return Release.load(folder).manifest.end


def corpus_of(shop, rows, start=0):
    """`rows` hold a minute, a shopper, an action, an item and a query."""
    names = ("timestamp", "user_id", "action", "item_id", "query")
    timed = [(clock.moment(start + row[0] * clock.MINUTE), *row[1:]) for row in rows]
    events = pl.DataFrame([dict(zip(names, row, strict=True)) for row in timed], schema=EVENTS)
    data = ShopData(shop.items, events, shop.users)
    return encode(gather(data))


def test_only_what_is_new_and_has_an_answer_is_asked(shop):
    corpus = corpus_of(
        shop,
        [
            (0, "a", "click", "hat", "beanie"),
            (100, "a", "search", None, "cap"),
            (101, "a", "click", "hat", "cap"),
            (102, "a", "search", None, "beanie"),  # the same intent, in the same visit
            (103, "a", "purchase", "hat", None),
            (104, "b", "search", None, "tent"),  # no history
            (105, "b", "click", "mug", None),
            (105 + 24 * 60, "b", "purchase", "mug", None),  # just too late
            (106 + 24 * 60, "b", "click", "pan", None),  # its window is still open
        ],
    )
    found = evaluation_set(corpus, dict.fromkeys(TASKS, 50 * clock.MINUTE), ModelSettings(), 100)
    ((time, right),) = found["suggest"]["time", "right"].rows()
    assert (time, set(right)) == (100 * clock.MINUTE, {query_key("cap"), query_key("beanie")})
    assert found["recommend"]["text", "items"].rows() == [("cap", [key("hat")])]
    assert found["cvr"]["items", "gains"].rows() == [([key("hat")], [1]), ([key("mug")], [0])]


def test_scores_follow_from_where_the_right_answer_stands(shop, folder, end):
    corpus = corpus_of(shop, [(1, "new", "click", shop.items["item_id"][0], None)], end)
    fold = TimeFold.of_release(folder, corpus, corpus.end)
    case = {"shopper": key("new"), "time": end + clock.HOUR, "text": "hat", "query": 0}

    def cases(*rows):
        keys = {"shopper": pl.UInt64, "items": pl.List(pl.UInt64), "right": pl.List(pl.UInt64)}
        empty = {"items": [], "right": []}
        return pl.DataFrame([case | empty | row for row in rows], schema_overrides=keys)

    context, _ = next(replay(fold, cases({})))
    items = [key(item.item_id) for item in recommend(context, "hat", 10).items]
    chosen = ([items[0]], [items[2]], [items[1], key("unknown"), key("unknown too")])
    rows = score_cases("recommend", fold, cases(*({"items": it} for it in chosen)))
    third = (1 / log2(3)) / (1 + 1 / log2(3) + 1 / 2)
    assert rows[MODEL].to_list() == pytest.approx([1, 1 / 2, third])
    assert not rows["returning"].any()

    card = suggest(context, context.artifacts.index.read, 5).suggestions
    rows = score_cases("suggest", fold, cases(*({"right": [query_key(it.query)]} for it in card)))
    assert rows[MODEL].to_list() == [1, 1, 1, 1, 0]


def test_an_answer_rests_on_the_past_alone_and_shoppers_are_told_apart(shop, folder, end):
    known, item = shop.events["user_id"][0], shop.items.row(0, named=True)
    rows = [(-1, known, "click", item["item_id"], None)]
    for user in (known, "new", "newer"):
        rows += [(1, user, "click", item["item_id"], None), (2, user, "search", None, "scarf")]
        rows += [(2, user, "click", shop.items["item_id"][1], "scarf")]
    with ThreadPoolExecutor(1) as threads:
        found = evaluate_release(folder, corpus_of(shop, rows, end), Workers(threads, threads))
    assert [segment.cases for segment in found.tasks["suggest"].segments] == [3, 2, 1]
    assert [card.history for card in found.cards].count([item["title"]]) >= 2
    assert {tuple(card.searched) for card in found.cards} == {("scarf",)}
    assert "conversion window" in found.unmeasured["cvr"]


def test_clicks_on_our_own_results_for_a_tap_are_no_question():
    events = [
        event("ada", "search", 1, query="hat", request_id="a card"),
        event("ada", "click", 2, "hat-1", "hat"),
        event("bob", "search", 3, query="scarf"),
        event("bob", "click", 4, "scarf-1", "scarf"),
    ]
    corpus = encode(sources_of(shop_data(events=events)))
    assert evaluation_set(corpus, {"recommend": 0}, ModelSettings(), 10)["recommend"][
        "text"
    ].to_list() == ["scarf"]
