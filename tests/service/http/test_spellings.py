"""A request as backends really send it means what a clean one does."""

import gzip
from datetime import UTC, datetime

import orjson
import pytest

from maywant.models.core import clock
from maywant.models.core.limits import MAX_BODY_BYTES
from tests.service.shops import CAMERA, HAT, click, in_log, moment


@pytest.fixture
def service(shared_worker):
    return shared_worker


@pytest.mark.parametrize(
    ("spelled", "hour"),
    [
        (20260104, 0),
        ("20260104", 0),
        ("2026-01-04 09:00:00 UTC", 9),
        ("2026-01-04 10:00:00+01", 9),
        (1767517200, 9),
        ("1767517200000", 9),
    ],
)
def test_times_are_spelled_as_in_files(service, spelled, hour):
    service.send(click(user := repr(spelled), timestamp=spelled))
    (time,) = in_log(service.home, user_id=user)["time"]
    assert clock.moment(time) == datetime(2026, 1, 4, hour, tzinfo=UTC)


@pytest.mark.parametrize(("spelled", "meant"), [("no", False), ("Y", True), (0, False), (3, True)])
def test_flags_are_spelled_as_in_files(service, spelled, meant):
    service.put("items", items=[{"item_id": HAT, "in_stock": spelled}])
    assert service.admin.get(f"/v1/items/{HAT}").json()["in_stock"] is meant


def test_null_means_not_given_in_every_optional_field(service):
    shapes = service.http.get("/openapi.json").json()["components"]["schemas"]

    def with_nulls(shape, **given):
        return dict.fromkeys(shapes[shape]["properties"]) | given

    event = with_nulls("Event", action="click", item_id=CAMERA, timestamp=moment(hours=-1))
    asked = {"history": [event], "at": moment()}
    filters = with_nulls("Filters")
    assert service.queries(**with_nulls("SuggestionsRequest", **asked)) == service.queries(**asked)
    found = service.item_ids(**with_nulls("RecommendationsRequest", **asked, filters=filters))
    assert found == service.item_ids(**asked)
    service.put("rules/a", **with_nulls("Rule", kind="boost", query="hat"))
    assert service.admin.get("/v1/rules").json()["a"]["factor"] == 2


def test_a_gzipped_body_works_and_other_encodings_are_refused_by_name(service):
    def post(content, encoding):
        headers = {"Content-Encoding": encoding} if encoding else {}
        return service.http.post("/v1/events", content=content, headers=headers)

    packed = gzip.compress(orjson.dumps({"events": [click("zipped")]}))
    assert post(packed, "gzip").json()["stored"] == 1
    for refusal in (post(packed, "br"), post(packed, None)):
        assert (refusal.status_code, "Content-Encoding" in refusal.text) == (415, True)
    assert "gzip" in post(packed[:-9], "gzip").json()["detail"]
    assert post(gzip.compress(b" " * (MAX_BODY_BYTES + 1)), "gzip").status_code == 413


@pytest.mark.parametrize(
    ("given", "action"),
    [
        ({"action": "purchase", "value": -20}, "return"),
        ({"action": "purchase", "quantity": -1}, "return"),
        ({"action": "cart", "quantity": 0}, "remove"),
        ({"action": "return"}, "return"),
        ({"action": "remove"}, "remove"),
    ],
)
def test_a_return_or_a_removal_is_logged_and_shows_no_interest(service, given, action):
    service.send(click(user := str(given), CAMERA) | given)
    assert in_log(service.home, user_id=user)["action"].to_list() == [action]
    assert not service.knows(user)
    assert not service.knows(None, history=[click(None, CAMERA) | given])


def test_local_times_sent_as_utc_do_not_freeze_the_card(service):
    def ahead():
        lines = service.http.get("/metrics").text.splitlines()
        return next(float(it.split()[1]) for it in lines if it.startswith("maywant_future_events"))

    before = ahead()
    service.send(click("ahead", HAT, timestamp=moment(hours=5)))
    service.send(click("ahead", CAMERA))
    service.send(click("on time", HAT), click("on time", CAMERA))
    assert service.queries(user_id="ahead") == service.queries(user_id="on time")
    assert ahead() == before + 1
