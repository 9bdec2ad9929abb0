"""A home's releases, as its owner sees and chooses them."""

from models.errors import HomeError
from models.home import Home
from models.release import MANIFEST, Manifest, verified_manifest
from models.replies import ReleaseInfo


def list_releases(home: Home) -> list[ReleaseInfo]:
    ledger, found = home.ledger(), []
    for entry in reversed(ledger.releases):
        known = (entry.id, entry.id == ledger.active, entry.trained_at)
        try:
            manifest = Manifest.read(home.release_folder(entry.id) / MANIFEST)
            learned = (manifest.parent, manifest.metrics, manifest.lacking)
            found.append(ReleaseInfo(*known, entry.verdict, *learned))
        except HomeError as error:
            found.append(ReleaseInfo(*known, str(error)))
    return found


def activate(home: Home, release: str) -> None:
    with home.editing_ledger() as ledger:
        if release not in {entry.id for entry in ledger.releases}:
            raise HomeError("There is no release with this id. `maywant releases` lists them.")
        verified_manifest(home.release_folder(release))
        ledger.activate(release)


def roll_back(home: Home) -> str:
    """Go back to the release that was active before this one, and return its id."""
    with home.editing_ledger() as ledger:
        if len(ledger.activations) < 2:
            raise HomeError("No earlier release has been active, so there is none to go back to.")
        ledger.activations.pop()
        verified_manifest(home.release_folder(ledger.activations[-1]))
        return ledger.activations[-1]
