"""The searches that staff have approved for cards, though the catalogue lacks their words."""

from dataclasses import dataclass

from maywant.models.storage.database import Database, next_revision, signed
from maywant.models.storage.schema import approvals
from maywant.models.text.normalization import display, query_key


@dataclass(frozen=True)
class ApprovalTable:
    database: Database

    def all(self) -> list[str]:
        return sorted(row.query for row in self.database.rows(approvals.select()))

    def put(self, query: str, *, approved: bool) -> None:
        key = signed(query_key(query))
        with self.database.writing() as connection:
            connection.execute(approvals.delete().filter_by(key=key))
            if approved:
                connection.execute(approvals.insert().values((key, display(query))))
            next_revision(connection, approvals)
