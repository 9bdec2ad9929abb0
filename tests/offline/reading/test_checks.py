import os
import re
import tomllib
from datetime import UTC, datetime

import pytest

from maywant.models.core.errors import DataError, SettingsError
from maywant.offline.reading import read_data
from maywant.offline.reading.schema import EVENTS, ITEMS

HEADER = "user_id,action,timestamp,item_id\n"
GA4_EVENT = {"event_name": "view_item", "event_timestamp": 1, "event_params": []}
CLICK = "u,click,2024-03-14 09:30,A\n"
CATALOGUE = "item_id,title\nA,Mug\n"


def dropped(summary):
    return {drop.cause: drop.rows for drop in summary.drops}


def lacking(summary):
    return {feature.name for feature in summary.features if feature.lacks}


def test_a_missing_table_is_empty_and_typed(read):
    data, summary = read({"items.csv": CATALOGUE})
    assert (data.events.schema, data.events.height) == (EVENTS, 0)
    assert (data.users.columns, data.users.height) == (["user_id"], 0)
    assert "personal ranking" in lacking(summary) and "search by text" not in lacking(summary)
    data, summary = read({"events.csv": HEADER + CLICK})
    assert (data.items.schema, data.items.height) == (ITEMS, 0)
    assert "search by text" in lacking(summary) and "personal ranking" not in lacking(summary)


@pytest.mark.parametrize(("name", "content"), [("events.csv", HEADER), ("events.jsonl", "")])
def test_a_file_without_rows_is_reported(read, name, content):
    data, summary = read({"items.csv": CATALOGUE, name: content})
    assert data.events.is_empty() and f"{name} holds no rows." in summary.notes()


def test_the_catalogue_is_as_old_as_its_newest_file(folder_of):
    folder = folder_of({"items-1.csv": CATALOGUE, "items-2.csv": "item_id,title\nA,Cup\n"})
    os.utime(folder / "items-1.csv", (0, 120))
    os.utime(folder / "items-2.csv", (0, 60))
    data, summary = read_data(folder, {})
    assert data.items_changed_at == datetime(1970, 1, 1, 0, 2, tzinfo=UTC)
    assert data.items["title"].to_list() == ["Cup"]
    assert dropped(summary) == {"a later row has the same item_id": 1}


def test_equal_rows_are_separate_unless_they_share_an_event_id(read):
    rows = [CLICK.strip() + ending for ending in (",", ",", ",e1", ",e1")]
    data, _ = read({"events.csv": "\n".join([HEADER.strip() + ",event_id", *rows])})
    assert data.events["event_id"].to_list() == [None, None, "e1"]


def test_a_shown_card_needs_only_its_request_id(read):
    data, _ = read({"events.csv": "action,request_id\nshown,r1\n"})
    assert data.events.select("action", "request_id", "user_id").rows() == [("shown", "r1", None)]
    assert data.events.schema == EVENTS


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("u,click,,A", "no timestamp"),
        ("u,,2024-03-14,A", "no action"),
        ("u,cart,2024-03-14,", "no item_id"),
        ("u,shown,2024-03-14,", "no request_id"),
        ("u,click,2024-03-14,A,B", "more cells than the table has columns"),
        ("u,click,never,A", "timestamp cannot be read"),
    ],
)
def test_a_bad_row_stops_a_small_file_and_is_counted_in_a_large_one(read, row, cause):
    text = f"Export\n\n{HEADER}{CLICK}\n{row}\n"
    with pytest.raises(DataError, match=f"events.csv, row 6: {cause}.*max_bad_share"):
        read({"events.csv": text})
    data, summary = read({"events.csv": text + CLICK * 998})
    assert data.events.height == 999
    assert [(it.cause, it.rows, it.file, it.row) for it in summary.drops] == [
        (cause, 1, "events.csv", 6)
    ]
    assert read({"events.csv": text}, max_bad_share=0.5)[0].events.height == 1


def test_an_unknown_action_stops_however_rare(read):
    with pytest.raises(DataError, match=r'(?s)row 5002: unknown action: .Buy.*Buy = "purchase"'):
        read({"events.csv": HEADER + CLICK * 5000 + "u,Buy,2024-03-14,A\n"})


def test_losing_most_of_an_action_stops(read):
    files = {"events.csv": HEADER + CLICK * 100 + ",purchase,2024-03-14,A\n" * 10}
    with pytest.raises(DataError, match=r"row 102: no user_id: 'purchase'.*max_anonymous_share"):
        read(files)
    assert dropped(read(files, max_anonymous_share=1)[1]) == {"no user_id": 10}


def test_losing_every_event_stops(read):
    with pytest.raises(DataError, match="No event is left"):
        read({"events.csv": HEADER + CLICK}, events={"actions": {"click": "ignore"}})


def test_a_shared_device_belongs_to_nobody(read):
    pairs = [("", "d1"), ("ann", "d1"), ("", "d2"), ("bob", "d2"), ("cy", "d2")]
    rows = "".join(f"{user},click,2024-03-14,A,{device}\n" for user, device in pairs)
    data, _ = read({"events.csv": f"{HEADER.strip()},device_id\n{rows}"})
    assert data.events["user_id"].to_list() == ["ann", "ann", "d2", "bob", "cy"]


def test_robots_are_reported_and_kept_and_a_long_order_is_none(read):
    robot = "".join(f"bot,click,{1710408600 + second},A\n" for second in range(600))
    data, summary = read({"events.csv": HEADER + robot + "firm,purchase,1710408600,A\n" * 900})
    assert data.events.height == 1500
    assert [it for it in summary.warnings if ": 1, with 600 events, such as 'bot'" in it]


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"events.csv": HEADER + CLICK + "u,cart,2024-03-14,Z\n"}, r"1 item events \(50.0%\).*'Z'"),
        ({"events.csv": HEADER + CLICK + "u,purchase,2024-03-14,Z\n"}, "Purchases use other"),
        ({"events.csv": HEADER + "u,click,2150-01-01,A\n"}, "future, up to 2150"),
        ({"events.xls": "x"}, "Not read: events.xls"),
        ({"items.csv": "item_id,Name\nA,Mug\n"}, "'Name' is not read. Is it the title"),
    ],
)
def test_oddities_are_noted(read, files, warning):
    _, summary = read({"items.csv": CATALOGUE, **files})
    assert re.search(warning, "\n".join(summary.notes()))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no items or events"),
        ({"items.csv": CATALOGUE, "items.jsonl": [{"item_id": "A"}]}, "two copies.*files"),
        ({"items.csv": "item_id,title\nA,Café\n".encode("cp1252")}, "row 2: .*items.encoding"),
        ({"items.csv": CATALOGUE.encode("utf-16")}, "items.encoding"),
        ({"items.csv": 'item_id,title\nA,"Big" pan\n'}, "items.quoted = false"),
        ({"items.csv": "item_id,Item ID\nA,B\n"}, "2 columns named 'item_id'"),
        ({"items.csv": "colour,size\nred,S\n"}, "items.csv has no column for item_id"),
        ({"items.jsonl": '{"item_id": 1}\n\n{"item_id": \n'}, "items.jsonl, row 3: .*JSON object"),
        ({"items.jsonl": [{"item_id": {"a": 1}}]}, "item_id holds lists or objects"),
        ({"items.xml": '<?xml version="1.0" encoding="x"?><rss/>'}, "unknown encoding"),
        ({"events.jsonl": [GA4_EVENT | {"items": "none"}]}, "list or an object.*none"),
        ({"items.parquet": "no"}, "items.parquet cannot be read"),
        ({"items.csv.gz": "no"}, "items.csv.gz cannot be read"),
        ({"items.xml": "<rss><item>"}, "items.xml, line 1: bad XML"),
    ],
)
def test_a_file_that_cannot_be_trusted_stops(read, files, message):
    with pytest.raises(DataError, match=message):
        read(files)


def test_quotation_marks_can_be_text(read):
    data, _ = read({"items.csv": 'item_id,title\nA,"Big" pan\n'}, quoted=False)
    assert data.items["title"].to_list() == ['"Big" pan']


@pytest.mark.parametrize("footer", ["Grand total,1", "(1 row)", "-----"])
def test_a_footer_is_no_item(read, footer):
    data, summary = read({"items.csv": CATALOGUE + footer})
    assert (data.items.height, dropped(summary)) == (1, {"a footer": 1})


def test_a_space_may_follow_each_separator(read):
    data, _ = read({"items.csv": 'item_id, title, price\nA, "Mug, red", 2.5\n'})
    assert data.items.select("title", "price").rows() == [("Mug, red", 2.5)]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"evnts": {}}, "data.evnts: there is no such setting"),
        ({"events": {"colums": {}}}, "data.events.colums: there is no such setting"),
        ({"events": {"columns": {"user": "a"}}}, "'user'.*user_id"),
        ({"events": {"columns": {"user_id": 0}}}, "positions start at 1"),
        ({"events": {"actions": {"pv": "view"}}}, "data.events.actions.pv"),
        ({"events": {"action": "click", "actions": {"a": "cart"}}}, "every row"),
        ({"events": {"format": "ga4", "columns": {"user_id": "a"}}}, "fixes the columns"),
        ({"events": {"files": "/logs/*"}}, "relative"),
        ({"timezone": "Mars/Olympus"}, "data.timezone"),
        ({"encoding": "klingon"}, "data.encoding"),
    ],
)
def test_a_wrong_mapping_names_the_setting(read, mapping, message):
    with pytest.raises(SettingsError, match=message):
        read({}, **mapping)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"files": "log*.csv"}, "matches 'log.*data.events.files"),
        ({"columns": {"query": "term"}}, "no column 'term', which data.events.columns.query"),
        ({"format": "ga4"}, "events.csv .* ga4 format"),
    ],
)
def test_a_mapping_that_misses_the_files_stops(read, source, message):
    with pytest.raises(DataError, match=message):
        read({"events.csv": HEADER + CLICK}, events=source)


def test_sources_have_their_own_settings_and_a_wildcard_spares_other_tables(read):
    files = {"items.csv": CATALOGUE, "log.csv": HEADER + CLICK, "orders.tsv": HEADER + CLICK}
    sources = [{"files": "*.csv"}, {"files": "*.tsv", "action": "purchase", "timezone": "UTC"}]
    data, _ = read(files, events=sources, timezone="Europe/Berlin")
    assert data.items.height == 1
    assert [(row[1], row[2].hour) for row in data.events.rows()] == [("click", 8), ("purchase", 9)]


@pytest.mark.parametrize(
    "files",
    [
        {"events.csv": "Customer ID;SKU;Event Type;Date\n1;7;Add to cart;2024-03-14\n"},
        {"log-1.csv": "1,7,addtocart,1710408600\n" * 2, "log-2.csv": "1,7,cart,1710408601\n"},
        {"log.jsonl": [{"visitorId": 1, "productId": 7, "type": "basket", "ts": 1710408600}]},
    ],
)
def test_the_proposed_mapping_reads_the_files(read, files):
    with pytest.raises(DataError) as error:
        read(files)
    proposal = tomllib.loads(str(error.value).partition("\n\n")[2])
    data, _ = read(files, **proposal["data"])
    assert set(data.events.select("user_id", "item_id", "action").rows()) == {("1", "7", "cart")}
