"""Keeps a home's folder, database and storage from being used with another's, and moves a home."""

import fcntl
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from maywant.models.core.errors import HomeError, SettingsError, UnreachableError
from maywant.models.storage import schema
from maywant.models.storage.documents import Document
from maywant.models.storage.home import Home

_RECORD = "sharing.json"
_URLS = ("database_url", "storage_url")
_FOLDERS = ("releases", "log", "models")
_MOVE = "`maywant move` takes it there."


class _Sharing(Document):
    """It is kept with the shared files, and in each machine's folder."""

    home_id: str
    urls: list[str]  # the settings' names
    secret: str  # its hash

    @classmethod
    def of(cls, home: Home) -> _Sharing:
        secret = hashlib.sha256(home.secret).hexdigest()
        return cls(home_id=home.database.home_id, urls=_urls(home), secret=secret)


def _urls(home: Home) -> list[str]:
    return [name for name in _URLS if getattr(home, name)]


def as_last_used(home: Home) -> Home:
    """Without the URLs that its folder has not been used with."""
    path = home.path / _RECORD
    used = _Sharing.read(path).urls if path.exists() else []
    if lacking := [name for name in used if not getattr(home, name)]:
        raise SettingsError(f"{home.path} belongs to a home that needs {' and '.join(lacking)}.")
    database, storage = (getattr(home, name) if name in used else None for name in _URLS)
    return replace(home, database_url=database, storage_url=storage)


def check_sharing(home: Home) -> None:
    """Otherwise a wrong or missing setting would split the log, or lose deletions, unnoticed."""
    before = as_last_used(home)
    if not _urls(home):
        return
    if before != home and before.registry().releases:
        raise SettingsError(
            f"{home.path} has not been used with {' and '.join(_urls(home))}. {_MOVE}"
        )
    ours = _Sharing.of(home)
    try:
        found = home.document(_Sharing, _RECORD)
    except UnreachableError:
        if before != home:
            raise
        found = _Sharing.read(home.path / _RECORD)
    if found is None and not home.registry().releases:
        home.files.write(_RECORD, (found := ours).as_bytes())
    if found is None or (found.home_id, found.urls) != (ours.home_id, ours.urls):
        where = home.storage_url or home.path
        raise SettingsError(f"The files in {where} and this database are not of one home.")
    if found.secret != ours.secret:
        raise SettingsError("`secret` differs from the one that this home was set up with.")
    if before != home:
        ours.write(home.path / _RECORD)


@contextmanager
def in_use(home: Home, *, alone: bool = False) -> Iterator[None]:
    """Every worker holds this, so that a home cannot be moved from under it."""
    (folder := home.path / "locks").mkdir(parents=True, exist_ok=True)
    with (folder / "use.lock").open("a+") as file:
        try:
            fcntl.flock(file, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            reason = "is being served. Stop the service first" if alone else "is being moved"
            raise HomeError(f"{home.path} {reason}.") from None
        yield


def move(source: Home, target: Home) -> None:
    """Both have one folder. Until the record is written, a move can simply be repeated."""
    _ = target.secret
    is_new = {name: getattr(source, name) != getattr(target, name) for name in _URLS}
    if not any(is_new.values()):
        raise SettingsError("There is nowhere to move to: set database_url, storage_url or both.")
    # A home with a record there may have been served from there since.
    if is_new["storage_url"] and target.document(_Sharing, _RECORD):
        raise SettingsError(f"{target.storage_url} holds a home already. Name an empty place.")
    if is_new["database_url"]:
        _copy_database(source, target)
    if target.bucket and is_new["storage_url"]:
        for folder in _FOLDERS:
            target.bucket.upload(source.path / folder, folder)
        if data := source.files.read("source.json"):
            target.files.write("source.json", data)
    record = _Sharing.of(target)
    target.files.write(_RECORD, record.as_bytes())
    record.write(target.path / _RECORD)
    # Deletions would no longer reach these copies.
    if is_new["storage_url"]:
        shutil.rmtree(source.log_folder, ignore_errors=True)
    if is_new["database_url"]:
        source.database_file.unlink()
    if target.shares_no_folder:
        for path in source.path.glob(f"{source.store_file.name}*"):
            path.unlink()


def _copy_database(source: Home, target: Home) -> None:
    ours, theirs = source.database, target.database
    with theirs.writing() as connection:
        if theirs.state().home_id != ours.home_id and target.registry().releases:
            raise SettingsError("The database holds another home already. Name an empty one.")
        for table in schema.METADATA.sorted_tables:
            connection.execute(table.delete())
            for rows in ours.all_rows(table):
                connection.execute(table.insert(), [row._asdict() for row in rows])
