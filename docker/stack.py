"""What each service of docker-compose.yml runs: `python docker/stack.py SERVICE`.

The stack serves the simulated shop until it is given real data, and the real shop from then on.
The two share no home, no Redis key and no bearer key, so nothing made up reaches the real one.
"""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NoReturn

from maywant.models.core.errors import MaywantError
from maywant.models.migrations import open_home
from maywant.models.releases.listing import list_releases
from maywant.models.storage.home import Home

DATA = Path(os.environ["DATA_FOLDER"])
REAL = Home(Path(os.environ["MAYWANT_HOME"]))
SIMULATED = Home(Path(os.environ["SIMULATED_HOME"]))

RETRAIN_AFTER = timedelta(days=1)
LOOK_EVERY = timedelta(hours=1)


def trainer(home: Home) -> None:
    """Only the first release: a later training that fails or is rejected must not stop the API."""
    if active := home.registry().active:
        print(f"Release {active} is active.")
    elif home == REAL:
        _become(*_training(home))
    else:
        from maywant.commands import demo

        demo.prepare(home)


def retrainer(home: Home) -> None:
    """Goes by the home's record, so that a restart neither skips a day nor trains twice."""
    print(f"Retraining {home.path} daily.", flush=True)
    while True:
        last = max(it.trained_at for it in home.registry().releases)
        is_due = datetime.now(UTC) - last >= RETRAIN_AFTER or _is_outdated(home)
        if is_due and subprocess.run(_training(home)).returncode:
            print("The active release goes on serving.", flush=True)
        time.sleep(LOOK_EVERY.total_seconds())


def _is_outdated(home: Home) -> bool:
    """Whether an upgrade has left some task of the active release to its simple score."""
    return any(it.active and it.outdated for it in list_releases(home))


def api(home: Home) -> None:
    _become("maywant", "serve")


def storefront(home: Home) -> None:
    if home == REAL:
        print("The storefront is only for the simulated shop, so it does not start.")
        return
    from maywant.commands import demo

    print(demo.welcome(home, os.environ["API_URL"], os.environ["STOREFRONT_URL"]), flush=True)
    _become("maywant", "storefront", *sys.argv[2:])


def _training(home: Home) -> list[str]:
    return ["maywant", "train", *([str(DATA)] if home == REAL else [])]


def _become(*command: str) -> NoReturn:
    os.execvp(command[0], command)


def _choose_shop() -> Home:
    """Its home. The environment is set so that every command works on that shop."""
    # A mistyped SHOP_DATA mounts an empty folder, which must be an error and not a simulation.
    if os.environ["SHOP_DATA"] or any(DATA.iterdir()) or open_home(REAL.path).registry().active:
        if (config := DATA / "maywant.toml").exists():
            os.environ["MAYWANT_CONFIG"] = str(config)
        return REAL
    os.environ.update(
        MAYWANT_HOME=str(SIMULATED.path),
        MAYWANT_REDIS_PREFIX="simulated",
        MAYWANT_API_KEY="",
        MAYWANT_ADMIN_KEY="",
    )
    return SIMULATED


if __name__ == "__main__":
    services = {it.__name__: it for it in (trainer, retrainer, api, storefront)}
    try:
        services[sys.argv[1]](open_home(_choose_shop().path))
    except (MaywantError, OSError) as error:
        sys.exit(f"maywant: {error}")
