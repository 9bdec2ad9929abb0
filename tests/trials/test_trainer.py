"""However a training ends, the home stays usable and the service goes on."""

import os
import signal

import pytest

from maywant.models.core.keys import key
from maywant.models.releases.release import Release
from maywant.models.storage.home import Home
from tests.parts import eventually
from tests.service.shops import CAMERA, Service, click, in_log, logged
from tests.trials.rig import Load, Trainer, living_in_group

pytestmark = pytest.mark.slow


def has(home, pattern):
    def check():
        try:
            return any(home.glob(pattern))
        except FileNotFoundError:  # the trainer removed a folder meanwhile
            return False

    return check


def test_a_second_trainer_is_refused_and_ctrl_c_cleans_up(home):
    before = Home(home).registry()
    with Trainer(home, "--full") as first:
        first.reach(has(home, "scratch"))
        with Trainer(home) as second:
            status, said = second.outcome()
        assert status and "Another training is running" in said
        first.reach(has(home, "scratch/release/catalogue"))
        os.killpg(first.process.pid, signal.SIGINT)
        assert first.outcome()[0]
        eventually(lambda: not living_in_group(first.process.pid))
    assert Home(home).registry() == before and not (home / "scratch").exists()


def test_a_killed_helper_process_is_explained(home):
    with Trainer(home, "--full") as trainer:
        trainer.reach(has(home, "scratch/release/catalogue"))
        for helper in sorted(living_in_group(trainer.process.pid))[2:]:
            os.kill(helper, signal.SIGKILL)
        status, said = trainer.outcome()
    assert status and "perhaps for lack of memory" in said


def test_after_late_kills_the_next_training_takes_in_the_log_and_the_controls(home, shop, customer):
    moments = ["scratch/release/networks/*.onnx", "scratch/release/manifest.json"]
    with Service(home) as service:
        service.put("items", items=[{"item_id": "new-1", "title": "Quillon Flask"}])
        service.send(click("cookie", CAMERA), click("cookie", "new-1"))
        service.post("merges", user_id="cookie", into="ada")
        service.delete(f"users/{customer}")
        others = [f"u{n}" for n in range(300) if f"u{n}" != customer]
        with Load(service, shop.items["item_id"], others, clients=1, pause=0.3) as load:
            for pattern in moments:
                with Trainer(home) as trainer:
                    trainer.reach(lambda: "Reading the data" in trainer.log.read_text())
                    trainer.reach(has(home, pattern))
                    trainer.process.kill()
                    eventually(lambda: not living_in_group(trainer.process.pid))
                Release.load(Home(home).release_folder(Home(home).registry().active))
            with Trainer(home) as trainer:
                trainer.finish()
            newest = Home(home).registry().releases[-1].id
            service.post(f"releases/{newest}/activate")
            eventually(lambda: newest in load.releases)

        release = Release.load(Home(home).release_folder(newest))
        assert release.manifest.position >= in_log(home, user_id="cookie")["position"].max()
        assert not release.artifacts.shoppers.vocabulary.row(key(customer))
        assert len(service.admin.get("/v1/users/ada").json()["trained_on"]) == 2
        assert service.item_ids(query="quillon flask")[0] == "new-1"
    assert not load.retries and not (home / "scratch").exists()
    load.acknowledged += logged(home, user_id="cookie")["event_id"].to_list()
    load.assert_logged_once()
