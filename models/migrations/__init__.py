"""Brings a home that a released version wrote to today's form."""

from contextlib import ExitStack
from pathlib import Path

from filelock import Timeout

from maywant.models.core.errors import HomeError
from maywant.models.migrations import format_1
from maywant.models.migrations.staging import Staging
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.models.storage.sharing import check_sharing


def open_home(path: Path, settings: Settings | None = None) -> Home:
    """Every command starts here."""
    home = home_at(path, settings) if settings else Home(path)
    upgrade(Home(path, given_secret=home.given_secret))
    check_sharing(home)
    return home


def home_at(path: Path, settings: Settings) -> Home:
    url, secret = (it and it.get_secret_value() for it in (settings.database_url, settings.secret))
    return Home(path, url or None, settings.storage_url, secret or None)


def upgrade(home: Home) -> None:
    """One that a crash cut short is redone or finished."""
    path, staging = home.path, Staging(home.path)
    if not (staging.folder.exists() or format_1.is_format_1(home)):
        return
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
