"""HOME: the folder with everything that must outlive the store."""

import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from filelock import FileLock

from maywant.models.storage.database import Database
from maywant.models.storage.documents import Document
from maywant.models.storage.registry import Registry


class _Secret(Document):
    secret: str


@dataclass(frozen=True)
class Home:
    path: Path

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
        """It hashes e-mail addresses and signs tokens. Created at its first use."""
        path = self.path / "secret.json"
        with self.lock("secret"):
            if not path.exists():
                _Secret(secret=secrets.token_hex(32)).write(path, mode=0o600)
        return _Secret.read(path).secret.encode()

    def release_folder(self, release: str) -> Path:
        return self.path / "releases" / release

    def lock(self, name: str) -> FileLock:
        """Held by one thread of one process at a time, and freed if that process dies."""
        # A new home holds shoppers' data, so only its owner may look in.
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        return FileLock(self.path / "locks" / f"{name}.lock")

    @cached_property
    def database(self) -> Database:
        """Created at its first use."""
        return Database(self.database_file, partial(self.lock, "controls"))

    def registry(self) -> Registry:
        return Registry.read(self.database) if self.database_file.exists() else Registry()

    @contextmanager
    def editing_registry(self) -> Iterator[Registry]:
        with self.lock("registry"):
            registry = self.registry()
            yield registry
            with self.database.writing() as connection:
                registry.write(connection)

    def prune(self, keep: int, in_use: Collection[str]) -> None:
        """Remove all but the newest `keep` releases, the last two active ones and those in use."""
        with self.editing_registry() as registry:
            kept = {*in_use, *registry.activations[-2:], *(e.id for e in registry.releases[-keep:])}
            registry.releases = [it for it in registry.releases if it.id in kept]
            registry.activations = [release for release in registry.activations if release in kept]
        for folder in (self.path / "releases").iterdir():
            if folder.name not in kept:
                shutil.rmtree(folder, ignore_errors=True)
