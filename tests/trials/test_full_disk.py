"""The home is on a small file system of its own, which fills up and is then freed."""

import shutil
import subprocess
from contextlib import suppress

import pytest

from maywant.models.storage.home import Home
from tests.parts import eventually
from tests.service.shops import Service, click, logged
from tests.trials.rig import Trainer

pytestmark = pytest.mark.slow


@pytest.fixture
def small_home(trained_home, tmp_path):
    (path := tmp_path / "small").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("only root can mount a small file system")
    try:
        yield shutil.copytree(trained_home, path, dirs_exist_ok=True)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def fill(home, leave=0):
    with suppress(OSError), (home / "filler").open("ab", buffering=0) as file:
        file.write(bytes(shutil.disk_usage(home).free - leave))
    return home / "filler"


def test_the_service_refuses_what_it_cannot_keep_and_recovers(small_home, store_options):
    home, acknowledged = small_home, []

    def is_stored(number):
        events = [click("ada", event_id=f"{number}-{n}") for n in range(50)]
        reply = service.http.post("/v1/events", json={"events": events})
        assert reply.status_code in (200, 503), reply.text
        acknowledged.extend(event["event_id"] for event in events if reply.is_success)
        return reply.is_success

    with Service(home, *store_options, journal_limit=500) as service:
        assert is_stored(0)
        service.put("rules/first", kind="pin", query="hat")
        eventually(lambda: len(logged(home)))
        with Home(home).lock("drain"):
            filler = fill(home)
        refused = next(number for number in range(1, 200) if not is_stored(number))
        items = [{"item_id": f"new-{n}", "title": "Quillon Flask"} for n in range(500)]
        reply = service.admin.put("/v1/items", json={"items": items})
        assert reply.status_code == 503 and "is full" in reply.text
        assert service.queries(user_id="ada")[0] == "hat"

        service.kill()
        service.start()
        assert service.knows("ada")

        filler.unlink()
        eventually(lambda: is_stored(refused))
        service.put("items", items=items)
        assert service.item_ids(query="quillon")
    assert sorted(logged(home, action="click")["event_id"]) == sorted(acknowledged)
    assert "Traceback" not in service.log.read_text()


@pytest.mark.parametrize("kilobytes", [0, 600, 3_000])
def test_a_training_says_that_the_disk_is_full_and_leaves_nothing(small_home, kilobytes):
    before = Home(small_home).registry()
    fill(small_home, kilobytes * 1_024)
    free = shutil.disk_usage(small_home).free
    with Trainer(small_home) as trainer:
        status, said = trainer.outcome()
    assert status and "is full" in said, said
    assert Home(small_home).registry() == before
    assert shutil.disk_usage(small_home).free == free
