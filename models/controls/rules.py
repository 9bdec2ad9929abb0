"""The block, pin and boost rules."""

from dataclasses import dataclass

import sqlalchemy as sa

from maywant.models.api.rules import Rule
from maywant.models.core.errors import MaywantError
from maywant.models.core.limits import MAX_RULES
from maywant.models.storage.database import Database, next_revision
from maywant.models.storage.schema import rules


class RuleConflictError(MaywantError):
    """One more would pass the limit, or its name is taken."""


@dataclass(frozen=True)
class RuleTable:
    database: Database

    def all(self) -> dict[str, Rule]:
        """By name, the last changed last."""
        rows = self.database.rows(rules.select().order_by(rules.c.revision))
        return {row.name: Rule.model_validate_json(row.rule) for row in rows}

    def put(self, name: str, rule: Rule | None, *, replace: bool = True) -> None:
        """None removes it."""
        with self.database.writing() as connection:
            if connection.execute(rules.delete().filter_by(name=name)).rowcount and not replace:
                raise RuleConflictError("A rule has this name already. Edit it, or choose another.")
            revision = next_revision(connection, rules)
            if rule is None:
                return
            if connection.execute(sa.select(sa.func.count(rules.c.name))).scalar_one() >= MAX_RULES:
                raise RuleConflictError(
                    f"There are {MAX_RULES:,} rules already. Delete some first."
                )
            connection.execute(rules.insert().values((name, rule.model_dump_json(), revision)))
