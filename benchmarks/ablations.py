"""Ablations on a shop's log: `python -m benchmarks.ablations suggest|cvr|for_you|curve DATA`.

Each variant trains on the oldest four fifths of the events and answers the rest.
"""

import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.timing import say
from maywant.models.core.keys import keys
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
# The tables and the features that are left out.
LISTS = {
    "without pre-training": {"next_items", "next_item"},
    "without HiGNN's features": _COMPARING,
}
# These need tables of their own: the settings, and the run's options.
RETRAINED = {
    "without text vectors": ({"text_model": "none"}, {}),
    "with one level": ({"levels": 1}, {}),
    "without Eq. 11 and 12": ({}, {"modulated": False}),
}
_LITTLE_HISTORY = 5  # events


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
def trials(
    task: Task,
    sources: Sources,
    settings: Settings,
    trained_share: float = _TRAINED_SHARE,
    **options: Any,
) -> Iterator[Callable[..., Trial]]:
    """They share their tables, and each is `without` some tables or features."""
    with tempfile.TemporaryDirectory() as scratch, workers.started() as pool:
        shares = (*(trained_share * share for share in pipeline.SNAPSHOTS), trained_share)
        quiet = Progress(quiet=True)
        run = pipeline.Run(settings, pool, Path(scratch), quiet, snapshots=shares, **options)
        prepared = pipeline.prepare(sources, run)
        corpus, manifest = prepared.corpus, prepared.manifest
        folds = pipeline.snapshots(prepared, run).folds
        start = folds[-1].start
        known = replace(corpus, events=corpus.between(0, start))
        questions = evaluation_set(corpus, {task: start}, settings, 4_000)[task]

        def trial(without: Collection[str] = ()) -> Trial:
            tables = {name: it for name, it in manifest.tables.items() if name not in without}
            reduced = manifest.model_copy(update={"tables": tables})
            *earlier, last = (replace(fold, manifest=reduced) for fold in folds)
            trainer = pipeline.network_trainer(known, earlier, reduced, run)
            features = {task: [use for use in trainer.features[task] if use.name not in without]}
            trainer = replace(trainer, features=features)
            job = trainer.job(task, trainer.examples(task, trainer.splits[task]))
            return Trial(job, last.with_networks(run.draft, features), questions, pool)

        yield trial


def report(name: str, rows: pl.DataFrame, reference: pl.DataFrame) -> None:
    say(name, f"{estimate(rows, metric(rows, MODEL))}  change {difference(rows, reference, MODEL)}")


def query_ranker(sources: Sources) -> None:
    with trials("suggest", sources, Settings()) as trial:
        given = trial()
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
        with trials("cvr", sources, Settings(**changed)) as trial:
            rows = trial(without).answers()
            report(name, rows, reference := rows if reference is None else reference)


def lists(sources: Sources) -> None:
    print("ndcg@10, with 95% intervals")
    with trials("for_you", sources, Settings()) as trial:
        given = trial()
        reference, parts = given.answers(), _little_history(sources, given)

        def compare(name: str, rows: pl.DataFrame) -> None:
            report(name, rows, reference)
            for part, cases in parts.items():
                own = (it.join(cases, ["shopper", "time"], "semi") for it in (rows, reference))
                report(f"  {len(cases):,} {part}", *(it.sort("shopper", "time") for it in own))

        compare("the default", reference)
        for name, without in LISTS.items():
            compare(name, trial(without).answers())
    for name, (changed, options) in RETRAINED.items():
        with trials("for_you", sources, Settings(**changed), **options) as trial:
            compare(name, trial().answers())


def _little_history(sources: Sources, trial: Trial) -> dict[str, pl.DataFrame]:
    """The cases in which the paper expects the hierarchy to help."""
    earlier = sources.before(trial.fold.start).events

    def known(column: str) -> pl.Series:
        return earlier.filter(pl.len().over(column) > _LITTLE_HISTORY)[column].drop_nulls().unique()

    is_known = pl.element().is_in(pl.Series(keys(known("item_id"))).implode())
    kinds = {
        "cases of shoppers with little history": ~pl.col("shopper").is_in(
            known("shopper").implode()
        ),
        "cases of items with little history": ~pl.col("items").list.eval(is_known).list.any(),
    }
    cases = {name: trial.questions.filter(which) for name, which in kinds.items()}
    named = pl.col("shopper").cast(pl.String)
    return {name: it.select(named, "time") for name, it in cases.items() if len(it)}


def curve(sources: Sources) -> None:
    """The same questions, after training on the newest part of the earlier events."""
    times = sources.events["time"].sort()
    trained, questions, reference = int(_TRAINED_SHARE * len(times)), None, None
    print("ndcg@10, with 95% intervals")
    for count in (trained // 4, trained // 2, trained):
        events = sources.events.filter(pl.col("time") >= times[trained - count])
        share = ((events["time"] < times[trained]).sum() + 0.5) / len(events)
        with trials("for_you", replace(sources, events=events), Settings(), share) as trial:
            given = trial()
            questions = given.questions if questions is None else questions
            rows = replace(given, questions=questions).answers()
            report(f"{count:,} events", rows, reference := rows if reference is None else reference)


if __name__ == "__main__":
    data, _ = read_data(Path(sys.argv[2]), {})
    gathered = gather(data)
    studies = {"suggest": query_ranker, "cvr": hierarchy, "for_you": lists, "curve": curve}
    studies[sys.argv[1]](gathered)
