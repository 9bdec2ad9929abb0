from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle

import pytest

from maywant.models.queries.admission import Policy
from maywant.models.text.normalization import query_key
from maywant.offline.dataset.corpus import encode
from maywant.offline.execution.workers import Workers
from maywant.offline.tables import shards
from maywant.offline.tables.query_pool import build_pool, typed_queries
from tests.offline.shops import event, shop_data, sources_of

TITLES = {
    "gloves": "Wool Gloves",
    "pop": "Disc",
    "punk": "Record",
    "halo": "Halo Reach",
    "sold": "Sold Out Boots",
    "tent": "Dome Tent",
}
ITEMS = [
    {"item_id": f"{name}{n}", "title": title, "in_stock": name != "sold"}
    for name, title in TITLES.items()
    for n in range(3)
]
DAY = 24 * 60
_shoppers = count()


def searches(query, shoppers, kind=None, among=3, *, known=True, days=1, **more):
    for turn, number in zip(range(shoppers), cycle(range(among)), strict=False):
        user, minute = f"u{next(_shoppers)}", turn % days * DAY
        if known:
            yield event(user, "click", -8 * DAY, "tent0")
        yield event(user, "search", minute, query=query, **more)
        if kind:
            yield event(user, "click", minute + 1, f"{kind}{number}", query)


@pytest.fixture(scope="module")
def meaning(tmp_path_factory):
    """A function from a query to the pool's wording for it, or "" if it has none."""
    events = [
        *searches("Gloves", 30, "gloves"),
        *searches("glove", 9, "gloves"),
        *searches("golves", 6, "gloves"),
        *searches("wool glo", 6, "gloves"),
        *searches("wool gloves", 18, "gloves"),
        *searches("pop", 6, "pop"),
        *searches("pop punk", 30, "punk"),
        *searches("pop funk", 6, "pop"),
        *searches("halo", 9, "halo", among=1),
        *searches("master chief game", 6, "halo", among=1),
        *searches("four shoppers", 4, "tent"),
        *searches("dome tent", 5),
        *searches("unicorn saddle", 9),
        *searches("boots", 9, "sold"),
        *searches("jo@example.com", 9, "tent"),
        *searches("rival brand tent", 9, "tent"),
        *searches("tents at rivalshop.com", 9, "tent"),
        *searches("this shop is a scam", 50, "tent", known=False),
        *searches("tent tent dome scam", 50, "tent", known=False),
        *searches("four days of slander", 50, "tent", known=False, days=4),
        *searches("camping shelter", 5, "tent", known=False, days=5),
        *searches("staff approved this", 5, "tent", known=False),
        *searches("record", 5, "punk", known=False),
        *searches("black friday deals", 100),
        *searches("black friday deals", 1, "halo", among=1),
        *searches("from our card", 9, "tent", request_id="r"),
        *(event("robot", "click", n * 900, f"tent{n % 3}", "buy my stuff") for n in range(50)),
    ]
    corpus = encode(sources_of(shop_data(ITEMS, events)))
    with ThreadPoolExecutor() as threads:
        data = shards.Shards.write(corpus, tmp_path_factory.mktemp("s"), Workers(threads, threads))
        counts = [data.total(stage, corpus.end) for stage in (shards.searchers, shards.choosers)]
    typed, usage = typed_queries(corpus, *counts)
    policy = Policy(frozenset(["Rival Brand"]), frozenset([query_key("staff approved this")]))
    found = build_pool(typed, usage, typed.take(usage[:0, 0]), corpus.catalogue, policy)
    return lambda query: found.queries.texts[found.mapping.spellings.row(query_key(query))]


@pytest.mark.parametrize(
    ("query", "wording"),
    [
        ("glove", "gloves"),
        ("golves", "gloves"),
        ("wool glo", "wool gloves"),
        ("master chief game", "halo"),
    ],
)
def test_forms_of_one_intent_fold_into_the_commonest(meaning, query, wording):
    assert meaning(query) == wording


@pytest.mark.parametrize(
    "query", ["pop", "pop punk", "pop funk", "wool gloves", "dome tent", "black friday deals"]
)
def test_a_query_with_a_meaning_of_its_own_stays(meaning, query):
    assert meaning(query) == query


@pytest.mark.parametrize(
    "query",
    [
        "four shoppers",
        "buy my stuff",
        "unicorn saddle",
        "boots",
        "jo@example.com",
        "rival brand tent",
        "from our card",
        "tents at rivalshop.com",
    ],
)
def test_rare_fruitless_private_blocked_and_self_made_queries_stay_out(meaning, query):
    assert meaning(query) == ""


@pytest.mark.parametrize(
    ("query", "joins"),
    [
        ("this shop is a scam", False),
        ("tent tent dome scam", False),
        ("four days of slander", False),
        ("camping shelter", True),
        ("staff approved this", True),
        ("record", True),
    ],
)
def test_new_ids_vouch_only_for_the_catalogues_own_words(meaning, query, joins):
    assert meaning(query) == (query if joins else "")
