"""All the controls of a home, and the few that every request needs."""

from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from maywant.models.api.experiments import Experiment
from maywant.models.api.rules import Rule
from maywant.models.controls.approvals import ApprovalTable
from maywant.models.controls.experiments import ExperimentTable
from maywant.models.controls.identities import IdentityTable
from maywant.models.controls.item_updates import ItemUpdateTable
from maywant.models.controls.rules import RuleTable
from maywant.models.storage import schema
from maywant.models.storage.home import Home
from maywant.models.text.normalization import query_key


class Revisions(NamedTuple):
    rules: int
    approvals: int
    experiments: int
    item_updates: int
    deletions: int


_REVISIONS = sa.select(*schema.state.c[Revisions._fields])


@dataclass(frozen=True)
class InForce:
    revisions: Revisions
    rules: dict[str, Rule]  # the same object until a rule changes
    approved: frozenset[int]  # keys of queries
    experiment: Experiment | None


class Controls:
    def __init__(self, home: Home) -> None:
        self._database = database = home.database
        self.rules, self.experiments = RuleTable(database), ExperimentTable(database)
        self.items, self.identities = ItemUpdateTable(database), IdentityTable(database)
        self.approvals = ApprovalTable(database)
        self._in_force = InForce(Revisions(0, 0, 0, 0, 0), {}, frozenset(), None)

    def current(self) -> InForce:
        """As of this instant, at the cost of one look-up when nothing has changed."""
        known, now = self._in_force, Revisions(*self._database.look_up(_REVISIONS)[0])
        if now != known.revisions:
            rules = known.rules if now.rules == known.revisions.rules else self.rules.all()
            approved = known.approved
            if now.approvals != known.revisions.approvals:
                approved = frozenset(map(query_key, self.approvals.all()))
            known = self._in_force = InForce(now, rules, approved, self.experiments.running())
        return known
