"""The controls' tables, as several workers see them."""

import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from maywant.models.api.rules import Rule
from maywant.models.controls.identities import MergeConflictError
from maywant.models.controls.in_force import Controls
from maywant.models.storage import schema
from maywant.models.storage.home import Home

KEYS = [*range(1, 9), 2**63, 2**64 - 1]


@pytest.fixture(params=["sqlite", "postgres"])
def new_home(request, tmp_path):
    """The same home again. With a server, each time on a machine of its own."""
    if request.param == "sqlite":
        return lambda: Home(tmp_path / "a ?#% home")
    url, machines = request.getfixturevalue("postgres").new_database(), count()
    return lambda: Home(tmp_path / f"machine {next(machines)}", url)


class Following:
    """Catches up before each use, as a worker does four times a second."""

    def __init__(self, home):
        self._home, self._controls = home, Controls(home)

    def __getattr__(self, name):
        self._home.database.catch_up()
        return getattr(self._controls, name)


@pytest.fixture
def opened(new_home):
    return lambda: Following(new_home())


@pytest.mark.parametrize("seed", range(5))
def test_merges_and_deletions_agree_with_plain_sets(opened, seed):
    rng, writer, reader = random.Random(seed), opened().identities, opened()
    accounts, deleted = {key: key for key in KEYS}, {}
    for time in range(1, 40):
        shopper, into = rng.sample(KEYS, 2)
        theirs = [key for key in KEYS if accounts[key] == accounts[shopper]]
        if rng.random() < 0.25:
            writer.delete(shopper, time)
            accounts |= {key: key for key in theirs}
            deleted |= dict.fromkeys(theirs, time)
        elif accounts[shopper] in (shopper, accounts[into]):
            writer.merge(shopper, into)
            accounts |= dict.fromkeys(theirs, accounts[into])
        else:
            with pytest.raises(MergeConflictError):
                writer.merge(shopper, into)
        for one in KEYS:
            found = reader.identities.of(one)
            assert found.keys[0] == accounts[one]
            assert sorted(found.keys) == [it for it in KEYS if accounts[it] == accounts[one]]
            assert found.deleted == {it: deleted[it] for it in found.keys if it in deleted}
    everyone = reader.identities.everyone()
    assert dict(everyone.deletions.rows()) == deleted
    assert dict(everyone.merges.drop("time").rows()) == {
        k: v for k, v in accounts.items() if k != v
    }


def test_a_request_gets_the_newest_ids_of_an_account_and_a_deletion_takes_all(opened):
    identities = opened().identities
    for cookie in range(100, 160):
        identities.merge(cookie, 1)
    assert identities.of(100).keys == [1, *range(110, 160)]
    identities.delete(159, 5)
    assert len(identities.unerased()) == 61 and identities.everyone().merges.is_empty()
    identities.mark_erased(range(100, 160))
    assert identities.unerased().rows() == [(1, 5)]


def test_writers_that_race_lose_nothing(opened):
    def write(first):
        controls = opened()
        for number in range(first, first + 10):
            controls.identities.delete(number, 1)
            controls.items.add([{"item_id": "one", f"field {number}": number}])

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, (0, 10, 20)))
    assert set(opened().identities.everyone().deletions["shopper"]) == set(range(30))
    assert len(opened().items.of(["one"])["one"]) == 31


def test_past_syncs_leave_one_row_for_each_item(opened):
    writer, reader = opened(), opened()
    for price in range(3):
        seen = reader.current().revisions.item_updates
        writer.items.add([{"item_id": f"it'em\n{n}", "price": price} for n in range(2_500)])
    writer.items.add([{"item_id": "it'em\n7", "title": "a\n\0"}])
    for after in (0, seen):
        rows = [changes for page in reader.items.pages(after) for changes in page.values()]
        assert [changes["price"][1] for changes in rows] == [2] * 2_500
    assert rows[-1]["title"][1] == "a\n\0"


def test_other_changes_leave_the_rules_as_they_were_read(opened):
    writer, reader = opened(), opened()
    writer.rules.put("a", rule := Rule(kind="pin", query="hat"))
    rules = reader.current().rules
    writer.items.add([{"item_id": "one", "price": 1}])
    assert reader.current().rules is rules and rules == {"a": rule}


def test_a_worker_holds_no_merges_or_deletions(opened, new_home):
    with new_home().database.writing() as connection:
        merges = [{"shopper": n, "account": -n, "time": 1} for n in range(1, 50_000)]
        connection.execute(schema.merges.insert(), merges)
        gone = [{"shopper": -n, "time": 1, "revision": n, "erased": True} for n in range(1, 50_000)]
        connection.execute(schema.deletions.insert(), gone)
    tracemalloc.start()
    controls = opened()
    controls.current()
    found = controls.identities.of(7)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (found.keys, found.deleted) == ([2**64 - 7, 7], {2**64 - 7: 1})
    assert peak < 1_000_000
