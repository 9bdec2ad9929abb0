import polars as pl
import pytest

from maywant.models.catalogue.updates import PRESENT
from maywant.models.controls.identities import Identities
from maywant.models.core.actions import CLICK, PURCHASE
from maywant.models.core.clock import micros
from maywant.models.core.keys import key
from maywant.models.core.pseudonyms import Pseudonyms
from maywant.offline.dataset.corpus import encode, shoppers_of
from tests.offline.shops import event, shop_data, sources_of
from tests.service.shops import deletions

DAY = 24 * 60


def logged(*arguments, position=None, **more):
    row = event(*arguments, **more)
    time = micros(row.pop("timestamp"))
    names = {"event_id": f"{arguments}{more}", "shopper": key(row["user_id"])}
    return names | row | {"time": time, "position": position or time}


def rows(sources, *columns):
    return sorted(sources.events.select(columns).rows(), key=str)


FILES = shop_data(events=[event("ada", "click", 0, "a"), event("ada", "click", 10, "b")])


def test_files_win_only_for_their_own_time_and_actions():
    log = [
        logged("ada", "click", 5, "x"),
        logged("ada", "cart", 5, "y"),
        logged("ada", "click", 11, "z"),
    ]
    assert rows(sources_of(FILES, log), "item_id") == [("a",), ("b",), ("y",), ("z",)]


def test_a_tap_takes_the_place_of_the_files_search():
    searches = [event("ada", "search", minute, query="Hat") for minute in (0, 5, 10)]
    log = [logged("ada", "search", 5.2, query="hat", request_id="r")]
    found = rows(sources_of(shop_data(events=searches), log), "query", "request_id")
    assert found == [("Hat", None), ("Hat", None), ("hat", "r")]


def test_equal_rows_are_separate_events_unless_they_share_an_id():
    log = [logged("ada", "cart", 1, "a", event_id=name) for name in ("1", "2", "2")]
    assert rows(sources_of(shop_data(), log), "event_id") == [("1",), ("2",)]


def test_a_deleted_shopper_stays_deleted_though_the_files_hold_them():
    deleted_at = micros(event("", "", 20)["timestamp"])
    log = [
        logged("ada", "cart", 15, "x", position=deleted_at - 1),
        logged("ada", "cart", 30, "new", position=deleted_at + 1),
    ]
    sources = sources_of(
        FILES, log, identities=Identities(deletions=deletions({key("ada"): deleted_at}))
    )
    assert rows(sources, "item_id") == [("new",)]


def test_a_merged_shoppers_events_belong_to_the_account():
    merges = pl.DataFrame(
        [(key("ada"), key("account"), 1)], Identities().merges.schema, orient="row"
    )
    sources = sources_of(FILES, identities=Identities(merges))
    assert set(sources.events["shopper"]) == {key("account")}


def test_changed_files_outdate_older_updates_but_keep_added_items():
    data = shop_data([{"item_id": "a", "price": 1.0, "title": "Old"}])
    changes = {
        "a": {"item_id": (20, "a"), "price": (5, 2.0), "title": (20, "New")},
        "added": {"item_id": (5, "added"), "title": (5, "Added"), PRESENT: (5, True)},
        "has left": {"item_id": (5, "has left"), "price": (5, 3.0), "in_stock": (20, True)},
    }
    items = sources_of(data, updates=[changes], catalogue_since=10).items
    assert items["item_id", "price", "title"].rows() == [
        ("a", 1.0, "New"),
        ("added", None, "Added"),
    ]


@pytest.mark.parametrize(
    ("in_files", "stray"),
    [(0, 60 * 365 * DAY), (0, 5 * DAY), (9 * DAY, -20 * 365 * DAY), (9 * DAY, -DAY)],
    ids=["2084", "later", "2004", "earlier"],
)
def test_a_stray_row_in_the_files_hides_no_logged_event(in_files, stray):
    files = [event("ada", "click", minute, "file") for minute in (in_files, in_files + 10, stray)]
    log = [logged(f"u{n}", "click", DAY + n, "log") for n in range(1_000)]
    sources = sources_of(shop_data(events=files), log)
    assert len(sources.events.filter(item_id="log")) == 1_000
    assert sources.future_events == (stray > 50 * 365 * DAY)
    assert len(sources.events.filter(item_id="file")) == 3 - sources.future_events


def test_files_that_repeat_days_of_the_log_count_each_event_once():
    minutes = range(0, 4 * DAY, 7)
    files = [event(f"u{n}", "click", n, "hat") for n in minutes if n < 3 * DAY]
    log = [logged(f"u{n}", "click", n + 0.01, "hat") for n in minutes]
    assert len(sources_of(shop_data(events=files), log).events) == len(minutes)


def test_an_event_that_was_logged_ahead_of_its_arrival_does_not_set_the_clock():
    arrival = micros(event("", "", 20)["timestamp"])
    log = [logged("ada", "click", 20 + 23 * 60, "a", position=arrival)]
    assert sources_of(FILES, log).events["time"].max() == arrival


def test_returns_and_removals_teach_nothing():
    log = [logged("ada", action, 20, "x") for action in ("return", "remove")]
    log += [logged("ada", "purchase", 20, "x", value=-5.0)]
    assert rows(sources_of(FILES, log), "item_id") == [("a",), ("b",)]


def test_variants_are_one_product_under_any_of_their_ids():
    variants = [
        {"item_id": "s", "group_id": "shirt", "in_stock": False, "price": 5.0},
        {"item_id": "m", "group_id": "shirt", "price": 9.0},
    ]
    catalogue = encode(
        sources_of(shop_data(variants, [event("ada", "click", 0, "gone")]))
    ).catalogue
    (shirt,) = {catalogue.vocabulary.row(key(name)) for name in ("s", "m", "shirt")}
    assert (catalogue.item_id(shirt), catalogue.offers.price[shirt]) == ("m", 9)
    assert catalogue.offers.in_stock.nonzero()[0].tolist() == [shirt]
    assert catalogue.vocabulary.row(key("gone")) > 0


def test_the_files_addresses_are_hashed_and_stay_deleted_under_either_name():
    hashed, names = Pseudonyms(b"secret"), ["Ada@example.com", "bo@example.com", "cy@example.com"]
    files = shop_data(events=[event(name, "purchase", 0, "a") for name in names])
    now = micros(event("", "", 20)["timestamp"])
    gone = Identities(deletions=deletions({key(names[1]): now, key(hashed(names[2])): now}))
    found = rows(sources_of(files, identities=gone, pseudonyms=hashed), "user_id", "shopper")
    assert found == [(name := hashed("ada@example.com"), key(name))]
    assert "@" not in name and name != Pseudonyms(b"another")(names[0])


def test_a_browsers_purchase_is_in_its_shoppers_history_and_in_no_count():
    sources = sources_of(FILES, [logged("ada", "purchase", 11, "a", unverified=True)])
    corpus = encode(sources)
    assert corpus.events["action"].to_list() == [CLICK, CLICK]
    assert shoppers_of(corpus, sources).activity[1]["action"].tolist() == [CLICK, CLICK, PURCHASE]
