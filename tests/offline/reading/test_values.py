from datetime import UTC, date, datetime

import polars as pl
import pytest

from maywant.models.core.errors import DataError, SettingsError


def clicks_at(*times):
    rows = "".join(f"u;click;{time};A\n" for time in times)
    return "user_id;action;timestamp;item_id\n" + rows


def priced(*prices):
    return {"items.csv": "item_id;price\n" + "".join(f"{i};{p}\n" for i, p in enumerate(prices))}


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("20240314", {}, (2024, 3, 14)),
        ("202403140930", {}, (2024, 3, 14, 9, 30)),
        ("2024年3月14日 9:30", {}, (2024, 3, 14, 9, 30)),
        ("14-OCT-2024 9:30 pm", {}, (2024, 10, 14, 21, 30)),
        ("03/03/2024", {}, (2024, 3, 3)),
        ("1710408600.123", {}, (2024, 3, 14, 9, 30, 0, 123_000)),
        ("1710408600123457", {}, (2024, 3, 14, 9, 30, 0, 123_457)),
        ("1710408600", {"timezone": "Asia/Tokyo"}, (2024, 3, 14, 9, 30)),
        ("2024-03-14T09:30+01:00", {"timezone": "Asia/Tokyo"}, (2024, 3, 14, 8, 30)),
        ("2024-10-27 02:30", {"timezone": "Europe/Berlin"}, (2024, 10, 27, 0, 30)),
        ("03/04/24 9:30", {"date_format": "%m/%d/%y"}, (2024, 3, 4, 9, 30)),
        ("60", {"date_format": "%s"}, (1970, 1, 1, 0, 1)),
        ("45365.3958333", {"date_format": "excel"}, (2024, 3, 14, 9, 30)),
        ("45365,3958333", {"date_format": "excel"}, (2024, 3, 14, 9, 30)),
    ],
)
def test_a_time_is_read(read, text, settings, expected):
    data, _ = read({"events.csv": clicks_at(text)}, **settings)
    assert data.events["timestamp"].to_list() == [datetime(*expected, tzinfo=UTC)]


@pytest.mark.parametrize(
    "text",
    ["soon", "14/03/24", "200111", "45365.4", "2024-02-30", "9999-01-01", "2024-03-31 02:30"],
)
def test_an_unreadable_time_stops_with_its_place(read, text):
    with pytest.raises(DataError, match=f"events.csv, row 3: timestamp .*{text}.*date_format"):
        read({"events.csv": clicks_at("2024-03-14", text)}, timezone="Europe/Berlin")


@pytest.mark.parametrize("time", [date(2024, 3, 14), datetime(2024, 3, 14)])
def test_a_typed_time_without_a_zone_is_local(read, time):
    events = pl.DataFrame({"user_id": [1], "action": "click", "timestamp": time, "item_id": 2})
    data, _ = read({"events.parquet": events}, timezone="Europe/Berlin")
    assert data.events["timestamp"][0] == datetime(2024, 3, 13, 23, tzinfo=UTC)


def test_a_typed_time_in_the_wrong_unit_stops(read):
    times = pl.Series([1710408600 * 10**9]).cast(pl.Datetime("us"))
    events = pl.DataFrame({"user_id": [1], "action": "click", "timestamp": times, "item_id": 2})
    with pytest.raises(DataError, match=r"events\.parquet, row 1: timestamp cannot be read"):
        read({"events.parquet": events})


def test_one_file_settles_the_date_order_of_another(read):
    files = {"events-1.csv": clicks_at("03/04/2024"), "events-2.csv": clicks_at("03/13/2024")}
    assert read(files)[0].events["timestamp"].dt.day().to_list() == [4, 13]


def test_both_date_orders_at_once_stop(read):
    with pytest.raises(DataError, match="row 4: some dates have the day first"):
        read({"events.csv": clicks_at("13/04/2024", "14/04/2024", "04/15/2024")})


def test_a_senseless_date_format_is_named(read):
    with pytest.raises((SettingsError, DataError), match="date_format"):
        read({"events.csv": clicks_at("2024-03-14")}, date_format="%Y-%m-%d %H")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234", "5.5"], [1234, 5.5]),
        (["1,234", "5,5"], [1.234, 5.5]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1\u00a0234,5 zł", "CHF 1'234", "R$ 5,00"], [1234.5, 1234, 5]),
        (["1,23,456.00", "１２", "1.5e3", "-$2"], [123456, 12, 1500, -2]),
        (["", "n/a", "NaN", "3"], [None, None, None, 3]),
    ],
)
def test_numbers_are_read(read, texts, expected):
    assert read(priced(*texts))[0].items["price"].to_list() == expected


def test_a_number_that_can_be_read_two_ways_needs_the_setting(read):
    with pytest.raises(DataError, match=r"row 3: .*'1.234'.*data.items.decimal"):
        read(priced("7", "1.234"))
    assert read(priced("7", "1.234"), decimal=",")[0].items["price"].to_list() == [7, 1234]


@pytest.mark.parametrize("text", ["about 12", "1.5k", "#DIV/0!", "1.2.3", "inf"])
def test_a_price_that_is_no_number_stops(read, text):
    with pytest.raises(DataError, match="row 2: price is no number"):
        read(priced(text))


def test_stock_is_true_false_or_unknown(read):
    words = ["Yes", "3", "preorder", "0", "Out of stock", "FALSE", ""]
    text = "item_id,in_stock\n" + "".join(f"{i},{word}\n" for i, word in enumerate(words))
    assert read({"items.csv": text})[0].items["in_stock"].to_list() == [
        *[True] * 3,
        *[False] * 3,
        None,
    ]
    with pytest.raises(DataError, match=r"row 2: in_stock .*'maybe'"):
        read({"items.csv": "item_id,in_stock\n1,maybe\n"})


def test_an_id_is_the_same_as_text_integer_or_float(read):
    files = {
        "items-1.csv": "item_id\n17850.0\n007\n",
        "items-2.jsonl": [{"item_id": 17850}],
        "items-3.parquet": pl.DataFrame({"item_id": [17850.0]}),
    }
    assert read(files)[0].items["item_id"].to_list() == ["007", "17850"]


@pytest.mark.parametrize(("item", "cause"), [("1.23457E+11", "rounded"), ("x" * 257, "over 256")])
def test_a_damaged_id_stops(read, item, cause):
    with pytest.raises(DataError, match=f"row 2: item_id .*{cause}"):
        read({"items.csv": f"item_id\n{item}\n"})


def test_text_is_tidied_and_placeholders_are_null(read):
    item = {"item_id": 1, "title": " Cafe\u0301\u00a0 4&quot;\n", "brand": "(not set)"}
    data, _ = read({"items.jsonl": [{**item, "category": "Home>Mugs >"}]})
    assert data.items.select("title", "brand", "category").row(0) == (
        'Café 4"',
        None,
        "Home > Mugs",
    )


@pytest.mark.parametrize("results", ["7|007", '["7", "007"]', "7, 007", ["7.0", None, "007"]])
def test_a_search_lists_its_results(read, results):
    search = {"user_id": "u", "action": "search", "timestamp": "2024-03-14", "query": "#"}
    data, _ = read({"events.jsonl": [{**search, "item_ids": results}]})
    assert data.events["item_ids"].to_list() == [["7", "007"]]


def test_profile_features_are_numbers_or_text(read):
    text = "User ID;Age;Post code;Spent;Tier\n1;31;01067;12,5;A1\n2;;80331;3;B2\n"
    users = read({"items.csv": "item_id\n1\n", "users.csv": text})[0].users
    assert users.columns == ["user_id", "age", "post_code", "spent", "tier"]
    assert users.rows() == [("1", 31.0, "01067", 12.5, "A1"), ("2", None, "80331", 3.0, "B2")]
