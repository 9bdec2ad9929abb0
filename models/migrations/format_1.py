"""A home of format 1, which kept its controls in controls.jsonl and its registry in releases.json.

Its store, keys.json and source.json are read as they are, and so is a log without addresses.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Final, Self

import orjson
import sqlalchemy as sa

from maywant.models.api.experiments import Experiment
from maywant.models.api.rules import Rule
from maywant.models.catalogue.indexing import TEXT_FIELDS
from maywant.models.catalogue.updates import PRESENT, ItemChanges, with_rows_applied
from maywant.models.controls.experiments import insert_experiment
from maywant.models.controls.item_updates import write_changes
from maywant.models.core.errors import HomeError
from maywant.models.core.keys import key
from maywant.models.migrations import format_1_releases
from maywant.models.migrations.format_1_addresses import Addresses
from maywant.models.migrations.format_1_experiments import stored_experiments
from maywant.models.migrations.staging import Staging
from maywant.models.storage import schema
from maywant.models.storage.database import in_file, next_revision, signed
from maywant.models.storage.documents import Document, check_format, damage
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.home import Home
from maywant.models.storage.registry import RegisteredRelease, Registry

LOCKS: Final = ("ledger", "controls")  # that its writers took
_REGISTRY, _CONTROLS = "releases.json", "controls.jsonl"
# Left in place of both, so that an old worker stops with an error and acknowledges no control.
_MARKER = b'{"format":2}\n'


class _Registry(Document):
    home_id: str | None = None
    releases: list[RegisteredRelease] = []
    activations: list[str] = []


def is_format_1(home: Home) -> bool:
    for path in (home.path / _REGISTRY, home.path / _CONTROLS):
        with suppress(FileNotFoundError), path.open("rb") as file:
            if file.readline() != _MARKER:
                return True
    return False


def stage(home: Home, staging: Staging) -> None:
    if home.database_file.exists():
        raise HomeError(
            f"{home.path} has both {home.database_file.name} and older controls. Restore a backup "
            "into an empty folder."
        )
    listed = home.path / _REGISTRY
    registry = _Registry.read(listed) if listed.exists() else _Registry()
    controls = _Controls.read(home.path / _CONTROLS)
    for name in (_CONTROLS, _REGISTRY):
        staging.draft(home.path / name).write_bytes(_MARKER)
    addresses = Addresses(home)
    for release in registry.releases:
        format_1_releases.stage(home.release_folder(release.id), staging, addresses)
    addresses.stage_log(staging)
    for address, hashed in addresses.hashes.items():
        controls.apply({"kind": "merge", "shopper": key(address), "into": key(hashed)})
    tests = list(stored_experiments(EventLog(home), controls.experiment))
    database = in_file(staging.draft(home.database_file), partial(home.lock, "staged"))
    with database.writing() as connection:
        if registry.home_id:
            connection.execute(schema.state.update().values(home_id=registry.home_id))
        Registry(registry.releases, registry.activations).write(connection)
        controls.write(connection)
        for test in tests:
            insert_experiment(connection, test)


def _item_row(row: dict[str, Any]) -> dict[str, Any]:
    """Any row added an unknown item, and a null erased a value. Now neither does."""
    given = {name: value for name, value in row.items() if value is not None}
    return given | ({PRESENT: True} if given.keys() & {*TEXT_FIELDS} else {})


@dataclass
class _Controls:
    """What the lines of controls.jsonl add up to."""

    rules: dict[str, Rule] = field(default_factory=dict)
    items: ItemChanges = field(default_factory=dict)
    accounts: dict[int, int] = field(default_factory=dict)
    merged: dict[int, list[int]] = field(default_factory=dict)  # by account, oldest first
    deleted: dict[int, int] = field(default_factory=dict)
    unerased: set[int] = field(default_factory=set)
    experiment: Experiment | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        controls = cls()
        try:
            with suppress(FileNotFoundError), path.open("rb") as file:
                check_format(orjson.loads(file.readline())["format"], 1, path)
                # Half a line is from a writer that died before it acknowledged anything.
                for line in (line for line in file if line.endswith(b"\n")):
                    controls.apply(orjson.loads(line))
        except (ValueError, KeyError, TypeError) as error:
            raise HomeError(f"{path} is damaged: {damage(error)}") from None
        return controls

    def apply(self, record: dict[str, Any]) -> None:
        match record["kind"]:
            case "rule":
                self.rules.pop(record["id"], None)
                self.rules |= {record["id"]: Rule(**record["rule"])} if record["rule"] else {}
            case "items":
                rows = map(_item_row, record["items"])
                self.items |= with_rows_applied(self.items, rows, record["time"])
            case "merge":
                shopper, into = (
                    self.accounts.get(key, key) for key in (record["shopper"], record["into"])
                )
                if shopper != into:
                    moved = [shopper, *self.merged.pop(shopper, ())]
                    self.merged.setdefault(into, []).extend(moved)
                    self.accounts.update(dict.fromkeys(moved, into))
            case "delete":
                for shopper in record["shoppers"]:
                    self.deleted[shopper] = record["time"]
                    self.accounts.pop(shopper, None)
                    self.merged.pop(shopper, None)
                self.unerased.update(record["shoppers"])
            case "erased":
                self.unerased.difference_update(record["shoppers"])
            case "experiment":
                self.experiment = (
                    Experiment(**record["experiment"]) if record["experiment"] else None
                )

    def write(self, connection: sa.Connection) -> None:
        def insert(table: sa.Table, rows: Iterable[tuple[Any, ...]]) -> None:
            if named := [dict(zip(table.c.keys(), row, strict=False)) for row in rows]:
                connection.execute(table.insert(), named)

        first = next_revision(connection, schema.rules, len(self.rules))
        rules = enumerate(self.rules.items(), first)
        insert(schema.rules, ((name, it.model_dump_json(), number) for number, (name, it) in rules))
        write_changes(connection, self.items)
        # A compacted file has no times for its merges, so they keep only their order.
        merges = (
            (signed(shopper), signed(account), place)
            for account, shoppers in self.merged.items()
            for place, shopper in enumerate(shoppers, 1)
        )
        insert(schema.merges, merges)
        deletions = (
            (signed(shopper), time, 0, shopper not in self.unerased)
            for shopper, time in self.deleted.items()
        )
        insert(schema.deletions, deletions)
