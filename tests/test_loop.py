"""The whole loop over HTTP, with simulated shoppers: serve, tap, fine-tune, swap, roll back."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from threading import Event

import pytest

from maywant.models.releases.release import Release
from maywant.models.storage.home import Home
from maywant.models.text.normalization import query_key
from maywant.offline.simulator import MISSIONS, write_shop
from tests import parts
from tests.parts import API_KEY, eventually, maywant

READ = (0.9, 0.35, 0.25, 0.15)  # the chance that each position of a card is read
TYPED = 7


class Shoppers:
    """The shop's searches go from a mission's first product to its second. These shoppers skip
    to the third, and want nothing once they have bought."""

    def __init__(self, service):
        self.service, self.random, self.numbers = service, random.Random(0), count()
        self.wanted_after = {
            item: mission[2]
            for mission in MISSIONS[:4]
            for item in service.item_ids(query=mission[0], k=3)
        }
        self.tapped = set()

    def arrive(self, action="click"):
        """A new shopper who has just acted on an item, and the product that they want next."""
        user, item = f"visitor-{next(self.numbers)}", self.random.choice(list(self.wanted_after))
        self.send(user_id=user, action=action, item_id=item)
        return user, self.wanted_after[item] if action == "click" else None

    def send(self, **event):
        self.service.post("events", events=[event])

    def see_card(self, user):
        card = self.service.post("suggestions", user_id=user, fill=True)
        if card["show"]:
            self.send(action="shown", request_id=card["request_id"])
        return card

    def visit(self, action="click"):
        """Whether a card was shown."""
        user, wanted = self.arrive(action)
        card = self.see_card(user)
        for position, chance in enumerate(READ if card["show"] and wanted else ()):
            if wanted in card["suggestions"][position]["query"] and self.random.random() < chance:
                self.tap(user, card, position)
                break
        return card["show"]

    def tap(self, user, card, position):
        tap = {"user_id": user, "query": card["suggestions"][position]["query"]}
        items = self.service.item_ids(**tap, request_id=card["request_id"], k=3)
        self.send(**tap, action="click", item_id=items[0])
        self.tapped.add(tap["query"])


@contextmanager
def under_load(service, item):
    """Asks the same questions over and over. Gives each client's replies so far."""
    history = [{"action": "click", "item_id": item}]
    question = {"history": history, "at": datetime.now(UTC).isoformat(), "k": 8}
    replies, done = ([], [], []), Event()

    def ask(path, own):
        with service.client(API_KEY) as http:
            while not done.wait(0.05):
                own.append(http.post(f"/v1/{path}", json=question).raise_for_status().json())

    with ThreadPoolExecutor() as threads:
        paths = ("suggestions", "suggestions", "recommendations")
        asking = [threads.submit(ask, *client) for client in zip(paths, replies, strict=True)]
        try:
            yield replies
        finally:
            done.set()
            for client in asking:
                client.result()


def all_answered_by(release, replies):
    return all(own and own[-1]["release"] == release for own in replies)


def distinct_answers(replies):
    return {repr(reply | {"request_id": None}) for own in replies for reply in own}


def searches(release, query):
    tables = release.artifacts
    return tables.counts.searches[tables.pool.row(query_key(query)), 0, -1]


def report_once(service, is_complete):
    """The report, when the log has caught up."""
    return eventually(lambda: is_complete(it := service.admin.get("/v1/report").json()) and it)


def active(home):
    return Release.load(Home(home).release_folder(Home(home).registry().active))


@pytest.fixture
def home(shop, tmp_path):
    """Its networks have met shoppers without a profile, so such visitors need no fresh start."""
    write_shop(replace(shop, users=shop.users.gather_every(2)), tmp_path / "data")
    maywant("train", tmp_path / "data", "--home", tmp_path / "home")
    return tmp_path / "home"


@pytest.mark.slow
def test_the_loop_learns_from_taps_swaps_under_load_and_rolls_back(home, redis):
    old = active(home)
    options = ("--redis-url", redis.url, "--workers", "2")
    with parts.Service(home, *options, explore_share=0.2) as service:
        shoppers = Shoppers(service)
        assert "intention" in old.manifest.lacking
        for number in range(TYPED):
            shoppers.send(user_id=f"typist-{number}", action="search", query="shampoo")
        actions = ["click", "click", "click", "purchase"] * 250
        assert all(map(shoppers.visit, actions)), "the rule shows after any item"
        report_once(service, lambda it: sum(day["shown"] for day in it["days"]) == len(actions))

        with under_load(service, next(iter(shoppers.wanted_after))) as replies:
            eventually(lambda: all_answered_by(old.id, replies))
            said = maywant("train", "--home", home).stderr
            new = active(home)
            assert new.manifest.parent == old.id, said
            eventually(lambda: all_answered_by(new.id, replies))
        # Two questions and two releases. A reply that mixed the releases would be a fifth answer.
        answers = distinct_answers(replies)
        assert len(answers) == 4

        # Our own cards add nothing to popularity, though typed searches do.
        assert searches(new, "shampoo") == searches(old, "shampoo") + TYPED
        for query in shoppers.tapped:
            assert searches(new, query) == searches(old, query) > 0

        # The arms name their releases, so it does not matter which worker has swapped.
        arms = [{"name": "old", "release": old.id}, {"name": "new", "release": new.id}]
        service.put("experiment", name="learning", arms=arms)
        shown = sum(shoppers.visit() for _ in range(400))
        found = report_once(
            service, lambda it: sum(arm["shown"] for arm in it["experiment"]["arms"]) == shown
        )
        before, after = found["experiment"]["arms"]
        assert after["tap_rate"]["low"] > before["tap_rate"]["high"]
        assert after["tapped"] / after["shoppers"] > before["tapped"] / before["shoppers"]
        service.admin.delete("/v1/experiment").raise_for_status()

        def is_advised(user):
            return service.post("preview", user_id=user)["show"]

        # The intention model has learned that just after a purchase is a bad moment.
        (browser, _), (buyer, _) = shoppers.arrive("click"), shoppers.arrive("purchase")
        assert "intention" in new.networks
        assert (is_advised(browser), is_advised(buyer)) == (True, False)

        # A shopper who ignores three cards gets a pause, and a late tap ends it.
        cards = [shoppers.see_card(browser) for _ in range(4)]
        assert [card["show"] for card in cards] == [True, True, True, False]
        shoppers.tap(browser, cards[2], 0)
        assert is_advised(browser)

        with under_load(service, next(iter(shoppers.wanted_after))) as replies:
            eventually(lambda: all_answered_by(new.id, replies))
            maywant("releases", "rollback", "--home", home)
            eventually(lambda: all_answered_by(old.id, replies))
        assert len(distinct_answers(replies)) == 4
        assert active(home).id == old.id
        eventually(lambda: is_advised(buyer))
