"""Which items are on offer, and which of them a list holds."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.offline.execution.progress import Progress
from maywant.offline.simulator import write_shop
from maywant.offline.tables.repurchase import repurchase_rates
from maywant.offline.training.trainer import train
from tests.parts import eventually
from tests.service.shops import CAMERA, HAT, SCARF, click, moment


def item(service, item_id):
    reply = service.admin.get(f"/v1/items/{item_id}")
    return None if reply.status_code == 404 else reply.raise_for_status().json()


def bought(item_id, **offset):
    return {"action": "purchase", "item_id": item_id, "timestamp": moment(**offset)}


def test_null_changes_nothing(worker):
    worker.put("items", items=[{"item_id": HAT, "in_stock": False}])
    before = item(worker, HAT)
    assert before["title"] and before["price"] and before["in_stock"] is False
    worker.put("items", items=[dict.fromkeys(before) | {"item_id": HAT}])
    assert item(worker, HAT) == before


def test_a_stock_row_for_an_unknown_id_adds_no_item(worker):
    worker.put("items", items=[{"item_id": "stray", "in_stock": True, "price": 5}])
    worker.send(*(click(n, "stray", timestamp=moment(minutes=-16)) for n in range(400)))
    assert item(worker, "stray") is None
    assert "stray" not in worker.item_ids(k=200, at=moment())


def test_a_deleted_item_is_in_no_list_until_it_is_described_again(worker):
    worker.delete(f"items/{CAMERA}")
    worker.put("items", items=[{"item_id": CAMERA, "in_stock": True}])
    assert item(worker, CAMERA) is None
    assert CAMERA not in worker.item_ids(query="camera", k=200)
    worker.put("items", items=[{"item_id": CAMERA, "title": "Quillon Camera"}])
    assert CAMERA in worker.item_ids(query="camera", k=200)


def test_an_updated_item_leaves_with_the_catalogue_file_and_an_added_one_stays(
    worker, shop, tmp_path
):
    first = worker.ready()["release"]
    worker.put("items", items=[{"item_id": CAMERA, "price": 5}, {"item_id": "new", "title": "Urn"}])
    worker.delete(f"items/{SCARF}")
    changed = {
        "items": shop.items.remove(item_id=CAMERA),
        "events": shop.events.filter(item_id=CAMERA),
    }
    assert len(changed["events"]), "events still name it"
    write_shop(replace(shop, **changed), data := tmp_path / "data")
    train(Home(worker.home), Settings(effort=0.2), Progress(quiet=True), data)
    eventually(lambda: worker.ready()["release"] != first)
    assert item(worker, CAMERA) is None
    assert CAMERA not in worker.item_ids(
        k=200, history=[click(None, CAMERA, timestamp=moment(hours=-1))]
    )
    assert item(worker, "new")["title"] == "Urn"
    assert item(worker, SCARF), "a newer file lists it"


@pytest.mark.parametrize("minutes", [31, 23 * 60])
def test_for_you_never_holds_what_was_bought_in_the_last_day(shared_worker, minutes):
    for item_id in shared_worker.item_ids(k=20):
        history = [bought(item_id, minutes=-minutes)]
        assert item_id not in shared_worker.item_ids(k=200, history=history)


def test_later_it_holds_only_what_the_shops_buyers_buy_again(shared_worker):
    artifacts = shared_worker.components.releases.active.release.artifacts
    for rows, is_listed in (
        (artifacts.repurchase > 0.1, True),
        (artifacts.repurchase < 0.02, False),
    ):
        offered = np.flatnonzero(rows & artifacts.catalogue.offers.in_stock)
        item_id = artifacts.catalogue.item_id(offered[0])
        found = shared_worker.item_ids(k=200, history=[bought(item_id, days=-3)])
        assert (item_id in found) == is_listed


def test_a_product_borrows_its_repurchase_rate_from_its_category():
    buyers = pl.DataFrame(
        [(1, True, 60), (1, False, 40), (3, False, 100)], ["item", "again", "count"], orient="row"
    )
    _, coffee, new_coffee, sofa, new_sofa = repurchase_rates(buyers, np.array([0, 1, 1, 2, 2]))
    assert (coffee, new_coffee, sofa, new_sofa) == pytest.approx((0.595, 0.5, 0, 0), abs=0.001)


@pytest.mark.parametrize("asked", [{"query": "camera"}, {"item_ids": [HAT, CAMERA]}])
def test_any_list_can_leave_out_all_purchases(shared_worker, asked):
    asked = asked | {"k": 200, "history": [bought(CAMERA, days=-90)]}
    assert CAMERA in shared_worker.item_ids(**asked)
    assert CAMERA not in shared_worker.item_ids(**asked, filters={"exclude_purchased": True})
