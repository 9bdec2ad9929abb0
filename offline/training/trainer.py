"""`maywant train`: read, build a release, and publish it if it is no worse."""

import shutil
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import Timeout
from xxhash import xxh3_64_hexdigest

from maywant.models.controls.identities import is_deleted
from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.errors import DataError, HomeError, UnreachableError
from maywant.models.core.pseudonyms import Pseudonyms
from maywant.models.releases.manifest import (
    MANIFEST,
    Manifest,
    manifest_of,
    verified_folder,
    verified_manifest,
)
from maywant.models.settings import Settings
from maywant.models.storage.documents import Document
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.files import sync
from maywant.models.storage.home import Home
from maywant.models.storage.registry import RegisteredRelease
from maywant.offline.dataset.sources import Sources, gather
from maywant.offline.evaluation.gate import Verdict
from maywant.offline.execution import workers
from maywant.offline.execution.progress import Progress
from maywant.offline.reading import read_data
from maywant.offline.reading.schema import ShopData
from maywant.offline.training.fresh_start import reason_against
from maywant.offline.training.pipeline import Run, build_release, prepare

_FULL_BYTES = 2**20
_REMEMBERED, _MODELS = "source.json", "models"


class Remembered(Document):
    """Where the shop's files are, and when their catalogue last changed."""

    data: Path
    mapping: dict[str, Any]
    catalogue_digest: str = ""
    catalogue_since: int = 0


@dataclass(frozen=True)
class Outcome:
    release: str
    manifest: Manifest
    verdict: Verdict


def train(
    home: Home,
    settings: Settings,
    progress: Progress,
    data: Path | None = None,
    *,
    full: bool = False,
) -> Outcome:
    with _alone_in(home) as scratch, workers.started(settings.dask_address) as pool:
        with progress.stage("Reading the data"):
            remembered, sources = _read(home, settings, data, progress)
        active = _usable_active(home, progress)
        fine_tune = not full and _can_go_on(active, remembered, home, settings, progress)
        run = Run(
            settings, pool, scratch, progress, active, fine_tune, downloads=home.fetch(_MODELS)
        )
        prepared = prepare(sources, run)
        if home.bucket:
            home.bucket.upload(home.path / _MODELS, _MODELS, but=home.bucket.sizes(_MODELS))
        now_listed = sources.now_listed
        del sources
        release, verdict = build_release(prepared, run)
        _publish(home, run.draft, release, verdict)
        if verdict.accepted:
            home.files.write(_REMEMBERED, remembered.as_bytes())
            Controls(home).items.hand_over(now_listed, remembered.catalogue_since)
        _tidy(home, settings)
        return Outcome(release, manifest_of(home, release), verdict)


@contextmanager
def _alone_in(home: Home) -> Iterator[Path]:
    """An empty scratch folder on the home's own disk, so that a release can be renamed in."""
    held, scratch = ExitStack(), home.path.resolve() / "scratch"
    try:
        held.enter_context(home.lease("train", wait=False))
    except Timeout:
        raise HomeError(
            f"Another training is running in {home.storage_url or home.path}."
        ) from None
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        yield scratch
    except Exception as error:
        # Each library has its own error for this, and few of them name the cause.
        if shutil.disk_usage(home.path).free < _FULL_BYTES:
            raise HomeError(f"The disk that holds {home.path} is full.") from error
        if isinstance(error, BrokenProcessPool):
            raise HomeError("A training process was killed, perhaps for lack of memory.") from error
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        held.close()


def _remembered(home: Home) -> Remembered | None:
    return home.document(Remembered, _REMEMBERED)


def remembered_data(home: Home) -> Path | None:
    return source.data if (source := _remembered(home)) else None


def _read(
    home: Home, settings: Settings, folder: Path | None, progress: Progress
) -> tuple[Remembered, Sources]:
    before = _remembered(home)
    if folder is None and before is None:
        raise DataError("Name the folder of your exports: maywant train DATA --home HOME")
    source = before
    if source is None or (folder and folder.resolve() != source.data):
        source = Remembered(data=Path(folder or "").resolve(), mapping={})
    source = source.model_copy(update={"mapping": settings.data or source.mapping})
    data, summary = read_data(source.data, source.mapping)
    for note in summary.notes():
        progress.say(note)
    # A copied or touched file is not newer than the updates since; only a changed one is.
    source.catalogue_digest = _digest(data)
    is_same = before is not None and before.catalogue_digest == source.catalogue_digest
    source.catalogue_since = (
        before.catalogue_since if before and is_same else clock.micros(data.items_changed_at)
    )
    with EventLog(home).reading() as log:
        rows = log.collect()
    controls = Controls(home)
    identities, updates = controls.identities.everyone(), controls.items.pages()
    # A file that was restored from a backup may have deleted shoppers again.
    if len(restored := rows.filter(gone := is_deleted(identities.deletions))["shopper"].unique()):
        EventLog(home).remove(gone, of=restored.to_list())
    sources = gather(
        data, rows, identities, updates, source.catalogue_since, Pseudonyms(home.secret)
    )
    sources = replace(sources, approved=controls.current().approved)
    if sources.future_events:
        progress.say(f"Left out {sources.future_events:,} events that are dated in the future.")
    return source, sources


def _digest(data: ShopData) -> str:
    return xxh3_64_hexdigest(data.items.sort("item_id").write_csv().encode())


def _usable_active(home: Home, progress: Progress) -> Path | None:
    if not (active := (registry := home.registry()).active):
        return None
    try:
        verified_folder(home, active)
        for release in registry.releases:  # a fine-tune and the gate read its ancestors too
            home.fetch(f"releases/{release.id}")
    except UnreachableError:
        raise
    except HomeError as error:
        progress.say(f"{error} Training afresh.")
        return None
    return home.release_folder(active).resolve()


def _can_go_on(
    active: Path | None, source: Remembered, home: Home, settings: Settings, progress: Progress
) -> bool:
    if not active or not (before := _remembered(home)):
        return False
    reason = reason_against(Manifest.read(active / MANIFEST), settings.for_model())
    if (before.data, before.mapping) != (source.data, source.mapping):
        reason = "DATA or its mapping has changed"
    if reason:
        progress.say(f"Training afresh: {reason}.")
    return not reason


def _publish(home: Home, draft: Path, release: str, verdict: Verdict) -> None:
    for path in [*draft.rglob("*"), draft]:
        sync(path)
    if home.bucket:
        home.bucket.upload(draft, f"releases/{release}")
    folder = home.release_folder(release)
    folder.parent.mkdir(exist_ok=True)
    try:
        verified_manifest(folder)
    except HomeError:
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        sync(folder.parent)
    with home.editing_registry() as registry:
        new = RegisteredRelease(release, datetime.now(UTC), verdict.reason)
        registry.releases = [*(other for other in registry.releases if other.id != release), new]
        if verdict.accepted:
            registry.activate(release)


def _tidy(home: Home, settings: Settings) -> None:
    experiment = Controls(home).experiments.running()
    home.prune(settings.keep_releases, experiment.releases if experiment else ())
