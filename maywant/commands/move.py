"""`maywant move`."""

from contextlib import ExitStack
from pathlib import Path

from filelock import Timeout

from maywant.models.controls.in_force import Controls
from maywant.models.core.errors import HomeError
from maywant.models.migrations import home_at, upgrade
from maywant.models.settings import Settings
from maywant.models.storage.sharing import as_last_used, in_use, move
from maywant.service.events.archive import drain_embedded_leftovers


def run(path: Path, settings: Settings) -> None:
    target = home_at(path, settings)
    upgrade(source := as_last_used(target))
    if not source.registry().releases:
        raise HomeError(f"{path} has no release, so there is nothing to move.")
    with in_use(source, alone=True), ExitStack() as held:
        try:
            held.enter_context(source.lock("train").acquire(blocking=False))
        except Timeout:
            raise HomeError(f"{path} cannot be moved while a training runs there.") from None
        drain_embedded_leftovers(source, Controls(source))
        move(source, target)
    print(f"{path} has moved. Give every command the same settings from now on.")
