"""The console and the API's reference in Chromium, before the real service."""

import json
import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from maywant.models.storage.home import Home
from tests import parts
from tests.service.shops import HAT, add_release, click, in_log, search

SECTIONS = ["Traffic", "A/B test", "Shoppers", "Try it", "Searches", "Topics", "Rules", "Releases"]


@pytest.fixture
def site(service):
    return service.url


@pytest.fixture
def console(page):
    """Signs in, and gives a function that opens a section."""
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/")
    page.get_by_label("Admin key").fill(parts.ADMIN_KEY)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Traffic")

    def section(name):
        page.get_by_role("link", name=name).click()
        expect(page.locator("h1")).to_have_text(name)

    return section


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("key", ["wrong", parts.API_KEY])
def test_only_the_admin_key_signs_in(page, key):
    page.goto("/console")
    page.get_by_label("Admin key").fill(key)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_have_text("That is not the admin key.")
    assert page.evaluate("sessionStorage.length") == 0


def test_the_key_is_kept_for_the_tab_alone(page, console):
    page.reload()
    expect(page.locator("h1")).to_have_text("Traffic")
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    press(page, "Sign out")
    expect(page.locator("h1")).to_have_text("Sign in")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_shopper_is_looked_up_without_a_trace_and_html_stays_text(page, console, service, markup):
    shopper, title = f"a/b?#{markup}", f"Zebra {markup}"
    service.put("items", items=[{"item_id": "zebra", "title": title}])
    done = [
        {"action": "search", "query": markup},
        {"action": "click", "item_id": "zebra"},
        {"action": "cart", "item_id": service.item_ids(query="tent")[0]},
    ]
    service.post("events", events=[event | {"user_id": shopper} for event in done])
    console("Shoppers")
    page.get_by_label("Shopper id").fill(shopper)
    press(page, "Look up")

    card = service.post("preview", user_id=shopper)["suggestions"]
    expect(page.locator("[data-label=Suggestion]")).to_have_text([it["query"] for it in card])
    because = card[0]["because"]["actions"][0]["title"]
    expect(page.locator("[data-label=Why]").first).to_contain_text(because)
    expect(page.locator("[data-label=Action]")).to_have_text(["cart", "click", "search"])
    expect(page.locator("[data-label=Item]").nth(1)).to_have_text(title)
    expect(page.locator("[data-label=Query]").last).to_have_text(markup)
    expect(page.locator(".injected")).to_have_count(0)
    page.reload()
    expect(page.locator("main")).to_contain_text("3 events and 0 cards")


def test_the_topic_tree_is_browsed_by_keyboard(page, console, service):
    page.keyboard.press("Shift+Tab")  # sign out
    for _ in ("API", "Releases", "Rules", "Topics"):
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Topics")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    child = service.http.get("/v1/topics").json()["topics"][0]["children"][0]
    items = service.http.get(f"/v1/topics/{child['id']}").json()["items"]
    expect(page.locator("main")).to_contain_text(f"Topic {child['id']},")
    expect(page.locator("[data-label=Id]")).to_have_text([item["item_id"] for item in items])


def test_a_rule_is_added_edited_and_deleted(page, console, service, markup):
    def stored():
        return service.admin.get("/v1/rules").json()

    console("Rules")
    page.get_by_label("Name").fill("sale?")
    press(page, "Save the rule")
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile("^A rule needs a query, an item_id")
    )
    page.get_by_label("Kind").select_option("boost")
    page.get_by_label("Query").fill(markup)
    page.get_by_label("Ends").fill("2100-01-01T09:00")
    press(page, "Save the rule")
    expect(page.locator("[data-label=Query]")).to_have_text(markup)

    press(page, "Edit sale?")
    expect(page.get_by_label("Query")).to_have_value(markup)
    page.get_by_label("Factor").fill("3.5")
    press(page, "Save the rule")
    expect(page.locator("[data-label=Rule]")).to_have_text("boost ×3.5")
    rule = stored()["sale?"]
    # The browser is in Tokyo.
    assert (rule["query"], rule["factor"], rule["ends"]) == (markup, 3.5, "2100-01-01T00:00:00Z")

    page.get_by_label("Name").fill("sale?")
    page.get_by_label("Query").fill("hat")
    press(page, "Save the rule")
    expect(page.get_by_role("alert")).to_contain_text("has this name already")
    press(page, "Delete sale?")
    expect(page.locator("main")).to_contain_text("There are none.")
    assert stored() == {}


def test_a_release_shows_its_metrics_and_is_activated(page, console, service):
    (first,) = service.admin.get("/v1/releases").json()
    copy = add_release(service.home, activate=False)
    console("Releases")
    method, score = page.locator(".measure").first.inner_text().split()
    assert float(score) == pytest.approx(first["metrics"]["suggest"][method], abs=0.001)
    press(page, f"Activate {copy}")
    expect(page.get_by_role("button", name=f"Activate {first['id']}")).to_be_visible()
    assert service.http.get("/readyz").json()["release"] == copy


def shop_with_planted_lift(service, item_id):
    """Shoppers who get a card click twice as often, and a third of them tap it."""
    events = []
    for number in range(260):
        shopper = {"user_id": f"tested-{number}"}
        card = service.post("suggestions", **shopper)
        has_card = card["arm"] == "card"
        clicks = (1 + number % 2) * (1 + has_card)
        events += [shopper | {"action": "click", "item_id": item_id}] * clicks
        if has_card:
            action = {"action": "shown"} if number % 3 else {"action": "search", "query": "hat"}
            events.append(shopper | action | {"request_id": card["request_id"]})
    service.post("events", events=events)


def test_a_test_is_started_plotted_and_stopped(page, console, service, markup, phone):
    def report():
        return service.admin.get("/v1/report").json()

    def is_complete(arms):
        return sum(arm["shoppers"] for arm in arms) == 260 and arms[1]["tapped"]

    console("A/B test")
    page.get_by_label("Name of the test").fill(markup)
    press(page, "Start the test")
    expect(page.locator(".verdict")).to_contain_text("too little data")
    arms = service.admin.get("/v1/experiment").json()["arms"]
    assert [(arm["name"], arm["card"]) for arm in arms] == [("control", False), ("card", True)]

    shop_with_planted_lift(service, service.item_ids()[0])
    parts.eventually(lambda: is_complete(report()["experiment"]["arms"]))
    found = report()
    page.reload()
    expect(page.locator("h2").first).to_contain_text(markup)
    expect(page.locator(".verdict")).to_have_text(found["experiment"]["verdict"])
    zero, low = (page.locator(f"svg.higher .{it}").get_attribute("x1") for it in ("zero", "stroke"))
    assert float(zero[:-1]) < float(low[:-1])
    assert phone()
    press(page, "Stop the test")
    expect(page.locator("h2").first).to_contain_text("stopped")
    assert service.admin.get("/v1/experiment").json() is None

    console("Traffic")
    shown = float(page.locator(".figures strong").first.inner_text().removesuffix("%"))
    assert shown == pytest.approx(100 * found["tap_rate"]["value"], abs=0.051)
    columns = page.get_by_role("img", name="Served, Shown, Tapped by day").locator("rect")
    heights = columns.evaluate_all("all => all.map(it => it.height.baseVal.value)")
    totals = [sum(day[name] for day in found["days"]) for name in ("served", "tapped")]
    assert sum(heights[0::3]) / sum(heights[2::3]) == pytest.approx(totals[0] / totals[1], 1e-3)


def test_a_curly_key_a_trailing_slash_and_a_failed_load_are_each_explained(page):
    page.goto("/console/")
    page.get_by_label("Admin key").fill(f"“{parts.ADMIN_KEY}”")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("curly quote")
    page.route("**/v1/report", lambda route: route.abort(), times=1)
    page.get_by_label("Admin key").fill(parts.ADMIN_KEY)
    press(page, "Sign in")
    press(page, "Try again")
    expect(page.locator("h1")).to_have_text("Traffic")


def test_a_shoppers_own_variant_is_named_and_they_are_exported_and_deleted(page, console, service):
    red = {"item_id": "red", "group_id": "wrap", "title": "Red Wrap", "in_stock": False}
    service.put(
        "items", items=[red, {"item_id": "black", "group_id": "wrap", "title": "Black Wrap"}]
    )
    service.post("events", events=[click("bo", "red")])
    page.goto("/console#shoppers?id=bo")
    expect(page.locator("[data-label=Item]")).to_have_text("Red Wrap")
    expect(page.locator("main")).to_contain_text("1 event and 0 cards")
    with page.expect_download() as download:
        press(page, "Export")
    assert json.loads(download.value.path().read_text())["events"][0]["item_id"] == "red"
    press(page, "Delete")
    expect(page.locator("main")).to_contain_text("Nothing is known of this shopper.")


def test_an_older_tab_replaces_no_colleagues_test(page, console, service):
    (release, *_), arms = service.admin.get("/v1/releases").json(), [{"name": "a", "card": False}]
    console("A/B test")
    arms.append({"name": "b", "weight": 0.001, "release": release["id"]})
    service.put("experiment", name="theirs", arms=arms)
    page.get_by_label("Name of the test").fill("mine")
    press(page, "Start the test")
    expect(page.get_by_role("alert")).to_contain_text("another test is running")
    console("A/B test")
    expect(page.locator("[data-label='Share of shoppers']")).to_have_text(["99.9%", "0.1%"])
    expect(page.locator("[data-label=Gets]").last).to_have_text(f"Release {release['id']}")
    page.goto("/console#shoppers?id=cy")
    expect(page.locator(".badge")).to_have_text(["no card in this arm"])
    service.admin.delete("/v1/experiment").raise_for_status()


def test_rules_without_effect_say_why_and_an_edit_keeps_the_seconds(page, console, service):
    ends = "2100-01-01T00:00:59Z"
    service.put("rules/spaced", kind="block", item_id=f"{HAT} ", ends=ends)
    service.put("rules/empty", kind="pin", query="wqzx vrrk")
    console("Rules")
    when = page.locator("[data-label=When]")
    expect(when).to_contain_text(["No item fits it", "Its query finds nothing"])
    press(page, "Edit spaced")
    expect(page.get_by_label("Name")).to_have_value("spaced")
    press(page, "Save the rule")
    expect(when.last).to_contain_text("until")
    rule = service.admin.get("/v1/rules").json()["spaced"]
    assert (rule["item_id"], rule["ends"]) == (HAT, ends)
    for name in ("spaced", "empty"):
        service.admin.delete(f"/v1/rules/{name}").raise_for_status()


def test_a_failing_search_gets_a_synonym_and_a_rare_one_stays_private(page, console, service):
    events = [search(f"s{n}", query) for n in range(5) for query in ("Wqzx", "tent", "scarf")]
    events += [click("s0"), *(search(f"r{n}", "my secret") for n in range(4))]
    service.post("events", events=events)
    in_log(service.home, 4, query="my secret")
    console("Searches")
    expect(page.locator("[data-label=Search]")).to_have_text(
        ["wqzx", "tent", "scarf", "tent", "wqzx"]
    )
    expect(page.locator("[data-label=Clicked]").nth(2)).to_have_text("20.0%")
    page.get_by_role("button", name="Add a synonym for wqzx").first.click()
    page.get_by_label("Synonyms, with commas").fill("tent")
    page.get_by_label("Name").fill("camping")
    press(page, "Save the rule")
    expect(page.locator("[data-label=Query]")).to_have_text("wqzx → tent")
    console("Try it")
    page.get_by_label("Query").fill("wqzx")
    press(page, "Search")
    expect(page.locator("[data-label=Item]").first).to_contain_text("Tent")
    page.get_by_label("Item id").fill(HAT)
    press(page, "Open the item")
    expect(page.locator("h2")).to_contain_text(["The card after", "Alternatives", "What goes with"])
    expect(page.locator("[data-label=Why]", has_text="It is like this item").first).to_be_visible()
    service.admin.delete("/v1/rules/camping").raise_for_status()


def test_a_damaged_release_is_not_called_active(page, console, service):
    good, damaged = (
        service.http.get("/readyz").json()["release"],
        add_release(service.home, activate=False),
    )
    (service.home / "releases" / damaged / "networks" / "cvr.onnx").write_bytes(b"")
    with Home(service.home).editing_registry() as registry:
        registry.activate(damaged)
    parts.eventually(lambda: service.http.get("/readyz").json()["refused_releases"])
    console("Releases")
    expect(page.locator(".badge")).to_have_text(["cannot serve", "serving"])
    expect(page.locator("main")).to_contain_text(f"Release {good} serves in its place.")


def test_every_section_fits_a_phone(console, phone):
    for name in SECTIONS:
        console(name)
        assert phone(), name


def test_the_reference_shows_every_route_and_its_example(page, service, phone):
    paths = service.http.get("/openapi.json").json()["paths"]
    page.goto("/docs")
    expect(page.locator(".route")).to_have_count(sum(map(len, paths.values())))
    route = page.locator(".route", has_text="/v1/suggestions")
    route.locator("summary").click()
    example = json.loads(re.search(r"-d '(.*)'", route.locator("pre").inner_text())[1])
    assert service.post("preview", **example)["suggestions"]
    assert phone()
    route.get_by_role("link", name="SuggestionsReply").click()
    expect(page.locator("#SuggestionsReply")).to_be_in_viewport()


def test_the_references_examples_run_as_pasted(page, service):
    page.goto("/docs#Rule")
    expect(page.locator("#Rule")).to_be_in_viewport()
    examples = page.locator("pre").all_text_contents()
    assert len(examples) == page.locator(".route").count()
    ids = {"ITEM": HAT, "RELEASE": service.http.get("/readyz").json()["release"]}
    for example in examples:
        command = ["bash", "-c", f"{example} -so /dev/null -w '%{{http_code}}' --noproxy '*'"]
        status = subprocess.check_output(command, env=os.environ | ids | {"KEY": parts.ADMIN_KEY})
        # Tokens are off unless an origin is allowed.
        assert int(status) in ((409,) if "/tokens" in example else (200, 204)), example


@pytest.mark.parametrize("path", ["/console", "/docs", "/static/console.html"])
def test_pages_need_no_key_and_allow_nothing_inline(service, path):
    with service.client() as anyone:
        policy = anyone.get(path).raise_for_status().headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
