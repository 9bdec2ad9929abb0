import gzip
import json

START = 1_710_408_600


def ga4(name, second, *items, order=None, **parameters):
    kinds = {str: "string_value", int: "int_value"}
    return {
        "event_name": name,
        "event_timestamp": (START + second) * 10**6,
        "user_pseudo_id": "81.170",
        "event_params": [{"key": k, "value": {kinds[type(v)]: v}} for k, v in parameters.items()],
        "ecommerce": {"transaction_id": order or "(not set)"},
        "items": list(items),
    }


def item(name, **fields):
    return {"item_id": name.upper(), "item_name": name, **fields}


def segment(event, second, message=None, **properties):
    sent = {"type": "track", "userId": 41, "messageId": message, "timestamp": START + second}
    return {**sent, "event": event, "properties": properties}


def actions(data):
    rows = data.events.sort("timestamp", "item_id").select("action", "item_id", "query").rows()
    return [" ".join(filter(None, row)) for row in rows]


def test_ga4_items_that_were_only_on_the_page_are_no_events(read):
    mug, pan = item("mug"), item("pan")
    data, summary = read(
        {
            "events.jsonl": [
                ga4("view_item", 0, mug, pan, item("lid")),
                ga4("view_item", 1, item("mug", quantity=1), item("pan", quantity=1)),
                ga4("add_to_cart", 2, mug, item("pan", quantity=1)),
                ga4("add_to_cart", 3, item("mug", quantity=1), item("pan", quantity=2)),
                ga4("purchase", 4, mug, pan),
            ]
        }
    )
    assert actions(data) == ["cart PAN", "cart MUG", "cart PAN", "purchase MUG", "purchase PAN"]
    assert set(data.items["title"]) == {"mug", "pan", "lid"}
    assert [(drop.rows, drop.row) for drop in summary.drops] == [(2, 1)]


def test_ga4_finds_the_item_of_a_bare_view_by_the_page_title(read):
    files = {
        "events_20240314.jsonl": [ga4("view_item", i, page_title=t) for i, t in enumerate("ab")],
        "events_20240315.jsonl": [ga4("view_item_list", 9, item("a"))],
    }
    data, summary = read(files)
    assert actions(data) == ["click A"]
    assert "names no item" in {drop.cause for drop in summary.drops}


def test_ga4_placeholders_are_never_queries(read):
    terms = ["<obfuscated>", "(not set)", 501, "mug"]
    searches = [ga4("view_search_results", i, search_term=t) for i, t in enumerate(terms)]
    assert actions(read({"events.jsonl": searches})[0]) == ["search 501", "search mug"]


def test_ga4_counts_an_order_a_day_and_a_click_once(read):
    order = [item("mug"), item("pan")]
    day = [
        ga4("select_item", 0, item("mug")),
        ga4("view_item", 2, item("mug")),
        ga4("select_item", 100, item("mug")),
        ga4("purchase", 200, *order, order="T1"),
        ga4("purchase", 300, *order, order="T1"),
    ]
    data, _ = read({"events_20240314.jsonl": day, "events_intraday_20240314.jsonl": day})
    assert actions(data) == ["click MUG", "click MUG", "purchase MUG", "purchase PAN"]


def test_ga4_variants_are_grouped_and_their_other_ids_reported(read):
    views = [
        ga4("view_item", second, item("hat", item_category=path))
        for second, path in enumerate(["Home/Sale/", "Home/Sale/", "Home/Apparel/Men / Unisex/"])
    ]
    data, summary = read({"events.jsonl": [*views, ga4("purchase", 9, item("hat", item_id="91"))]})
    assert data.items.select("item_id", "group_id", "category").rows() == [
        ("HAT", "HAT", "Apparel > Men / Unisex"),
        ("91", "HAT", None),
    ]
    assert any("Purchases use other item ids than views" in note for note in summary.notes())
    assert not next(it.lacks for it in summary.features if it.name == "conversion scores")


def test_segment_archives_are_read_by_sku_and_without_retries(read):
    records = [
        segment("Product Added", 0, "m1", product_id=5, sku="M-7"),
        segment("Product Added", 0, "m1", product_id=5, sku="M-7"),
        segment("Order Refunded", 1, "m2", products=[{"product_id": 5, "sku": "M-7"}]),
    ]
    files = {"logs/1710408600.2a4f.gz": gzip.compress("\n".join(map(json.dumps, records)).encode())}
    source = {"files": "logs", "format": "segment", "columns": {"item_id": "sku"}}
    assert actions(read(files, events=source)[0]) == ["cart M-7"]


def test_segment_events_of_the_shop_s_own_design_do_no_harm(read):
    records = [
        segment("Survey Answered", 0, price="too high", quantity={"of": 3}, id=9, name="Spring"),
        segment("Product Viewed", 1, product_id="A", name="Mug", price=1.234),
    ]
    data, _ = read({"events.jsonl": records})
    assert actions(data) == ["click A"]
    assert data.items.select("item_id", "title", "price").rows() == [("A", "Mug", 1.234)]


def test_a_ubi_dump_keeps_the_query_of_a_click_that_its_view_repeats(read):
    def hit(second, **fields):
        return {"_id": second, "_source": {"client_id": "c", "timestamp": START + second, **fields}}

    target = {"object": {"object_id": 7}}
    files = {
        "ubi_queries.json": [hit(second, query_id="q", user_query="mug") for second in (0, 1)],
        "ubi_events.json": [
            hit(2, action_name="click", query_id="q", event_attributes=target),
            hit(3, action_name="view", event_attributes=target),
            hit(4, action_name="product_hover", query_id="q", event_attributes=target),
        ],
    }
    data, summary = read(files)
    assert actions(data) == ["search mug", "click 7 mug"]
    assert any("'product_hover' (1)" in warning for warning in summary.warnings)


def test_a_feed_falls_back_on_google_s_category_unless_it_is_a_number(read):
    feed = "id\tproduct_type\tgoogle_product_category\n1\tMugs\tHome\n2\t\tHome > Pans\n3\t\t2271\n"
    assert read({"items.tsv": feed})[0].items["category"].to_list() == ["Mugs", "Home > Pans", None]
