"""Has each network's examples built and the network fitted, as many at once as cores allow."""

import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from maywant.models.core.tasks import TASKS, Task
from maywant.models.features.contract import FeatureUse
from maywant.models.features.sets import CONVERSION
from maywant.offline.examples.building import Built, build
from maywant.offline.examples.replay import TimeFold
from maywant.offline.examples.training_set import TrainingSet
from maywant.offline.execution.progress import Progress
from maywant.offline.execution.workers import Workers
from maywant.offline.learning.jobs import FitJob
from maywant.offline.learning.launch import fit_under_torchrun

_FEWEST_POSITIVES, _FEWEST_LATER = 20, 3
_TAPS_FOR_HALF, _MOST_TAP_SHARE = 500, 0.7
_NEEDS: dict[Task, str] = {
    "suggest": "searches by shoppers with a history",
    "recommend": "clicks under a query",
    "for_you": "item actions",
    "cvr": "clicks that were followed by a purchase of the same item",
    "ctr": "searches with their shown results (item_ids) and clicks",
    "intention": "tapped cards",
}


@dataclass(frozen=True)
class NetworkTrainer:
    training_set: TrainingSet
    folds: dict[Task, list[TimeFold]]  # the last is for validation
    workers: Workers
    scratch: Path
    release: Path  # in the making
    features: Mapping[Task, list[FeatureUse]]
    previous: Path | None  # the networks to fine-tune
    taps: int
    seed: int
    processes: int

    @property
    def output(self) -> Path:
        return self.release / "networks"

    def train_all(self, progress: Progress) -> dict[Task, str]:
        """Returns why each network that could not be trained is lacking."""
        self.output.mkdir(parents=True, exist_ok=True)
        threads = ThreadPoolExecutor(len(TASKS))
        try:
            with progress.stage("Training the networks", len(TASKS)) as advance:
                # The item rankings read the conversion score, so they wait for that network.
                cvr = threads.submit(self.train, "cvr")

                def in_turn(task: Task) -> str | None:
                    reads_cvr = any(use.name == CONVERSION.name for use in self.features[task])
                    helpers: list[Task] = ["cvr"] if reads_cvr and cvr.result() is None else []
                    lacking = cvr.result() if task == "cvr" else self.train(task, helpers)
                    advance()
                    return lacking

                reasons = dict(zip(TASKS, threads.map(in_turn, TASKS), strict=True))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return {task: reason for task, reason in reasons.items() if reason}

    def examples(self, task: Task, helpers: Sequence[Task] = ()) -> list[Built]:
        """`helpers` are the finished networks whose scores its features read."""
        networks = (self.release, {it: self.features[it] for it in helpers})
        cases = self.training_set.by_task[task]
        jobs = [
            (
                task,
                self.features[task],
                fold.with_networks(*networks),
                fold.cases(cases),
                self.scratch / f"{task}-{number}.safetensors",
            )
            for number, fold in enumerate(self.folds[task])
        ]
        return self.workers.map(build, jobs) if len(cases) else []

    def job(self, task: Task, built: list[Built]) -> FitJob:
        weights = self.previous / f"{task}.safetensors" if self.previous else None
        return FitJob(
            task=task,
            training=[part.path for part in built[:-1] if part.examples],
            validation=built[-1].path,
            output=self.output,
            seed=self.seed,
            start_from=weights if weights and weights.exists() else None,
            tap_share=min(self.taps / (self.taps + _TAPS_FOR_HALF), _MOST_TAP_SHARE),
        )

    def train(self, task: Task, helpers: Sequence[Task] = ()) -> str | None:
        built = [part for part in self.examples(task, helpers) if part.examples]
        found = sum(part.positives for part in built)
        if found >= _FEWEST_POSITIVES and len(built) > 1 and built[-1].positives >= _FEWEST_LATER:
            self._fit(self.job(task, built))
            return None
        if self.previous and (kept := list(self.previous.glob(f"{task}.*"))):
            for path in kept:
                shutil.copyfile(path, self.output / path.name)
            return None
        return (
            f"it needs {_NEEDS[task]}: at least {_FEWEST_POSITIVES}, spread over the later part of "
            f"the log, which has {found}."
        )

    def _fit(self, job: FitJob) -> None:
        if self.processes == 1:
            self.workers.with_torch("maywant.offline.learning.fitting:fit", job).result()
        else:
            fit_under_torchrun(job, self.processes)
