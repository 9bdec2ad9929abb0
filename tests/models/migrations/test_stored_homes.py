"""A home of each released format opens whole. Never replace a fixture: add one for a new format.

home-format-1 has a release of a simulated shop, a log, controls, and one event still in its SQLite
journal. home-format-1-redis is what changed when that home was then served from Redis.
"""

import json
import os
import shutil
import tarfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import polars as pl
import pytest

from maywant.models.controls.in_force import Controls
from maywant.models.core.errors import HomeError
from maywant.models.core.keys import key
from maywant.models.migrations import open_home
from maywant.models.releases.manifest import checksums
from maywant.models.releases.release import Release
from maywant.models.storage import schema
from maywant.models.storage.home import Home
from tests import parts
from tests.service.shops import HAT, SCARF, Worker, logged

FIXTURES = Path(__file__).parents[2] / "fixtures"
FOR_EVER = {"retention_days": 36_500}


def unpack(name, folder):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "home"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    return unpack("home-format-1", tmp_path_factory.mktemp("stored"))


@pytest.fixture
def stored(unpacked, tmp_path):
    return shutil.copytree(unpacked.parent, tmp_path / "copy") / "home"


def check_data_and_answers(service, event_ids):
    expected = json.loads((service.home.parent / "answers.json").read_text())
    question = expected["question"]
    assert service.http.get("/readyz").json()["release"] == "2fdefbf2ac47"
    assert len(set(service.queries(**question)) & set(expected["queries"])) >= 3
    items = service.post("recommendations", query="camera", k=5, **question)["items"]
    assert ["Camera" in item["title"] for item in items] == [True] * 5
    (score,) = service.post("cvr", item_ids=[expected["item"]], **question)["scores"]
    assert score["cvr"] == pytest.approx(expected["cvr"], rel=0.5)
    assert service.item_ids(query="zorkle")[0] == "added"
    for kind in ("similar", "together"):
        assert service.post("related", item_ids=[expected["item"]], kind=kind)["items"]
    assert list(service.admin.get("/v1/rules").json()) == ["no-hats"]
    events = service.admin.get("/v1/users/account").json()["events"]
    assert [event["event_id"] for event in events] == event_ids
    assert service.admin.get("/v1/users/erased").json()["events"] == []


def test_a_home_on_sqlite_serves_its_data_and_trains_on(stored, shop_folder):
    with parts.Service(stored, **FOR_EVER) as service:
        check_data_and_answers(service, ["cookie", "undrained"])
        assert service.http.get("/readyz").json()["outdated"].keys() == {"recommend"}
        source = json.loads((stored / "source.json").read_text()) | {"data": str(shop_folder)}
        (stored / "source.json").write_text(json.dumps(source))
        parts.maywant("train", "--home", stored, effort=0.2)
        newest = Home(stored).registry().active
        parts.eventually(lambda: service.http.get("/readyz").json()["release"] == newest)
        assert newest != "2fdefbf2ac47" and service.item_ids(query="zorkle")[0] == "added"
        assert len(service.admin.get("/v1/users/account").json()["trained_on"]) == 2
        assert service.http.get("/readyz").json()["outdated"] == {}


def test_a_home_on_redis_keeps_its_journal_its_keys_and_its_running_test(stored, redis):
    shutil.rmtree(stored / "log")
    for path in stored.glob("store.sqlite*"):
        path.unlink()
    unpack("home-format-1-redis", stored.parent)
    for command in json.loads((stored.parent / "redis.json").read_text()):
        name, *arguments = map(bytes.fromhex, command)
        redis.client.execute_command(name.decode(), *arguments)
    expected = json.loads((stored.parent / "controls.json").read_text())
    with parts.Service(
        stored, redis_url=redis.url, api_key="", admin_key="", **FOR_EVER
    ) as service:
        check_data_and_answers(service, ["cookie", "undrained", "only in redis"])
        assert service.admin.get("/v1/experiment").json() == expected["experiment"]
        assert {
            it: service.post("preview", user_id=it)["arm"] for it in expected["arms"]
        } == expected["arms"]
        parts.eventually(lambda: any(it.settled for it in Controls(Home(stored)).experiments.all()))
        earlier = service.admin.get("/v1/report?experiment=earlier").json()["experiment"]["arms"]
        assert [
            [it["name"], it["shoppers"], it["figures"][1]["per_shopper"]] for it in earlier
        ] == expected["earlier"]
        assert service.admin.get("/v1/users/u7").json()["trained_on"] == []
        (scarf,) = service.post("recommendations", item_ids=[HAT, SCARF])["items"]
        assert (scarf["item_id"], scarf["price"]) == (SCARF, 1.25)


def contents(home):
    """Of every file but the database, which is read instead."""
    files = checksums(home.path)
    files = {
        name: it for name, it in files.items() if not name.startswith(("locks/", "controls.sqlite"))
    }
    tables = {name: home.database.rows(it.select()) for name, it in schema.METADATA.tables.items()}
    return files, tables, Release.load(home.release_folder(home.registry().active)).manifest


def test_a_crash_at_any_step_of_the_upgrade_leaves_it_to_be_redone_or_finished(stored, monkeypatch):
    def copy(name):
        return shutil.copytree(stored, stored.with_name(name), copy_function=os.link)

    expected, rename = contents(open_home(copy("undisturbed"))), Path.replace
    for allowed in count():
        path, renames = copy(f"crash-{allowed}"), count()

        def dying(source, target):
            if next(renames) == allowed:  # noqa: B023
                raise KeyboardInterrupt
            return rename(source, target)

        with monkeypatch.context() as patched:
            patched.setattr(Path, "replace", dying)
            with suppress(KeyboardInterrupt):
                open_home(path)
                break
        assert contents(open_home(path)) == expected, allowed
    assert allowed > 20


def test_half_a_line_of_controls_is_ignored_and_a_damaged_one_changes_nothing(stored):
    controls = stored / "controls.jsonl"
    whole = controls.read_bytes()
    controls.write_bytes(whole + b"[]\n")
    with pytest.raises(HomeError, match=r"controls\.jsonl is damaged"):
        open_home(stored)
    assert not Home(stored).database_file.exists()
    controls.write_bytes(whole + b'{"kind":"merge","shopper":3,"in')
    assert len(Controls(open_home(stored)).identities.everyone().merges) == 1


def test_a_damaged_release_is_still_refused_and_a_running_training_is_waited_for(stored):
    (folder,) = (stored / "releases").iterdir()
    (folder / "tables" / "shown.npy").write_bytes(b"")
    with Home(stored).lock("train"), pytest.raises(HomeError, match="while a training runs"):
        open_home(stored)
    with pytest.raises(HomeError, match="damaged"):
        Release.load(open_home(stored).release_folder(folder.name))


def test_an_address_in_the_log_becomes_a_hash_that_keeps_its_history_and_can_be_deleted(stored):
    address, path = "Ada@example.com", max((stored / "log").iterdir())
    rows = pl.read_parquet(path)
    own = rows.tail(1).with_columns(action=pl.lit("click"))
    own = own.with_columns(
        shopper=pl.lit(key(address), pl.UInt64), user_id=pl.lit(address), event_id=pl.lit("own")
    )
    pl.concat([rows, own]).write_parquet(path)
    with Worker(open_home(stored).path, **FOR_EVER) as service:
        (event,) = service.admin.get("/v1/users/ada@example.com").json()["events"]
        assert event["event_id"] == "own" and event["user_id"].startswith("email-")
        service.delete(f"users/{address}")
        assert logged(stored, event_id="own").is_empty()
