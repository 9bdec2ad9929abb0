"""Has each network's examples built and the network fitted, as many at once as cores allow."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from models.files import replacing
from models.tasks import TASKS, Task
from offline.examples.building import Built, build
from offline.examples.lessons import Lessons
from offline.examples.replay import Stretch
from offline.learning.jobs import FitJob
from offline.learning.launch import fit_under_torchrun
from offline.progress import Progress
from offline.workers import Workers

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
_AFTER_CVR = ("recommend", "for_you")


@dataclass(frozen=True)
class NetworkTrainer:
    lessons: Lessons
    stretches: dict[Task, list[Stretch]]  # the last is for validation
    workers: Workers
    scratch: Path
    output: Path
    previous: Path | None  # the networks to fine-tune
    taps: int
    seed: int
    processes: int

    def train_all(self, progress: Progress) -> dict[str, str]:
        """Returns why each network that could not be trained is lacking."""
        self.output.mkdir(parents=True, exist_ok=True)
        threads = ThreadPoolExecutor(len(TASKS))
        try:
            with progress.stage("Training the networks", len(TASKS)) as advance:
                # The item rankings read the conversion score, so they wait for that network.
                cvr = threads.submit(self.train, "cvr")

                def in_turn(task: Task) -> str | None:
                    if task in _AFTER_CVR:
                        cvr.result()
                    lacking = cvr.result() if task == "cvr" else self.train(task)
                    advance()
                    return lacking

                reasons = dict(zip(TASKS, threads.map(in_turn, TASKS), strict=True))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return {task: reason for task, reason in reasons.items() if reason}

    def examples(self, task: Task) -> list[Built]:
        cases = self.lessons.by_task[task]
        jobs = [
            (task, stretch, stretch.cases(cases), self.scratch / f"{task}-{number}.safetensors")
            for number, stretch in enumerate(self.stretches[task])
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

    def train(self, task: Task) -> str | None:
        built = [part for part in self.examples(task) if part.examples]
        found = sum(part.positives for part in built)
        if found >= _FEWEST_POSITIVES and len(built) > 1 and built[-1].positives >= _FEWEST_LATER:
            self._fit(self.job(task, built))
            return None
        if self.previous and (kept := list(self.previous.glob(f"{task}.*"))):
            for path in kept:
                with replacing(self.output / path.name) as draft:
                    shutil.copyfile(path, draft)
            return None
        return (
            f"it needs {_NEEDS[task]}: at least {_FEWEST_POSITIVES}, spread over the later part of "
            f"the log, which has {found}."
        )

    def _fit(self, job: FitJob) -> None:
        if self.processes == 1:
            self.workers.with_torch("offline.learning.fitting:fit", job).result()
        else:
            fit_under_torchrun(job, self.processes)
