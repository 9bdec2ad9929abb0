"""What a release says of itself, and the checksums that vouch for it."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from xxhash import xxh3_128

from maywant.models.artifacts import TABLES
from maywant.models.core.errors import HomeError
from maywant.models.core.tasks import Part, Task
from maywant.models.features.contract import FeatureUse
from maywant.models.features.sets import CONVERSION, FEATURES, RETIRED
from maywant.models.settings import ModelSettings
from maywant.models.storage.documents import Document
from maywant.models.storage.home import Home

MANIFEST: Final = "manifest.json"
SEAL: Final = "manifest.xxh128"  # the manifest's checksum; the manifest has all the others


class Manifest(Document):
    format: int = 2
    settings: ModelSettings
    start: int  # the times of the oldest and the newest event
    end: int
    span: int  # of the data that the networks were first trained on
    position: int  # how much of the journal is included
    catalogue_since: int  # when the items files last changed; older updates are outdated
    tables: dict[str, int] = {}  # each that is here, with its version
    features: dict[Task, list[FeatureUse]] = {}  # of each network that is here
    parent: str | None = None  # the release that it was fine-tuned from
    fine_tunes: int = 0  # in a row, up to and including this release
    held_out_from: int | None = None  # the rankers have not learned from later events
    taps: int = 0  # tapped cards that it and its parents have learned from
    tap_rate: float = 0
    text_model: str | None = None  # its digest
    lacking: dict[Part, str] = {}  # for each that is not here, why
    metrics: dict[str, dict[str, float]] = {}  # on validation data, beside simple baselines
    checksums: dict[str, str] = {}

    def seal(self, folder: Path) -> str:
        """Write it there. Returns the id for a new release, which follows from its contents."""
        self.write(folder / MANIFEST)
        (folder / SEAL).write_text(digest := checksum(folder / MANIFEST))
        return digest[:12]


def manifest_of(home: Home, release: str) -> Manifest:
    """Without fetching the release."""
    path = home.release_folder(release) / MANIFEST
    found = None if path.exists() else home.document(Manifest, f"releases/{release}/{MANIFEST}")
    return found or Manifest.read(path)


def verified_folder(home: Home, release: str) -> Path:
    with home.release(release) as folder:
        verified_manifest(folder)
    return folder


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()


def checksums(folder: Path) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): checksum(path)
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.name not in (MANIFEST, SEAL)
    }


def verified_manifest(folder: Path) -> Manifest:
    """Of a release that is whole, and asks for nothing that this version does not know."""
    manifest, seal = Manifest.read(folder / MANIFEST), folder / SEAL
    sealed = seal.read_text(errors="replace") if seal.exists() else ""
    for name, expected in (manifest.checksums | {MANIFEST: sealed}).items():
        if not (path := folder / name).is_file() or checksum(path) != expected:
            state = "damaged" if path.exists() else "missing"
            raise HomeError(f"Release {folder.name} cannot be used: {name} is {state}.")
    if unknown := ", ".join(_unknown_parts(manifest)):
        raise HomeError(
            f"Release {folder.name} cannot be used: it needs {unknown}, which this maywant does "
            "not know. Upgrade maywant."
        )
    return manifest


def _unknown_parts(manifest: Manifest) -> Iterator[str]:
    for name, version in manifest.tables.items():
        if name not in TABLES or version != TABLES[name].version:
            yield f"version {version} of the table {name}"
    for task, uses in manifest.features.items():
        known = {feature.name: feature.version for feature in FEATURES[task]}
        for use in uses:
            if use.version > known.get(use.name, 0) and use.name not in RETIRED:
                yield f"version {use.version} of the feature {use.name} for {task}"


def outdated_networks(manifest: Manifest) -> dict[Task, str]:
    """Those that read a feature which has since changed or gone, and so cannot serve."""
    outdated: dict[Task, str] = {}
    for task in sorted(manifest.features, key=lambda task: task != "cvr"):
        current = {(feature.name, feature.version) for feature in FEATURES[task]}
        if "cvr" in outdated:
            current.discard((CONVERSION.name, CONVERSION.version))
        if gone := [
            it.name for it in manifest.features[task] if (it.name, it.version) not in current
        ]:
            outdated[task] = (
                f"This version no longer computes {', '.join(gone)} as the network learned it. "
                "The simple score serves until the next training."
            )
    return outdated


def has_todays_contract(manifest: Manifest) -> bool:
    """Whether a fresh training would have the same tables, and its networks the same features."""
    return manifest.tables.keys() == TABLES.keys() and all(
        [(use.name, use.version) for use in uses]
        == [(it.name, it.version) for it in FEATURES[task]]
        for task, uses in manifest.features.items()
    )
