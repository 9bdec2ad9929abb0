"""The A/B tests."""

from dataclasses import dataclass

import sqlalchemy as sa

from maywant.models.api.experiments import Experiment
from maywant.models.core import clock
from maywant.models.storage.database import Database, next_revision
from maywant.models.storage.schema import experiments

_IS_RUNNING = experiments.c.stopped.is_(None)


@dataclass(frozen=True)
class ExperimentTable:
    database: Database

    def running(self) -> Experiment | None:
        rows = self.database.rows(experiments.select().where(_IS_RUNNING))
        return Experiment.model_validate_json(rows[0].experiment) if rows else None

    def start(self, experiment: Experiment) -> None:
        """In place of any that is running."""
        with self.database.writing() as connection:
            _stop(connection)
            connection.execute(experiments.delete().filter_by(name=experiment.name))
            row = (experiment.name, experiment.model_dump_json())
            connection.execute(experiments.insert().values(row))

    def stop(self) -> None:
        with self.database.writing() as connection:
            _stop(connection)


def _stop(connection: sa.Connection) -> None:
    connection.execute(experiments.update().where(_IS_RUNNING).values(stopped=clock.now()))
    next_revision(connection, experiments)
