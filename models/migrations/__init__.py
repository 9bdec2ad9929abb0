"""Brings a home that a released version wrote to today's form."""

from contextlib import ExitStack
from pathlib import Path

from filelock import Timeout

from maywant.models.core.errors import HomeError
from maywant.models.migrations import format_1
from maywant.models.migrations.staging import Staging
from maywant.models.storage.home import Home


def open_home(path: Path) -> Home:
    """Every command starts here. An upgrade that a crash cut short is redone or finished."""
    home, staging = Home(path), Staging(path)
    if not (staging.folder.exists() or format_1.is_format_1(home)):
        return home
    with home.lock("upgrade"), ExitStack() as held:
        staging.finish()
        if format_1.is_format_1(home):
            try:
                held.enter_context(home.lock("train").acquire(blocking=False))
            except Timeout:
                raise HomeError(f"{path} cannot be upgraded while a training runs there.") from None
            for name in format_1.LOCKS:
                held.enter_context(home.lock(name))
            format_1.stage(home, staging)
            staging.commit()
            staging.finish()
    return home
