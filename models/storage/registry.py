"""The release registry: which releases a home has, and the order in which they were activated."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

import sqlalchemy as sa

from maywant.models.core import clock
from maywant.models.storage import schema
from maywant.models.storage.database import Database, next_revision


@dataclass
class RegisteredRelease:
    id: str
    trained_at: datetime
    verdict: str  # how it compared with the release that was active then


@dataclass
class Registry:
    releases: list[RegisteredRelease] = field(default_factory=list)  # oldest first
    # The last is active, and the one before it is the way back.
    activations: list[str] = field(default_factory=list)

    def __contains__(self, release: str) -> bool:
        return any(it.id == release for it in self.releases)

    @property
    def active(self) -> str | None:
        return self.activations[-1] if self.activations else None

    def activate(self, release: str) -> None:
        self.activations = [*(other for other in self.activations if other != release), release]

    @classmethod
    def read(cls, database: Database) -> Self:
        rows = database.rows(schema.releases.select().order_by(schema.releases.c.number))
        activated = sorted((it.activation, it.id) for it in rows if it.activation is not None)
        return cls(
            [RegisteredRelease(it.id, clock.moment(it.trained_at), it.verdict) for it in rows],
            [release for _, release in activated],
        )

    def write(self, connection: sa.Connection) -> None:
        connection.execute(schema.releases.delete())
        next_revision(connection, schema.releases)
        places = {release: place for place, release in enumerate(self.activations)}
        for number, it in enumerate(self.releases):
            row = (number, it.id, clock.micros(it.trained_at), it.verdict, places.get(it.id))
            connection.execute(schema.releases.insert().values(row))
