"""One shop's data, written in each supported form, reads back as the same tables."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import escape
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from maywant.offline.reading.schema import EVENTS, ITEMS

SEEDS = range(3)
WORDS = ["mug", "café", '12" pan', "a,b", "x;y", "纸尿裤", "Кружка", "#", "[red]", "R&D", "007"]
IDS = ["007", "7", "A-1", "85123A", "1.5", "é", "12345678901234567890123"]
START = datetime(2024, 3, 14, 9, 30, tzinfo=UTC)


def phrase(rng):
    return " ".join(rng.sample(WORDS, rng.randint(1, 3)))


def some_events(seed):
    rng, rows, time = random.Random(seed), [], START
    for _ in range(30):
        action = rng.choice(["click", "favorite", "cart", "purchase", "search"])
        rows.append(
            {
                "user_id": rng.choice(IDS),
                "action": action,
                "timestamp": time,
                "item_id": None if action == "search" else rng.choice(IDS),
                "query": phrase(rng) if action == "search" else None,
                "value": rng.randint(1, 300_000) / 100 if action == "purchase" else None,
            }
        )
        time += timedelta(seconds=rng.randint(60, 200_000))
    return rows


def some_items(seed):
    rng = random.Random(seed)
    return [
        {
            "item_id": item,
            "group_id": rng.choice([None, "01"]),
            "title": phrase(rng),
            "category": rng.choice([None, "Home", "Home > Pots & Pans"]),
            "brand": rng.choice([None, phrase(rng)]),
            "price": rng.randint(1, 300_000) / 100,
            "in_stock": rng.choice([None, True, False]),
            "image_url": f"https://shop.example/{item}.jpg?w=1&h=2",
        }
        for item in IDS
    ]


def delimited(rows, name=str, number=str, time=datetime.isoformat, header=True, **dialect):
    def cell(value):
        spell = {float: number, datetime: time}.get(type(value), str)
        return "" if value is None else spell(value)

    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **dialect})
    writer.writerows([map(name, rows[0])] if header else [])
    writer.writerows(map(cell, row.values()) for row in rows)
    return text.getvalue()


def as_json(rows):
    return [json.dumps(row, default=datetime.isoformat) for row in rows]


def european(number):
    return f"{number:,.2f} €".translate(str.maketrans(",.", ".,"))


TEXTS = {
    "plain": delimited,
    "semicolons": lambda rows: delimited(rows, delimiter=";", number=european),
    "tabs": lambda rows: delimited(rows, delimiter="\t", number="${:,.2f}".format),
    "bars": lambda rows: delimited(rows, delimiter="|"),
    "all quoted": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL),
    "windows": lambda rows: "\ufeff" + delimited(rows, lineterminator="\r\n"),
    "old mac": lambda rows: delimited(rows, lineterminator="\r"),
    "worded header": lambda rows: delimited(rows, lambda n: f" {n.replace('_', ' ').title()} "),
    "blank rows": lambda rows: delimited(rows, lineterminator="\0").replace("\0", "\n\n,,\n \n"),
    "trailing separator": lambda rows: delimited(rows, lineterminator="\0").replace("\0", ",\n"),
    "title and total": lambda rows: f'Export, "Q1"\nTitle;Shop\n\n{delimited(rows)}Total,,\n',
}
FILES = {
    **{name: lambda rows, write=write: {".csv": write(rows)} for name, write in TEXTS.items()},
    "gzip": lambda rows: {".CSV.gz": gzip.compress(delimited(rows).encode())},
    "json lines": lambda rows: {".jsonl": "\ufeff" + "\r\n \r\n".join(as_json(rows))},
    "json array": lambda rows: {".json": f"[\n{','.join(as_json(rows))}]"},
    "parquet": lambda rows: {".parquet": pl.DataFrame(rows)},
    "shards": lambda rows: {
        "/a.parquet": pl.DataFrame(rows[:2]),
        "/b/c.jsonl": "\n".join(as_json(rows[2:4])),
        "_2.tsv": delimited(rows[4:], delimiter="\t"),
    },
}
TIMES = {
    "seconds": lambda time: f"{time.timestamp():.0f}",
    "fractional seconds": lambda time: f"{time.timestamp():.1f}",
    "milliseconds": lambda time: f"{time.timestamp():.0f}000",
    "microseconds": lambda time: f"{time.timestamp():.0f}000000",
    "nanoseconds": lambda time: f"{time.timestamp():.0f}000000000",
    "offsets": lambda time: time.astimezone(ZoneInfo("Australia/Adelaide")).isoformat(),
    **{
        form: lambda time, form=form: time.strftime(form)
        for form in (
            *("%Y-%m-%dT%H:%M:%S.000Z", "%Y-%m-%d %H:%M:%S UTC", "%Y/%m/%d %H:%M:%S"),
            *("%d/%m/%Y %H:%M:%S", "%m/%d/%Y, %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%Y%m%d%H%M%S"),
            *("%d %b %Y %H:%M:%S", "%B %d, %Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT"),
        )
    },
}


def ga4(row):
    names = {"click": "view_item", "favorite": "add_to_wishlist", "cart": "add_to_cart"}
    term = {"key": "search_term", "value": {"string_value": row["query"]}}
    item = {"item_id": row["item_id"], "item_revenue": row["value"]}
    return {
        "event_name": {**names, "search": "view_search_results"}.get(row["action"], "purchase"),
        "event_timestamp": int(row["timestamp"].timestamp()) * 10**6,
        "user_pseudo_id": row["user_id"],
        "event_params": [term] if row["query"] else [],
        "items": [item] if row["item_id"] else [],
    }


def segment(row):
    product = {"product_id": row["item_id"]}
    event, properties = {
        "click": ("Product Viewed", product),
        "favorite": ("Product Added to Wishlist", product),
        "cart": ("Product Added", product),
        "purchase": ("Order Completed", {"products": [{**product, "price": row["value"]}]}),
        "search": ("Products Searched", {"query": row["query"]}),
    }[row["action"]]
    time = row["timestamp"].isoformat()
    return {"event": event, "userId": row["user_id"], "timestamp": time, "properties": properties}


def ubi(row):
    shared = {"client_id": row["user_id"], "timestamp": row["timestamp"].isoformat()}
    if row["query"]:
        return {**shared, "user_query": row["query"]}
    target = {"object": {"object_id": row["item_id"]}}
    return {**shared, "action_name": row["action"], "event_attributes": target}


def feed_entry(item):
    return {
        "id": item["item_id"],
        "item_group_id": item["group_id"],
        "title": item["title"],
        "product_type": item["category"],
        "brand": item["brand"],
        "price": f"{item['price']:.2f} USD",
        "availability": {True: "in_stock", False: "out of stock", None: None}[item["in_stock"]],
        "image_link": item["image_url"],
    }


def assert_events(data, rows):
    found = data.events.sort("timestamp")
    assert_frame_equal(found, pl.DataFrame(rows, schema=EVENTS), check_exact=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", FILES)
def test_file_forms(read, form, seed):
    tables = {"events": some_events(seed), "items": some_items(seed)}
    files = {
        table + ending: content
        for table, rows in tables.items()
        for ending, content in FILES[form](rows).items()
    }
    data, _ = read(files)
    assert_events(data, tables["events"])
    assert_frame_equal(data.items, pl.DataFrame(tables["items"], schema=ITEMS), check_exact=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", TIMES)
def test_time_forms(read, form, seed):
    rows = some_events(seed)
    assert_events(read({"events.csv": delimited(rows, time=TIMES[form])})[0], rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_file_that_needs_every_setting(read, seed):
    rows = some_events(seed)
    text = delimited(
        [{**row, "action": row["action"][:2]} for row in rows],
        time=lambda time: time.astimezone(ZoneInfo("Asia/Shanghai")).strftime("%y%m%d %H%M%S"),
        header=False,
        delimiter="^",
    )
    source = {
        "files": "log.dat",
        "skip_rows": 1,
        "separator": "^",
        "columns": {name: position for position, name in enumerate(rows[0], 1)},
        "actions": {row["action"][:2]: row["action"] for row in rows},
        "date_format": "%y%m%d %H%M%S",
    }
    files = {"log.dat": f"日志\n{text}".encode("gb18030")}
    assert_events(read(files, events=source, encoding="gb18030", timezone="Asia/Shanghai")[0], rows)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("ending", [".jsonl", ".parquet"])
@pytest.mark.parametrize("tracker", [ga4, segment, ubi])
def test_tracker_formats(read, tracker, ending, seed):
    rows = some_events(seed)
    if tracker is ubi:  # it has no revenue, and no usual name for a favorite
        rows = [{**row, "value": None} for row in rows]
    records = [tracker(row) for row in rows]
    if ending == ".parquet":
        records = pl.read_ndjson("\n".join(as_json(records)).encode())
    actions = {"favorite": "favorite", "cart": "cart"}
    assert_events(read({"events" + ending: records}, events={"actions": actions})[0], rows)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", ["tsv", "rss", "atom"])
def test_merchant_feeds(read, form, seed):
    items = some_items(seed)
    entries = [feed_entry(item) for item in items]
    google = 'xmlns:g="http://base.google.com/ns/1.0"'
    shipping = "<g:shipping><g:price>4.00 USD</g:price></g:shipping>"
    bodies = [
        shipping + "".join(f"<g:{k}>{escape(v)}</g:{k}>" for k, v in entry.items() if v)
        for entry in entries
    ]
    rss = "".join(f"<item>{body}</item>" for body in bodies)
    atom = "".join(f"<entry><id>urn:1</id>{body}</entry>" for body in bodies)
    name, content = {
        "tsv": ("items.tsv", delimited(entries, lambda n: n.replace("_", " "), delimiter="\t")),
        "rss": ("items.xml", f"<rss {google}><channel><title>Shop</title>{rss}</channel></rss>"),
        "atom": ("items.xml", f'<feed xmlns="http://www.w3.org/2005/Atom" {google}>{atom}</feed>'),
    }[form]
    assert_frame_equal(read({name: content})[0].items, pl.DataFrame(items, schema=ITEMS))
