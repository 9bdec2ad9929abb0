"""`maywant evaluate`: train on the earlier part of a log, and put the rest to the flows."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from maywant.models.artifacts import Artifacts
from maywant.models.core import clock
from maywant.models.core.errors import DataError
from maywant.models.core.tasks import Measured
from maywant.models.settings import Settings
from maywant.offline.dataset.corpus import Corpus, encode
from maywant.offline.dataset.sources import Sources, gather
from maywant.offline.evaluation.evaluation_set import evaluation_set
from maywant.offline.evaluation.metrics import NAMES
from maywant.offline.evaluation.scoring import MODEL, scored
from maywant.offline.examples.replay import TimeFold
from maywant.offline.execution import workers
from maywant.offline.execution.progress import Progress
from maywant.offline.holdout import figures
from maywant.offline.holdout.figures import Calibration, Coverage, Segment
from maywant.offline.reading import read_data
from maywant.offline.training.pipeline import Run, build_release, prepare

_TRAINING_SHARE = 0.8
_MOST_SEARCHES, _SAMPLE_CARDS = 3_000, 12
_NO_CASES: dict[Measured, str] = {
    "suggest": "the later events have no search by a shopper with a history.",
    "card": "the later events have no item action by a shopper with a history.",
    "recommend": "the later events have no click under a query.",
    "for_you": "the later events have no item action by a shopper with a history.",
    "together": "the later events have no order of two products or more.",
    "cvr": "the later events have no click whose conversion window has closed.",
}


@dataclass(frozen=True)
class Period:
    events: int
    first: datetime
    last: datetime


@dataclass(frozen=True)
class TaskResult:
    metric: str
    segments: list[Segment]
    coverage: Coverage | None
    calibration: Calibration | None


@dataclass(frozen=True)
class SampleCard:
    history: list[str]  # the newest items first
    queries: list[str]
    searched: list[str]
    hit: bool


@dataclass(frozen=True)
class Evaluation:
    trained_on: Period
    replayed: Period
    tasks: dict[str, TaskResult]
    unmeasured: dict[str, str]  # for each other task, why
    cards: list[SampleCard]


def evaluate(
    folder: Path, settings: Settings, split: datetime | None, scratch: Path, progress: Progress
) -> Evaluation:
    with progress.stage("Reading the data"):
        data, summary = read_data(folder, settings.data)
        sources = gather(data)
    for note in summary.notes():
        progress.say(note)
    earlier = sources.before(_split_time(sources, split))
    with workers.started(settings.dask_address) as pool:
        run = Run(settings, pool, scratch, progress)
        build_release(prepare(earlier, run), run)
        with progress.stage("Replaying the later events"):
            return evaluate_release(run.draft, encode(sources), pool)


def _split_time(sources: Sources, split: datetime | None) -> int:
    times = sources.events["time"].drop_nulls().sort()
    if times.n_unique() < 2:
        raise DataError("There is nothing to evaluate: it takes events at different times.")
    if split is None:
        later = times.filter(times > times[0])
        return int(max(times[int(len(times) * _TRAINING_SHARE)], later[0]))
    if not times[0] < clock.micros(split) <= times[-1]:
        first, last = (f"{clock.moment(times[end]):%Y-%m-%dT%H:%M:%SZ}" for end in (0, -1))
        raise DataError(f"--split needs events on both sides, and they run from {first} to {last}.")
    return clock.micros(split)


def evaluate_release(release: Path, corpus: Corpus, pool: workers.Workers) -> Evaluation:
    """Measure a release on the corpus's events after its end."""
    fold = TimeFold.of_release(release, corpus, corpus.end)
    manifest, artifacts = fold.manifest, Artifacts.load(release, fold.manifest.tables)
    questions = evaluation_set(
        corpus, dict.fromkeys(_NO_CASES, fold.start), manifest.settings, _MOST_SEARCHES
    )
    answers = scored({task: [fold] for task in questions}, questions, pool)
    in_stock = int(artifacts.catalogue.offers.in_stock.sum())
    available = dict.fromkeys(("recommend", "for_you", "together"), in_stock)
    available["suggest"] = available["card"] = len(artifacts.pool) - 1
    tasks: dict[str, TaskResult] = {
        task: TaskResult(
            NAMES[task],
            figures.segments(task, rows),
            figures.coverage(rows, available[task]) if task in available else None,
            figures.calibration(rows) if task == "cvr" else None,
        )
        for task, rows in answers.items()
    }
    unmeasured: dict[str, str] = {
        task: manifest.lacking[task] if len(cases) else _NO_CASES[task]
        for task, cases in questions.items()
        if task not in answers and task != "card"
    }
    later = corpus.between(fold.start, corpus.end)
    cards = []
    if "suggest" in answers:
        rows = answers["suggest"].with_columns(questions["suggest"]["queries"])
        cards = _sample_cards(rows, corpus.texts(later))
    earlier = corpus.between(manifest.start, manifest.end)
    return Evaluation(_period(earlier), _period(later), tasks, unmeasured, cards)


def _period(events: pl.DataFrame) -> Period:
    return Period(len(events), clock.moment(events["time"][0]), clock.moment(events["time"][-1]))


def _sample_cards(rows: pl.DataFrame, texts: dict[int, str]) -> list[SampleCard]:
    """Drawn at random, so that misses show as often as they happen."""
    drawn = rows.sample(min(len(rows), _SAMPLE_CARDS), seed=0)
    return [
        SampleCard(history, answer, [texts[query] for query in queries[:3]], bool(score))
        for history, answer, queries, score in drawn["history", "answer", "queries", MODEL].rows()
    ]
