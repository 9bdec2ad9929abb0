"""HOME: everything that must outlive the store. On many machines, its folder is only a cache."""

import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from maywant.models.core.errors import HomeError, SettingsError, UnreachableError
from maywant.models.storage import postgres
from maywant.models.storage.database import Database, in_file
from maywant.models.storage.documents import Document
from maywant.models.storage.folders import Bucket, Files, Folder
from maywant.models.storage.mirror import Mirror
from maywant.models.storage.registry import Registry


class _Secret(Document):
    secret: str


@dataclass(frozen=True)
class Home:
    path: Path
    database_url: str | None = field(default=None, repr=False)
    storage_url: str | None = None
    given_secret: str | None = field(default=None, repr=False)

    @property
    def shares_no_folder(self) -> bool:
        return bool(self.database_url and self.storage_url)

    @property
    def database_file(self) -> Path:
        return self.path / "controls.sqlite"

    @property
    def log_folder(self) -> Path:
        return self.path / "log"

    @property
    def store_file(self) -> Path:
        return self.path / "store.sqlite"

    @property
    def keys_file(self) -> Path:
        return self.path / "keys.json"

    @cached_property
    def secret(self) -> bytes:
        """It hashes e-mail addresses and signs tokens. Unless given, created at its first use."""
        path, given = self.path / "secret.json", self.given_secret
        if self.shares_no_folder and not given:
            raise SettingsError(
                "With database_url and storage_url, set `secret` alike on every machine: "
                + (f"the one in {path}." if path.exists() else "32 random characters or more.")
            )
        with self.lock("secret"):
            # A given one too, or a command that lacked the setting would make up another.
            if not (self.shares_no_folder or path.exists()):
                _Secret(secret=given or secrets.token_hex(32)).write(path, mode=0o600)
        stored = _Secret.read(path).secret if path.exists() or not given else given
        if given and given != stored:
            raise SettingsError(f"`secret` differs from the one in {path}, which has been used.")
        return stored.encode()

    def lock(self, name: str) -> FileLock:
        """Held by one thread of one process in this folder, and freed if that process dies."""
        # A new home holds shoppers' data, so only its owner may look in.
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        return FileLock(self.path / "locks" / f"{name}.lock", poll_interval=0.005)

    @contextmanager
    def lease(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """A lock that holds on every machine. Without `wait`, it may raise filelock's Timeout."""
        with self._held(name, wait=wait):
            if self.database_url:
                self.database.catch_up()
            yield

    @contextmanager
    def _held(self, name: str, *, wait: bool = True) -> Iterator[None]:
        with self.lock(name).acquire(blocking=wait), ExitStack() as held:
            if self.database_url:
                held.enter_context(postgres.lease(self._server, name, wait=wait))
            yield

    @cached_property
    def _server(self) -> sa.Engine:
        return postgres.engine_for(self.database_url or "")

    @cached_property
    def database(self) -> Database:
        """Created at its first use."""
        lock = partial(self._held, "controls")
        if not self.database_url:
            return in_file(self.database_file, lock)
        source = Database(self._server, postgres.NAME, lock)
        mirror = Mirror(source, self.path / "mirror.sqlite", partial(self.lock, "mirror"))
        try:
            source.create_if_empty()
            mirror.catch_up()
        except UnreachableError:
            if not Registry.read(mirror).releases:
                raise
        return mirror

    @property
    def has_database(self) -> bool:
        return bool(self.database_url) or self.database_file.exists()

    def registry(self) -> Registry:
        return Registry.read(self.database) if self.has_database else Registry()

    @contextmanager
    def editing_registry(self) -> Iterator[Registry]:
        with self.lease("registry"):
            registry = self.registry()
            yield registry
            with self.database.writing() as connection:
                registry.write(connection)

    @cached_property
    def bucket(self) -> Bucket | None:
        return Bucket(self.storage_url) if self.storage_url else None

    @property
    def files(self) -> Files:
        return self.bucket or Folder(self.path)

    def document[Kind: Document](self, kind: type[Kind], name: str) -> Kind | None:
        data = self.files.read(name)
        return None if data is None else kind.parse(data, self.files.address(name))

    def fetch(self, folder: str) -> Path:
        """Its place here. It is copied from the storage, unless that has been done."""
        path, draft = self.path / folder, self.path / "fetching"
        if self.bucket and not path.exists():
            with self.lock("fetch"):
                if not path.exists():
                    self.bucket.download(folder, draft)
                    path.parent.mkdir(exist_ok=True)
                    if draft.exists():
                        draft.rename(path)
        return path

    def release_folder(self, release: str) -> Path:
        return self.path / "releases" / release

    @contextmanager
    def release(self, release: str) -> Iterator[Path]:
        """Its folder. A fetched copy that proves unusable is fetched again the next time."""
        try:
            yield self.fetch(f"releases/{release}")
        except HomeError:
            if self.bucket:
                shutil.rmtree(self.release_folder(release), ignore_errors=True)
            raise

    def prune(self, keep: int, in_use: Collection[str]) -> None:
        """Remove all but the newest `keep` releases, the last two active ones and those in use."""
        with self.editing_registry() as registry:
            kept = {*in_use, *registry.activations[-2:], *(e.id for e in registry.releases[-keep:])}
            registry.releases = [it for it in registry.releases if it.id in kept]
            registry.activations = [release for release in registry.activations if release in kept]
        self.drop_folders(but=kept)
        for name in self.bucket.sizes("releases") if self.bucket else ():
            if name.split("/")[1] not in kept:
                self.files.delete(name)

    def drop_folders(self, but: Collection[str]) -> None:
        """Of releases, on this machine."""
        for folder in (self.path / "releases").glob("*"):
            if folder.name not in but:
                shutil.rmtree(folder, ignore_errors=True)
