"""A throwaway copy of the home that `commands` trained, served by one worker."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.traffic import Connection, Requests, Traffic
from maywant.models.releases.manifest import MANIFEST, Manifest
from maywant.models.storage.home import Home
from tests.parts import Redis, Service

STORES = ("Redis", "SQLite")


@dataclass(frozen=True)
class Served:
    home: Home
    service: Service
    redis: Redis | None
    traffic: Traffic
    questions: Requests


def _link_releases(source: str, target: str) -> None:
    """They are large and never change; the database does."""
    (os.link if f"{os.sep}releases{os.sep}" in source else shutil.copy)(source, target)


@contextmanager
def served(folder: Path, store: str) -> Iterator[Served]:
    """The shoppers who ask have their histories in the store."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(dir=folder)))
        home = Home(
            shutil.copytree(folder / "home", scratch / "home", copy_function=_link_releases)
        )
        redis = stack.enter_context(Redis(scratch / "redis")) if store == "Redis" else None
        options = ["--redis-url", redis.url] if redis else []
        service = stack.enter_context(Service(home.path, *options, drain_seconds=5))
        traffic, connection = Traffic(folder / "data"), Connection(service)
        for history in traffic.histories():
            connection.send(history)
        manifest = Manifest.read(home.release_folder(home.registry().active) / MANIFEST)
        yield Served(
            home, service, redis, traffic, traffic.questions("cvr" not in manifest.lacking)
        )


def private_megabytes(service: Service) -> float:
    """Pages of the mapped release are shared between workers, and are not counted."""
    memory = psutil.Process(service.process.pid).memory_info()
    return (memory.rss - memory.shared) / 1e6
