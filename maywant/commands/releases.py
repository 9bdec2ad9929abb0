"""`maywant releases`."""

from rich.console import Console
from rich.table import Column, Table

from maywant.commands.terminal import table_of
from maywant.models.core.errors import HomeError
from maywant.models.releases import listing
from maywant.models.releases.manifest import manifest_of
from maywant.models.storage.home import Home


def show(home: Home) -> None:
    table = Table("", Column("release", no_wrap=True), "trained (UTC)", "from", "verdict")
    for release in listing.list_releases(home):
        mark, trained = "active" if release.active else "", f"{release.trained_at:%Y-%m-%d %H:%M}"
        table.add_row(mark, release.id, trained, release.parent or "scratch", release.verdict)
    Console(markup=False).print(table if table.row_count else f"{home.path} has no release.")


def activate(home: Home, release: str) -> None:
    listing.activate(home, release)
    print(f"Release {release} is active.")


def roll_back(home: Home) -> None:
    print(f"Release {listing.roll_back(home)} is active again.")


def show_features(home: Home, release: str | None) -> None:
    registry = home.registry()
    if (release := release or registry.active) is None or release not in registry:
        raise HomeError("There is no such release. `maywant releases` lists them.")
    manifest = manifest_of(home, release)
    rows = [
        (task if place == 0 else "", use.name, use.version, ", ".join(use.tables))
        for task, uses in manifest.features.items()
        for place, use in enumerate(uses)
    ]
    table = table_of(rows, "network", "feature", "version", "tables")
    Console().print(table if rows else f"Release {release} has no network.")
