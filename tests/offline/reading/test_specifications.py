"""What each format's own description allows, beyond its usual example."""

import gzip
import json
from datetime import UTC, datetime

import pytest

from maywant.models.core.errors import DataError

TIME = "2024-03-14T09:30:00Z"


def track(name, properties):
    return {"event": name, "anonymousId": "a", "timestamp": TIME, "properties": properties}


def test_segment_reads_archives_and_passes_over_a_shops_own_shapes(read):
    events = [
        track("Quiz Done", {"products": 3, "name": {"first": "A"}}),
        track("Ping", []),
        track("Products Searched", {"query": {"text": 'a "mug"', "filters": []}}),
        track("Clicked Product", {"id": 7}),
        track("Order Completed", {"products": [{"product_id": "M", "price": 2.5}, None]}),
    ]
    archive = gzip.compress("\n".join(map(json.dumps, events)).encode())
    data, summary = read(
        {"events/segment-logs/x/1710/1710.2a4f.gz": archive, "events/old.avro": "x"}
    )
    assert sorted(data.events.select("action", "item_id", "query", "value").rows()) == [
        ("click", "7", None, None),
        ("purchase", "M", None, 2.5),
        ("search", None, 'a "mug"', None),
    ]
    assert "Not read: events/old.avro." in summary.warnings


def ga4(name, *items, currency=None):
    params = [{"key": "currency", "value": {"string_value": currency}}]
    event = {"event_timestamp": 1710408600000000, "user_pseudo_id": "d", "event_params": params}
    return event | {"event_name": name, "items": list(items)}


def test_ga4s_filled_in_quantities_mark_nothing_in_a_long_list(read):
    page = [{"item_id": it, "quantity": 1} for it in "ABCDE"]
    events = [ga4("add_to_cart", *page), ga4("add_to_cart", *page, {"item_id": "F", "quantity": 2})]
    data, _ = read({"events.jsonl": [*events, ga4("add_to_cart", *page[:2])]})
    assert sorted(data.events["item_id"]) == ["A", "B", "F"]


def test_ga4_reads_the_most_complete_table_of_each_day(read):
    names = (
        "20240314",
        "fresh_20240314",
        "fresh_20240315",
        "intraday_20240315",
        "intraday_20240316",
    )
    data, summary = read(
        {f"events_{it}.jsonl": [ga4("view_item", {"item_id": it})] for it in names}
    )
    assert sorted(data.events["item_id"]) == ["20240314", "fresh_20240315", "intraday_20240316"]
    assert not summary.proposals


def test_ga4_amounts_come_in_one_currency_and_rewritten_paths_are_told(read):
    def bought(currency, price, dollars):
        item = {"item_id": "A", "price": price, "price_in_usd": dollars, "item_revenue": price}
        return ga4("purchase", item | {"item_category": "Home/Hats/"}, currency=currency)

    events = [bought("EUR", 10, 12.5), bought("EUR", 10, 12.5), bought("JPY", 3000, 25)]
    data, summary = read({"events.jsonl": events})
    assert sorted(data.events["value"]) == [10, 10, 20]
    assert "Categories such as 'Home/Hats/' are read as paths: 'Hats'." in summary.warnings


def test_merchant_sale_prices_hold_between_their_dates_and_titles_may_be_structured(read):
    text = """\
id\ttitle\tstructured_title\tprice\tsale_price\tsale_price_effective_date\t\
availability\tproduct_type
A\tAwl\t\t40 EUR\t25 EUR\t\tin_stock\tTools > Awls, Sale
B\t\ttrained_algorithmic_media:"Bolt"\t40 EUR\t25 EUR\t\
2020-01-01T00:00Z/2020-02-01T00:00Z\tin_stock\t
"""
    rows = read({"items.tsv": text})[0].items.select("title", "price").rows()
    assert rows == [("Awl", 25), ("Bolt", 40)]
    xml = """<rss xmlns:g="http://base.google.com/ns/1.0"><channel><item><g:id>A</g:id>
    <g:structured_title><g:content>Awl</g:content></g:structured_title><g:price>40 EUR</g:price>
    <g:sale_price>25 EUR</g:sale_price>
    <g:availability>in_stock</g:availability></item></channel></rss>"""
    assert read({"items.xml": xml})[0].items.select("title", "price").rows() == [("Awl", 25)]
    listed = [{"id": "A", "availability": "in_stock", "product_type": ["Tools", "Sale"]}]
    assert read({"items.jsonl": listed})[0].items["category"].to_list() == ["Tools | Sale"]


def test_ubi_objects_that_are_no_products_are_no_items(read):
    def click(name, kind):
        subject = {"object": {"object_id": name, "object_id_type": kind}}
        return {
            "action_name": "click",
            "client_id": "c",
            "timestamp": TIME,
            "event_attributes": subject,
        }

    data, _ = read({"ubi_events.jsonl": [click("A", "book"), click("B", None), click("C", "post")]})
    assert sorted(data.events["item_id"]) == ["A", "B"]


def test_a_zones_name_and_a_fraction_in_date_format(read):
    def time_of(text, form, **more):
        files = {"events.csv": f"user_id,action,timestamp,item_id\nu,click,{text},A\n"}
        return read(files, date_format=form, **more)[0].events["timestamp"].item()

    named, expected = "%Y-%m-%d %H:%M %Z", datetime(2024, 1, 14, 14, 30, tzinfo=UTC)
    assert time_of("2024-01-14 09:30 EST", named, timezone="America/New_York") == expected
    assert time_of("2024-01-14 14:30 UTC", named, timezone="America/New_York") == expected
    with pytest.raises(DataError, match="%Z reads only UTC and the names of"):
        time_of("2024-01-14 09:30 EST", named)
    assert time_of("2024-01-14 14:30:00.25", "%Y-%m-%d %H:%M:%S.%f") == expected.replace(
        microsecond=250_000
    )
