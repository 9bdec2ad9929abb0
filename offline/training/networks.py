"""Has each network's examples built and the network fitted, as many at once as cores allow."""

import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from maywant.models.core.clock import HOUR
from maywant.models.core.tasks import POINTWISE, TASKS, Task
from maywant.models.features.contract import FeatureUse
from maywant.models.features.sets import CONVERSION
from maywant.models.settings import Settings
from maywant.offline.examples.building import Built, build
from maywant.offline.examples.replay import TimeFold
from maywant.offline.examples.splits import JUDGES, STOPPERS, Split
from maywant.offline.examples.training_set import TrainingSet
from maywant.offline.execution.progress import Progress
from maywant.offline.execution.workers import Workers
from maywant.offline.learning.jobs import FitJob
from maywant.offline.learning.launch import fit_in_processes
from maywant.offline.training.fresh_start import StartAfresh, features_out_of_range

_FEWEST_POSITIVES, _FEWEST_LATER = 20, 3
_TAPS_FOR_HALF, _MOST_TAP_SHARE = 500, 0.7
_NEEDS: dict[Task, str] = {
    "suggest": "searches by shoppers with a history",
    "recommend": "clicks under a query",
    "for_you": "item actions",
    "together": "orders of two products or more",
    "cvr": "clicks that were followed by a purchase of the same item",
    "ctr": "searches with their shown results (item_ids) and clicks",
    "intention": "tapped cards",
}


@dataclass(frozen=True)
class ExampleFiles:
    training: list[Built]
    stopping: list[Built]
    calibration: list[Built]

    @property
    def positives(self) -> int:
        return _positives([*self.training, *self.stopping, *self.calibration])

    @property
    def are_enough(self) -> bool:
        has_both = bool(self.training) and _positives(self.stopping) >= _FEWEST_LATER
        return has_both and self.positives >= _FEWEST_POSITIVES

    def before(self, time: int) -> ExampleFiles:
        training, stopping = (
            [it for it in parts if it.end <= time] for parts in (self.training, self.stopping)
        )
        return ExampleFiles(training, stopping, [])


def _positives(built: Sequence[Built]) -> int:
    return sum(part.positives for part in built)


@dataclass(frozen=True)
class NetworkTrainer:
    training_set: TrainingSet
    splits: Mapping[Task, Split]
    features: Mapping[Task, list[FeatureUse]]
    workers: Workers
    scratch: Path
    output: Path
    previous: Path | None  # the networks to fine-tune
    taps: int
    settings: Settings

    def train_all(self, progress: Progress) -> dict[Task, str]:
        """Returns why each network that could not be trained is lacking. Raises StartAfresh."""
        self.output.mkdir(parents=True, exist_ok=True)
        threads = ThreadPoolExecutor(2 * len(TASKS) + 1)
        try:
            with progress.stage("Training the networks", len(TASKS)) as advance:
                built = self._building(threads)
                if self.previous:
                    self._check_ranges({task: it.result() for task, it in built.items()})

                def in_turn(task: Task) -> str | None:
                    lacking = self._train(task, built[task].result())
                    advance()
                    return lacking

                reasons = dict(zip(TASKS, threads.map(in_turn, TASKS), strict=True))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return {task: reason for task, reason in reasons.items() if reason}

    def _building(self, threads: ThreadPoolExecutor) -> dict[Task, Future[ExampleFiles]]:
        """The item rankers read a conversion score, which must come from an earlier time.

        A fine-tune has earlier releases for that. Else their older half of the time gets the simple
        score, and the newer half that of a network fitted on the older.
        """
        folds = self.splits["for_you"].earlier
        if self.previous or len(folds) < 2:
            return {task: threads.submit(self.examples, task, self.splits[task]) for task in TASKS}
        middle, early = folds[len(folds) // 2].start, self.scratch / "early"
        closed = middle - round(self.settings.conversion_hours * HOUR)
        parts = Split.at(closed, self.splits["cvr"].earlier)
        clicks = replace(self.splits["cvr"], earlier=parts.earlier + parts.held_out)
        cvr = threads.submit(self.examples, "cvr", clicks)

        def fit_early() -> bool:
            if (files := cvr.result().before(closed)).are_enough:
                self._fit(self.job("cvr", files).model_copy(update={"output": early / "networks"}))
            return files.are_enough

        def examples(task: Task) -> ExampleFiles:
            split = self.splits[task]
            if (
                any(use.name == CONVERSION.name for use in self.features[task])
                and has_early.result()
            ):
                scored = partial(
                    TimeFold.with_networks, release=early, features={"cvr": self.features["cvr"]}
                )
                earlier = [scored(it) if it.start >= middle else it for it in split.earlier]
                split = Split(earlier, list(map(scored, split.held_out)))
            return self.examples(task, split)

        has_early = threads.submit(fit_early)
        return {task: cvr if task == "cvr" else threads.submit(examples, task) for task in TASKS}

    def examples(self, task: Task, split: Split) -> ExampleFiles:
        cases = self.training_set.by_task[task]

        def start(role: str, folds: list[TimeFold], own: pl.DataFrame) -> list[Future[Built]]:
            paths = (self.scratch / f"{task}-{role}-{it.start}.safetensors" for it in folds)
            return [
                self.workers.submit(build, task, self.features[task], fold, fold.cases(own), path)
                for fold, path in zip(folds, paths, strict=True)
                if len(fold.cases(own))
            ]

        stoppers = STOPPERS if task in POINTWISE else pl.lit(False)
        futures = [
            start("training", split.earlier, cases.remove(stoppers)),
            start("stopping", split.earlier, cases.filter(stoppers)),
            start("later", split.held_out, cases.remove(JUDGES)),
        ]
        training, stopping, later = (
            [it for job in jobs if (it := job.result()).examples] for jobs in futures
        )
        stopping, calibration = (stopping, later) if task in POINTWISE else (later, [])
        if _positives(stopping) < _FEWEST_LATER and len(training) > 1:
            stopping.append(training.pop())
        return ExampleFiles(training, stopping, calibration)

    def job(self, task: Task, files: ExampleFiles) -> FitJob:
        return FitJob(
            task=task,
            training=[part.path for part in files.training],
            validation=[part.path for part in files.stopping],
            calibration=[part.path for part in files.calibration],
            output=self.output,
            seed=self.settings.seed,
            effort=self.settings.effort,
            start_from=self._previous_weights(task),
            tap_share=min(self.taps / (self.taps + _TAPS_FOR_HALF), _MOST_TAP_SHARE),
        )

    def _previous_weights(self, task: Task) -> Path | None:
        weights = self.previous / f"{task}.safetensors" if self.previous else None
        return weights if weights and weights.exists() else None

    def _check_ranges(self, built: Mapping[Task, ExampleFiles]) -> None:
        for task, files in built.items():
            weights = self._previous_weights(task)
            if weights and (features := features_out_of_range(weights, files.training)):
                named = ", ".join(features) + (" have" if features[1:] else " has")
                raise StartAfresh(f"{named} left the range of the {task} network's inputs")

    def _train(self, task: Task, files: ExampleFiles) -> str | None:
        if files.are_enough:
            self._fit(self.job(task, files))
            return None
        if weights := self._previous_weights(task):
            for path in (weights, weights.with_suffix(".onnx")):
                shutil.copyfile(path, self.output / path.name)
            return None
        return (
            f"it needs {_NEEDS[task]}: at least {_FEWEST_POSITIVES}, spread over the later part of "
            f"the log, which has {files.positives}."
        )

    def _fit(self, job: FitJob) -> None:
        if self.settings.processes == 1:
            self.workers.with_torch("maywant.offline.learning.fitting:fit", job).result()
        else:
            fit_in_processes(job, self.settings.processes)
