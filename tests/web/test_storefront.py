"""The storefront in Chromium, before the real service."""

import shutil
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from tests import parts
from tests.service.shops import CAMERA, HAT


class Storefront(parts.Process):
    def __init__(self, api_url, home, **settings):
        port = parts.free_port()
        self.url = f"http://127.0.0.1:{port}"
        options = ["--home", str(home), "--api-url", api_url, "--port", str(port)]
        self.command = [*parts.COMMAND, "storefront", *options]
        self.options = {"env": parts.environment(settings), "stdout": subprocess.DEVNULL}

    def get(self, path):
        return httpx.get(self.url + path, trust_env=False, timeout=30)

    def is_up(self):
        return self.get("/healthz").is_success


@pytest.fixture(scope="module")
def service(trained_home, tmp_path_factory):
    """Shoppers here have random ids, and a card that explores is shown at any moment."""
    path = shutil.copytree(trained_home, tmp_path_factory.mktemp("served") / "home")
    with parts.Service(path, explore_share=0) as running:
        yield running


@pytest.fixture(scope="module")
def site(service, tmp_path_factory):
    """It is given the API key alone, and no home."""
    nowhere = tmp_path_factory.mktemp("storefront") / "home"
    with Storefront(service.url, nowhere, api_key=parts.API_KEY) as storefront:
        yield storefront.url
    assert not nowhere.exists()


def events(service, page):
    shopper = page.locator("#shopper").inner_text()
    return service.admin.get(f"/v1/users/{shopper}").json()["events"]


def actions(service, page):
    return [event["action"] for event in events(service, page)]


def search(page, query):
    page.get_by_role("searchbox").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(f"Results for “{query}”")


def open_first_item(page):
    page.locator(".tile").first.click()
    expect(page.locator(".item")).to_be_visible()


def card(page):
    expect(page.locator("maywant-card a").first).to_be_attached()
    return page.locator("maywant-card a").all_inner_texts()


def test_a_shopper_buys_sees_the_card_change_and_taps_it(page, service):
    page.goto("/search?q=camera")
    open_first_item(page)
    page.reload()
    assert 0 < float(page.locator("#cvr").inner_text().removesuffix("%")) < 100
    page.get_by_role("link", name="Back to the shop").click()
    after_camera = card(page)
    parts.eventually(lambda: "shown" in actions(service, page))

    search(page, "tent")
    open_first_item(page)
    title, price = (page.locator(f".item {it}").inner_text() for it in ("h1", ".price"))
    page.get_by_role("button", name="Favourite").click()
    page.get_by_role("button", name="Add to cart").click()
    page.get_by_role("link", name="Cart 1").click()
    expect(page.locator(".line")).to_contain_text(title)
    page.get_by_role("button", name="Buy").click()
    after_tent = card(page)
    assert after_tent != after_camera
    expect(page.get_by_role("link", name="Cart 0")).to_be_visible()
    expect(page.locator("#reasons b")).to_have_text(after_tent)
    parts.eventually(lambda: actions(service, page).count("shown") == 2)

    page.locator("maywant-card a").first.click()
    expect(page.locator("h1")).to_contain_text(after_tent[0])
    expect(page.locator(".tile").first).to_be_visible()
    assert actions(service, page) == [
        *("search", "click", "shown"),
        *("search", "click", "favorite", "cart", "purchase", "shown"),
        "search",
    ]
    typed, click, *_, purchase, shown, tap = events(service, page)
    assert click["query"] == "camera" and click["item_id"] == typed["item_ids"][0]
    assert purchase["value"] == float(price)
    assert (tap["query"], tap["request_id"]) == (after_tent[0], shown["request_id"])


def test_a_card_that_the_service_advises_against_is_neither_shown_nor_reported(page, service):
    page.goto("/search?q=camera")
    page.goto("/")
    expect(page.locator("#advice")).to_contain_text("has just searched")
    expect(page.locator("maywant-card")).to_be_hidden()
    assert actions(service, page) == ["search"]


def test_a_card_is_reported_only_once_it_is_on_the_screen(page, service):
    page.goto("/search?q=camera")
    open_first_item(page)
    page.set_viewport_size({"width": 1280, "height": 100})
    page.goto("/")
    card(page)
    page.wait_for_load_state("networkidle")
    assert actions(service, page) == ["search", "click"]
    page.set_viewport_size({"width": 1280, "height": 720})
    parts.eventually(lambda: actions(service, page) == ["search", "click", "shown"])


def test_html_in_a_title_an_id_or_a_query_stays_text(page, service, markup):
    title, query = f"Zebra {markup}", f"zebra {markup}"
    service.put("items", items=[{"item_id": f"a/b|{markup}", "title": title, "price": 5}])
    service.put("rules/zebra", kind="pin", query=query)
    page.goto("/")
    search(page, query)
    expect(page.get_by_role("searchbox")).to_have_value(query)
    expect(page.locator(".tile .title").first).to_have_text(title)

    page.get_by_role("button", name="Start as a new shopper").click()
    open_first_item(page)
    page.goto("/")
    assert card(page)[0] == query
    expect(page.locator("#reasons b").first).to_have_text(query)
    service.admin.delete("/v1/rules/zebra")
    page.locator("maywant-card a").first.click()
    open_first_item(page)
    expect(page.locator("h1")).to_have_text(title)
    page.get_by_role("button", name="Add to cart").click()
    page.get_by_role("link", name="Cart 1").click()
    expect(page.locator(".line a")).to_have_text(title)
    expect(page.locator(".injected")).to_have_count(0)
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("main")).to_contain_text("It is empty")


def test_topics_items_and_the_card_fit_a_phone(page, phone):
    page.goto("/")
    topic = page.get_by_role("navigation", name="Topics").get_by_role("link").first
    label = topic.inner_text()
    topic.click()
    expect(page.locator("h1")).to_have_text(label)
    assert phone()
    open_first_item(page)
    assert phone()
    page.go_back()
    page.go_back()
    card(page)
    assert phone()


def add(page, item_id):
    page.goto(f"/item?item_id={item_id}")
    page.get_by_role("button", name="Add to cart").click()
    expect(page.get_by_role("status")).to_have_text("Added to your cart.")


def test_only_the_cart_on_the_screen_is_ordered_and_only_once(page, service):
    add(page, HAT)
    page.goto("/cart")
    add(other_tab := page.context.new_page(), HAT)
    other_tab.close()
    page.get_by_role("button", name="Buy").click()
    expect(page.get_by_role("status")).to_contain_text("Your cart has changed")
    expect(page.locator(".line a")).to_contain_text("2 ×")
    total = float(page.locator(".total .price").inner_text())
    cookies = {it["name"]: it["value"] for it in page.context.cookies()}
    with httpx.Client(cookies=cookies, trust_env=False) as first_click:
        first_click.post(page.locator(".total").evaluate("it => it.action"))
    page.get_by_role("button", name="Buy").click()
    expect(page.locator(".notice")).to_contain_text("Thank you")
    (bought,) = (it for it in events(service, page) if it["action"] == "purchase")
    assert (bought["quantity"], bought["value"]) == (2, total)
    page.go_back()
    expect(page.locator("main")).to_contain_text("It is empty")


def test_what_sold_out_is_named_and_not_ordered(page, service):
    service.put("items", items=[{"item_id": "last", "title": "Last Lamp", "price": 9}])
    add(page, "last")
    page.goto("/cart")
    service.put("items", items=[{"item_id": "last", "in_stock": False}])
    page.get_by_role("button", name="Buy").click()
    expect(page.locator(".line")).to_contain_text("Sold out")
    assert "purchase" not in actions(service, page)
    page.locator(".line a").click()
    expect(page.locator("h1")).to_have_text("This item has sold out")


def test_favourites_related_items_and_a_corrected_query_are_shown(page):
    page.goto(f"/item?item_id={CAMERA}")
    expect(page.locator("main h2")).to_have_text(["Similar items", "Goes with it"])
    title = page.locator("h1").inner_text()
    page.get_by_role("button", name="Favourite").click()
    page.get_by_role("link", name="Favourites").click()
    expect(page.locator(".tile .title")).to_have_text([title])
    page.goto("/search?q=camra")
    expect(page.locator("h1")).to_have_text("Results for “camera”")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(".tile").first).to_be_focused()


def test_every_topic_is_linked_from_above_and_links_back(site, service):
    def check(path, topics):
        text = http.get(path).text
        for topic in topics:
            own = f"/topics/{topic['id']}"
            assert f'href="{own}"' in text
            assert f'href="{path}" rel="up"' in check(own, topic["children"])
        return text

    with httpx.Client(base_url=site, trust_env=False) as http:
        check("/", service.http.get("/v1/topics").json()["topics"])


def test_with_the_service_down_nothing_is_added_and_the_page_offers_a_retry(tmp_path):
    with Storefront(f"http://127.0.0.1:{parts.free_port()}", tmp_path, api_key="k") as storefront:
        cookie = {"Cookie": f"maywant_shopper={'0' * 24}"}
        reply = httpx.post(f"{storefront.url}/cart?item_id=a", headers=cookie, trust_env=False)
    assert reply.status_code == 502 and "maywant_cart" not in reply.cookies
    assert 'action="/cart?item_id=a"' in reply.text and "Error" not in reply.text


def test_the_browser_cannot_choose_its_shopper_or_read_its_cookie(page, site):
    page.context.add_cookies([{"name": "maywant_shopper", "value": "u1", "url": site}])
    page.goto("/")
    assert "u1" not in page.locator("#shopper").inner_text()
    assert page.evaluate("document.cookie") == ""


@pytest.mark.parametrize(
    "path", ["/item?item_id=none", "/item", "/topics/99999", "/nothing", "/buy"]
)
def test_what_does_not_exist_gets_a_page_that_says_so(site, path):
    reply = httpx.get(site + path, trust_env=False)
    assert reply.status_code == 404 and "There is no such page" in reply.text


def test_a_key_from_another_home_is_named_as_the_cause(service, tmp_path):
    with Storefront(service.url, tmp_path / "other") as storefront:
        reply = storefront.get("/")
    assert reply.status_code == 502 and "401: Send the header" in reply.text
