"""The recipes of docs/pages.md and docs/shopify.md, in Chromium, from another origin."""

import re
import shlex
import shutil
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote, urlsplit

import polars as pl
import pytest
from playwright.sync_api import expect

from tests import parts
from tests.service.shops import Worker, files_holding, in_log, logged
from tests.test_docs import blocks

MANUAL = (Path(__file__).parents[2] / "docs" / "pages.md").read_text()
RECIPES = dict(re.findall(r'```\w+ title="(\w+)"\n(.*?)```', MANUAL, re.S))
SCRIPT = "import('SERVICE/static/maywant.js').then(({maywant}) => maywant.CALL)"


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        name = urlsplit(self.path).path[1:]
        body = self.server.pages.get(name) or RECIPES["every"] + RECIPES.get(name, "")
        style = "font-family: cursive; color: rgb(250, 240, 230); background: rgb(10, 20, 30)"
        html = f'<!doctype html><html lang=en><meta charset=utf-8><body style="{style}">{body}'
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(html.replace("https://maywant.shop.example", self.server.api).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def shop_site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.url, server.pages = f"http://127.0.0.1:{server.server_port}", {}
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def settings_of(page, site):
    (text,) = blocks(page, "toml")
    return tomllib.loads(text.replace("https://shop.example", site.url))


@pytest.fixture(scope="module")
def worker(trained_home, tmp_path_factory, shop_site):
    home = shutil.copytree(trained_home, tmp_path_factory.mktemp("pages") / "home")
    with Worker(home, **settings_of("docs/pages.md", shop_site)) as service:
        yield service


@pytest.fixture
def page(browser, shop_site, worker):
    shop_site.api, errors = worker.url, []
    with browser.new_context(base_url=shop_site.url) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture
def call(page, shop_site):
    return lambda text: page.evaluate(
        SCRIPT.replace("SERVICE", shop_site.api).replace("CALL", text)
    )


@pytest.fixture
def shopper(page, call, shop_site):
    page.context.add_cookies([{"name": "consent", "value": "yes", "url": shop_site.url}])
    page.goto("/nothing")
    return call("userId()")


def links(page, region):
    found = page.get_by_role("region", name=region).get_by_role("link")
    expect(found.first).to_be_visible()
    return found


def test_nothing_is_stored_before_consent_and_the_page_still_counts(page, call, worker):
    before = len(logged(worker.home))
    page.goto("/product")
    expected = worker.queries(history=[{"action": "click", "item_id": "sku-10065"}])
    expect(links(page, "You may want")).to_have_text(expected)
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert page.evaluate("sessionStorage.length") == 0
    worker.send({"user_id": "marker", "action": "click", "item_id": "x"})
    in_log(worker.home, user_id="marker")
    assert len(logged(worker.home)) == before + 1
    call("consent()")
    assert (
        in_log(worker.home, user_id=call("userId()"), action="click")["item_id"].item()
        == "sku-10065"
    )
    call("consent(false)")
    assert page.evaluate("localStorage.length") == 0


def test_a_card_is_reported_tapped_by_keyboard_and_leads_to_its_items(page, worker, shopper):
    page.goto("/product")
    page.get_by_role("button", name="Add to cart").click()
    in_log(worker.home, user_id=shopper, action="cart")
    page.goto("/home")
    expect(links(page, "For you")).to_have_count(8)
    expect(links(page, "For you").first).to_contain_text("€")
    first = links(page, "You may want").first
    expect(first).to_have_css("font-family", "cursive")
    expect(first).to_have_css("color", "rgb(250, 240, 230)")
    query = first.inner_text()
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    results = links(page, f"Results for “{query}”")
    tap = in_log(worker.home, user_id=shopper, action="search").row(0, named=True)
    assert (
        tap["query"] == query
        and in_log(worker.home, action="shown", request_id=tap["request_id"]).height == 1
    )
    results.first.click()
    assert in_log(worker.home, user_id=shopper, action="click", query=query).height == 1


@pytest.mark.parametrize(
    ("name", "region", "route", "body"),
    [
        ("product", "Similar items", "related", {"kind": "similar", "item_ids": ["sku-10065"]}),
        (
            "basket",
            "Goes well with",
            "related",
            {"kind": "together", "item_ids": ["sku-10001-1", "sku-10005-1"]},
        ),
        (
            "category",
            "Picked for you",
            "recommendations",
            {"filters": {"categories": ["Clothing"]}},
        ),
    ],
)
def test_each_list_is_the_services(page, worker, shopper, name, region, route, body):
    page.goto(f"/{name}")
    shown = links(page, region).locator("[part=title]").all_inner_texts()
    assert shown == [
        it["title"] for it in worker.post(route, user_id=shopper, k=4, **body)["items"]
    ]


def test_the_search_box_is_a_combobox(page, worker, shopper):
    box, options = page.get_by_role("combobox", name="Search"), page.get_by_role("option")
    box.fill("sca")
    expect(box).to_have_attribute("aria-expanded", "true")
    expect(page.get_by_role("listbox")).to_have_css("background-color", "rgb(10, 20, 30)")
    box.press("Escape")
    expect(options).to_have_count(0)
    box.press("ArrowDown")
    query = options.first.inner_text()
    box.press("ArrowDown")
    expect(box).to_have_attribute("aria-activedescendant", options.first.get_attribute("id"))
    box.press("Enter")
    links(page, f"Results for “{query}”")
    assert "sca" in query and in_log(worker.home, user_id=shopper)["query"].item() == query


def test_a_catalogues_text_stays_text_and_its_script_is_no_link(page, worker, markup):
    item = {
        "item_id": "odd",
        "title": f"zorkle {markup}",
        "url": "javascript:alert(1)",
        "image_url": "javascript:x",
    }
    worker.put("items", items=[item])
    page.goto(f"/search?q={quote('zorkle')}")
    tile = links(page, "Results for “zorkle”").first
    expect(tile).to_have_text(item["title"])
    assert (
        tile.get_attribute("href").startswith("/search?q=zorkle")
        and not page.locator("img").count()
    )


def test_a_refused_token_is_replaced_and_a_backend_may_supply_them(page, call, worker, shopper):
    page.evaluate("localStorage['maywant-token'] = JSON.stringify({token: 'stale', user_id: 'x'})")
    page.goto("/home")
    links(page, "For you")
    assert call("userId()").startswith("anon-")
    page.route(
        "**/maywant-token", lambda route: route.fulfill(json=worker.post("tokens", user_id="ada"))
    )
    (snippet,) = blocks("docs/pages.md", "js")
    call(snippet.removeprefix("maywant.").rstrip(";\n"))
    assert (
        call("send({action: 'click', item_id: 'sku-10065'})")
        and in_log(worker.home, user_id="ada").height
    )


def test_the_declared_types_have_the_apis_fields(worker):
    declared = worker.http.get("/static/maywant.d.ts").text
    shapes = worker.http.get("/openapi.json").json()["components"]["schemas"]
    found = dict(re.findall(r"export interface (\w+) \{\n(.*?)\n\}", declared, re.S))
    assert found.keys() - shapes.keys() == {"ShopEvent", "Question"}
    for name in found.keys() & shapes.keys():
        assert set(re.findall(r"^  (\w+)", found[name], re.M)) == set(shapes[name]["properties"]), (
            name
        )


SHOPIFY_STAND_IN = """<script>window.Shopify = {loadFeatures: (_, done) => done(),
    customerPrivacy: {analyticsProcessingAllowed: () => true}}</script>"""


def test_a_shopify_shop_from_its_exports_to_a_card_and_an_email(
    page, call, shop_site, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    kinds = {
        "Enamel mug": "Mugs",
        "Glass teapot": "Teapots",
        "Linen apron": "Aprons",
        "Wool hat": "Hats",
    }
    rows = [
        (f"{colour} {name}", kind)
        for name, kind in kinds.items()
        for colour in ("Red", "Blue", "Green")
    ]
    products = pl.DataFrame(rows, ["Title", "Type"], orient="row").with_columns(
        pl.lit(9.5).alias("Variant Price"),
        Handle=pl.col("Title").str.to_lowercase().str.replace_all(" ", "-"),
    )
    Path("exports").mkdir()
    products.write_csv("exports/products_export_1.csv")
    Path("exports/orders_export_1.csv").write_text(
        "Name,Email,Created at,Lineitem quantity,Lineitem name\n"
        "#1,ann@example.com,2024-03-14 09:30:00 +0100,1,Red Enamel mug\n"
    )
    for line in blocks("docs/shopify.md", "sh")[0].splitlines():
        parts.maywant(*shlex.split(line)[1:])
    (snippet,) = blocks("docs/shopify.md", "liquid")
    snippet = snippet.replace("{{ routes.search_url }}", "/search")
    shop_site.pages["mug"] = SHOPIFY_STAND_IN + snippet.replace(
        "{{ product.handle | json }}", '"red-enamel-mug"'
    )
    with Worker(tmp_path / "home", **settings_of("docs/shopify.md", shop_site)) as service:
        shop_site.api = service.url
        page.goto("/mug")
        expect(links(page, "You may want").first).to_have_attribute(
            "href", re.compile(r"^/search\?q=.*mug")
        )
        assert in_log(service.home, action="click")["user_id"].item() == call("userId()")
    Path("subscribers.csv").write_text("Email\nAnn@example.com\n")
    parts.maywant(*shlex.split(RECIPES["email"])[1:])
    picks = pl.read_csv("picks.csv")
    assert (
        picks["user_id"].to_list() == ["Ann@example.com"] * 6
        and "red-enamel-mug" not in picks["item_id"]
    )
    assert not files_holding(tmp_path / "home", "ann@example")
