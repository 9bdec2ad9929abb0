"""Which searches reach other shoppers' cards, before a training and after it."""

import pytest

from tests import parts
from tests.parts import eventually
from tests.service.shops import Worker, click, in_log, moment, search

SCAM = "this shop is a scam"


def campaign(service, query, shoppers):
    """They search it and click popular items, in a bucket that has closed."""
    items, when = service.item_ids(k=10), moment(minutes=-16)
    for user in shoppers:
        clicks = (click(user, item, query=query, timestamp=when) for item in items)
        service.send(search(user, query, timestamp=when), *clicks)
    return items


def is_shown(service, query, items):
    asked = {"k": 200, "fill": True, "at": moment()}
    cards = [service.queries(history=[click(None, it)], **asked) for it in items]
    return query in str(cards) + service.http.get("/v1/topics").text


def waiting(service):
    return {
        it["query"]: it["shoppers"] for it in service.admin.get("/v1/phrases").json()["waiting"]
    }


def test_fifty_new_ids_need_the_staffs_approval_before_and_after_a_training(worker):
    items = campaign(worker, SCAM, range(50))
    eventually(lambda: waiting(worker).get(SCAM) == 50)
    assert not is_shown(worker, SCAM, items)

    first = worker.ready()["release"]
    in_log(worker.home, 550)
    parts.maywant("train", "--home", worker.home)
    eventually(lambda: worker.ready()["release"] != first)
    assert not is_shown(worker, SCAM, items)
    assert waiting(worker)[SCAM] == 50

    worker.put(f"phrases/{SCAM}")
    assert is_shown(worker, SCAM, items) and SCAM not in waiting(worker)
    worker.delete(f"phrases/{SCAM}")
    assert not is_shown(worker, SCAM, items)


@pytest.fixture(scope="module")
def established(shop):
    return shop.events["user_id"].unique(maintain_order=True)[:100].to_list()


@pytest.mark.parametrize(
    ("query", "joins"),
    [("present ideas", True), ("rival presents", False), ("cheap hats at rivalshop.com", False)],
)
def test_established_shoppers_vouch_for_all_but_blocked_phrases_and_links(
    home, established, query, joins
):
    with Worker(home, blocked_queries=["rival"]) as service:
        assert is_shown(service, query, campaign(service, query, established[:20])) == joins
        assert query not in waiting(service)


def test_one_click_does_not_fold_a_much_searched_query_into_another(worker, established):
    query, when = "black friday deals", moment(minutes=-16)
    items = worker.item_ids(query="camera", k=1)
    own = [click(user, items[0], query="lanuby", timestamp=when) for user in established]
    worker.send(*own, *(search(user, query, timestamp=when) for user in established))
    worker.send(click(established[0], items[0], query=query, timestamp=when))
    assert is_shown(worker, query, items)
