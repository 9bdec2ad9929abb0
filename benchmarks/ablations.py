"""The two papers' ablations on a shop's log: `python -m benchmarks.ablations suggest|cvr DATA`.

Each variant trains on the oldest four fifths of the events and answers the rest.
"""

import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.timing import say
from maywant.models.core.tasks import Task
from maywant.models.settings import Settings
from maywant.offline.dataset.sources import Sources, gather
from maywant.offline.evaluation.evaluation_set import evaluation_set
from maywant.offline.evaluation.metrics import difference, estimate, metric
from maywant.offline.evaluation.scoring import MODEL, score_cases
from maywant.offline.examples.replay import TimeFold
from maywant.offline.execution import workers
from maywant.offline.execution.progress import Progress
from maywant.offline.learning.jobs import FitJob
from maywant.offline.reading import read_data
from maywant.offline.training import pipeline

_TRAINED_SHARE = 0.8
RANKERS = {
    "wide features alone": {"sequence": False},
    "plain GRU": {"attention": False},
    "Attention-GRU": {"action_matrices": False, "time_decay": False},
    "  plus Eq. 11": {"time_decay": False},
    "  plus Eq. 12 (the default)": {},
}
# What compares a shopper's vectors with an item's needs both.
_COMPARING = {"topic_affinity", "similar_own_items", "collaborative_affinity", "level_affinity"}
# The settings, and the features that are left out.
HIERARCHIES = {
    "no graph": ({}, {"shopper_levels", "item_levels", *_COMPARING}),
    "one level": ({"levels": 1}, set()),
    "two levels": ({"levels": 2}, set()),
    "shopper side only": ({}, {"item_levels", *_COMPARING}),
    "item side only": ({}, {"shopper_levels", *_COMPARING}),
    "three levels (the default)": ({}, set()),
    "four levels": ({"levels": 4}, set()),
    "three levels, alpha 20": ({"alpha": 20}, set()),
}


@dataclass(frozen=True)
class Trial:
    job: FitJob
    fold: TimeFold
    questions: pl.DataFrame
    workers: workers.Workers

    def answers(self, **changes: Any) -> pl.DataFrame:
        job = self.job.model_copy(update=changes)
        self.workers.with_torch("maywant.offline.learning.fitting:fit", job).result()
        return score_cases(job.task, self.fold, self.questions)


@contextmanager
def trial(
    task: Task, sources: Sources, settings: Settings, without: Collection[str] = ()
) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as scratch, workers.started() as pool:
        shares = (*(_TRAINED_SHARE * share for share in pipeline.SNAPSHOTS), _TRAINED_SHARE)
        run = pipeline.Run(settings, pool, Path(scratch), Progress(quiet=True), snapshots=shares)
        prepared = pipeline.prepare(sources, run)
        corpus, manifest = prepared.corpus, prepared.manifest
        *earlier, last = pipeline.snapshots(prepared, run).folds
        known = replace(corpus, events=corpus.between(0, last.start))
        trainer = pipeline.network_trainer(known, earlier, manifest, run)
        features = {task: [use for use in trainer.features[task] if use.name not in without]}
        trainer, last = replace(trainer, features=features), last.with_networks(run.draft, features)
        job = trainer.job(task, trainer.examples(task, trainer.splits[task]))
        yield Trial(
            job, last, evaluation_set(corpus, {task: last.start}, settings, 4_000)[task], pool
        )


def report(name: str, rows: pl.DataFrame, reference: pl.DataFrame) -> None:
    say(name, f"{estimate(rows, metric(rows, MODEL))}  change {difference(rows, reference, MODEL)}")


def query_ranker(sources: Sources) -> None:
    with trial("suggest", sources, Settings()) as given:
        print(f"intent@4 on {len(given.questions):,} cases, with 95% intervals")
        reference = None
        for name, parts in RANKERS.items():
            rows = given.answers(parts=parts)
            report(name, rows, reference := rows if reference is None else reference)
        print("Candidates")
        for most in (10, 30, 100, 600):
            report(
                str(most),
                score_cases("suggest", given.fold, given.questions, most_candidates=most),
                rows,
            )
        print("Share of the hits, by strongest path")
        for path, share in rows["path"].drop_nulls().value_counts(sort=True, normalize=True).rows():
            say(path, f"{share:.2f}")


def hierarchy(sources: Sources) -> None:
    reference = None
    print("AUC, with 95% intervals")
    for name, (changed, without) in HIERARCHIES.items():
        with trial("cvr", sources, Settings(**changed), without) as given:
            rows = given.answers()
            report(name, rows, reference := rows if reference is None else reference)


if __name__ == "__main__":
    data, _ = read_data(Path(sys.argv[2]), {})
    gathered = gather(data)
    {"suggest": query_ranker, "cvr": hierarchy}[sys.argv[1]](gathered)
