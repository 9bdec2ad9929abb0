"""A home's releases, as its owner sees and chooses them."""

from dataclasses import replace

from maywant.models.api.replies import ReleaseInfo
from maywant.models.core.errors import HomeError
from maywant.models.releases.manifest import (
    Manifest,
    manifest_of,
    outdated_networks,
    verified_folder,
)
from maywant.models.storage.home import Home


def list_releases(home: Home) -> list[ReleaseInfo]:
    registry, found = home.registry(), []
    for release in reversed(registry.releases):
        info = ReleaseInfo(
            release.id, release.id == registry.active, release.trained_at, release.verdict
        )
        try:
            found.append(_described(info, manifest_of(home, release.id)))
        except HomeError as error:
            found.append(replace(info, verdict=str(error)))
    return found


def _described(info: ReleaseInfo, manifest: Manifest) -> ReleaseInfo:
    return replace(
        info,
        parent=manifest.parent,
        metrics=manifest.metrics,
        lacking=manifest.lacking,
        features={task: [use.name for use in uses] for task, uses in manifest.features.items()},
        outdated=outdated_networks(manifest),
    )


def activate(home: Home, release: str) -> None:
    with home.editing_registry() as registry:
        if release not in registry:
            raise HomeError("There is no release with this id. `maywant releases` lists them.")
        verified_folder(home, release)
        registry.activate(release)


def roll_back(home: Home) -> str:
    """Go back to the release that was active before this one, and return its id."""
    with home.editing_registry() as registry:
        if len(registry.activations) < 2:
            raise HomeError("No earlier release has been active, so there is none to go back to.")
        registry.activations.pop()
        verified_folder(home, registry.activations[-1])
        return registry.activations[-1]
