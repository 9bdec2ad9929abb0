"""The A/B tests, running and stopped."""

from dataclasses import dataclass
from typing import Final

import polars as pl
import sqlalchemy as sa

from maywant.models.api.experiments import Experiment
from maywant.models.core import clock
from maywant.models.core.errors import MaywantError
from maywant.models.storage.database import Database, frame_of, next_revision
from maywant.models.storage.schema import experiments, participants

PARTICIPANTS: Final = pl.Schema(
    {"account": pl.UInt64(), "arm": pl.String(), "switched": pl.Boolean(), "revenue": pl.Float64()}
    | dict.fromkeys(
        ("first", "last", "shown", "tapped", "impressions", "clicks", "unpriced"), pl.Int64()
    )
)
_IS_RUNNING = experiments.c.stopped.is_(None)
_ROWS_AT_ONCE = 2_000


class ExperimentConflictError(MaywantError):
    """The request is about another test than the one that it would change."""


@dataclass(frozen=True)
class StoredExperiment:
    experiment: Experiment
    started: int
    stopped: int | None = None
    settled: bool = False  # its participants' totals are stored


@dataclass(frozen=True)
class ExperimentTable:
    database: Database

    def all(self) -> list[StoredExperiment]:
        """Newest first."""
        return self._where(sa.true())

    def running(self) -> Experiment | None:
        return next((it.experiment for it in self._where(_IS_RUNNING)), None)

    def unsettled(self, stopped_before: int) -> list[StoredExperiment]:
        return self._where(~experiments.c.settled & (experiments.c.stopped < stopped_before))

    def _where(self, which: sa.ColumnElement[bool]) -> list[StoredExperiment]:
        query = experiments.select().where(which).order_by(experiments.c.started.desc())
        return [
            StoredExperiment(Experiment.model_validate_json(text), *rest)
            for _, text, *rest in self.database.rows(query)
        ]

    def start(self, experiment: Experiment, now: int, *, replace: bool = True) -> None:
        """In place of any that is running. Starting the running one again changes nothing."""
        with self.database.writing() as connection:
            for same in self._where(experiments.c.name == experiment.name):
                if same.stopped is not None:
                    raise ExperimentConflictError("an earlier test had it. Use a new name.")
                if same.experiment.arms != experiment.arms:
                    raise ExperimentConflictError("other arms would move shoppers. Use a new name.")
                return
            if not replace and self.running():
                raise ExperimentConflictError("another test is running.")
            _stop(connection, now)
            started = experiment.model_copy(update={"started": clock.moment(now)})
            insert_experiment(connection, StoredExperiment(started, now))

    def stop(self, now: int, name: str | None = None) -> None:
        """With a `name`, only that test."""
        with self.database.writing() as connection:
            if name is not None and (running := self.running()) and running.name != name:
                raise ExperimentConflictError("another test is running.")
            _stop(connection, now)

    def settle(self, test: StoredExperiment, shoppers: pl.DataFrame) -> None:
        """Store its PARTICIPANTS, in parts so that no request waits long. It can be repeated."""
        account = pl.col("account").reinterpret(signed=True)
        rows = shoppers.select(PARTICIPANTS.names()).with_columns(account, experiment=test.started)
        with self.database.writing() as connection:
            connection.execute(participants.delete().filter_by(experiment=test.started))
        for part in rows.sort("account").iter_slices(_ROWS_AT_ONCE):
            with self.database.writing() as connection:
                connection.execute(participants.insert(), part.to_dicts())
        with self.database.writing() as connection:
            connection.execute(
                experiments.update().filter_by(started=test.started).values(settled=True)
            )
            next_revision(connection, experiments)

    def participants(self, test: StoredExperiment) -> pl.DataFrame:
        query = sa.select(*participants.c[tuple(PARTICIPANTS)]).filter_by(experiment=test.started)
        return frame_of(self.database.source.pages(query), PARTICIPANTS)


def insert_experiment(connection: sa.Connection, test: StoredExperiment) -> None:
    row = (test.experiment.name, test.experiment.model_dump_json(), test.started, test.stopped)
    connection.execute(experiments.insert().values(row))
    next_revision(connection, experiments)


def _stop(connection: sa.Connection, now: int) -> None:
    connection.execute(experiments.update().where(_IS_RUNNING).values(stopped=now))
    next_revision(connection, experiments)
