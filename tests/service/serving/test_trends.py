"""What the whole shop does changes the answers before any training, and one shopper cannot."""

from datetime import UTC, datetime, timedelta

import pytest

from maywant.models.core.keys import key
from maywant.models.live.trends import Trends
from maywant.models.queries.pool import MIN_SHOPPERS
from maywant.models.signals.activity import PACKED_FEED, PACKED_HISTORY
from maywant.service.events import feed
from maywant.service.events.batches import feed_events
from maywant.service.store.interface import MOST_EVENTS, records
from tests.parts import eventually
from tests.service.shops import HAT, Worker, click, in_log, moment, search

NEW_QUERY = "zorbly gadget"
NEW_ITEM = {"item_id": "new-1", "title": "Quillon Flask", "category": "Kitchen > Flasks"}


def crowd(size, event, *values, **more):
    """In a time bucket that has closed."""
    when = moment(minutes=-16)
    return [event(f"crowd-{n}", *values, timestamp=when, **more) for n in range(size)]


def ordinary_day(shop):
    """A thousand searches like the simulated shop's last, up to now: its log ended long ago."""
    rows = shop.events.filter(action="search").sort("timestamp").tail(200)
    shift = datetime.now(UTC) - timedelta(minutes=16) - rows["timestamp"].max()
    return [
        search(f"again-{twin}-{user}", query, timestamp=(time + shift).isoformat())
        for user, query, time in rows.select("user_id", "query", "timestamp").rows()
        for twin in range(5)
    ]


def offered(service):
    return service.queries(k=200, at=moment())


@pytest.fixture
def rare(worker):
    """A query that is in the pool, far from the top."""
    return offered(worker)[40]


def test_a_query_that_many_search_rises_on_every_worker(worker, rare):
    with Worker(worker.home) as other:
        worker.send(*crowd(400, search, rare))
        eventually(lambda: rare in worker.queries(k=10) and rare in other.queries(k=10))


def test_the_open_bucket_is_not_counted(worker, rare):
    start = moment(hours=-2)[:14]
    before = worker.queries(k=50, at=f"{start}14:00Z")
    worker.send(*(search(n, rare, timestamp=f"{start}01:00Z") for n in range(400)))
    assert worker.queries(k=50, at=f"{start}14:00Z") == before
    assert rare in worker.queries(k=10, at=f"{start}15:00Z")


def test_a_new_query_is_offered_once_enough_shoppers_have_used_it(on_each_store):
    service = on_each_store
    service.put("items", items=[NEW_ITEM])
    events = crowd(200, click, "new-1", query="quillon")
    service.send(*events[: MIN_SHOPPERS - 1] * 20)
    assert "quillon" not in offered(service)
    service.send(*events)
    assert "quillon" in offered(service)
    assert service.item_ids(query="quillon", at=moment())[0] == "new-1"


def test_text_below_the_threshold_is_in_no_answer(worker):
    worker.put("items", items=[NEW_ITEM])
    worker.send(*crowd(MIN_SHOPPERS - 1, click, "new-1", query=NEW_QUERY))
    worker.send(*crowd(200, click, "new-1", query="ada@example.com"))
    worker.send(click("onlooker", "new-1"))
    said = [worker.answers(who, at=moment()) for who in ("onlooker", "crowd-0")]
    said += [worker.post("suggestions", user_id="onlooker", k=200, at=moment())]
    said += [worker.http.get("/v1/topics").text]
    assert "zorbly" not in str(said) and "example.com" not in str(said)


def test_our_own_cards_add_nothing_to_popularity(worker, rare):
    worker.send(*crowd(400, search, rare, request_id="a card"))
    assert offered(worker).index(rare) >= 35


def test_a_new_items_first_clicks_count_even_if_they_come_before_it(worker):
    worker.send(*crowd(400, click, "new-1"))
    assert "new-1" not in worker.item_ids(at=(at := moment()))
    worker.put("items", items=[NEW_ITEM])
    assert "new-1" in worker.item_ids(at=at)
    eventually(lambda: "new-1" in worker.item_ids())
    with Worker(worker.home) as started_later:
        assert started_later.answers("ada", at=at) == worker.answers("ada", at=at)


@pytest.mark.parametrize("quiet_days", [1, 3, 30])
def test_one_shopper_puts_no_query_on_the_card_however_quiet_the_shop_has_been(worker, quiet_days):
    at = moment(days=quiet_days)
    rare = worker.queries(k=200, at=at)[40]
    worker.send(search("loner", rare, timestamp=moment(days=quiet_days, minutes=-16)))
    assert rare not in worker.queries(at=at)


def test_a_robot_counts_exactly_as_one_search_does(worker, rare):
    at, one = moment(), search("robot", rare, timestamp=moment(minutes=-16))

    def card():
        return worker.post("suggestions", k=200, at=at)["suggestions"]

    before = card()
    worker.send(one)
    after_one = card()
    worker.send(*[one] * 1_000)
    assert card() == after_one != before


def test_a_robot_is_not_refused_but_neither_sets_a_trend_nor_fills_the_store(on_each_store, shop):
    service, when = on_each_store, moment(minutes=-16)
    service.send(*ordinary_day(shop))
    rare = offered(service)[40]
    for turn in range(10):
        flood = [search("robot", rare, timestamp=when)] * 500
        flood += [click("robot", HAT, query=f"junk {turn} {n}", timestamp=when) for n in range(500)]
        assert service.send(*flood)["stored"] == 1_000
    assert offered(service).index(rare) > 20
    assert not any("junk" in query for query in offered(service))
    store = service.components.store
    counted = b"".join(feed_events(data) for _, data in records(store.feed, 0))
    assert len(counted) // PACKED_FEED.itemsize <= 3_000
    (held,) = store.histories([key("robot")], patient=True)
    assert len(held) // PACKED_HISTORY.itemsize <= MOST_EVENTS
    assert len(in_log(service.home, 10_000, user_id="robot")) == 10_000
    eventually(lambda: store.state().waiting == 0)


def test_a_crowd_cannot_grow_the_feed_past_its_cap(on_each_store, monkeypatch):
    monkeypatch.setattr(feed, "_MOST_BYTES", 50_000)
    for _ in range(30):
        on_each_store.send(*crowd(200, click))
    store = on_each_store.components.store
    eventually(lambda: 0 < sum(len(data) for _, data in records(store.feed, 0)) <= 50_000)


def test_alternating_times_count_the_feed_once_for_each(worker, monkeypatch):
    worker.send(*crowd(50, click), search("ada", "hat", timestamp=moment(hours=-2)))
    times, advances, advanced = (moment(), moment(hours=-1)), [], Trends.advanced
    first = [worker.queries(at=at) for at in times]
    monkeypatch.setattr(Trends, "advanced", lambda *it: advances.append(it) or advanced(*it))
    assert [worker.queries(at=at) for at in times * 5] == first * 5
    assert len(advances) <= 2  # the live clock may pass into a new bucket meanwhile
