"""Scores a new release on what it held out, and compares it with the active one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from maywant.models.core.clock import HOUR
from maywant.models.core.tasks import Measured
from maywant.models.releases.manifest import Manifest
from maywant.offline.dataset.corpus import Corpus
from maywant.offline.evaluation import metrics
from maywant.offline.evaluation.evaluation_set import evaluation_set
from maywant.offline.evaluation.gate import Verdict, compare
from maywant.offline.evaluation.scoring import METHODS, scored
from maywant.offline.examples.replay import TimeFold
from maywant.offline.examples.splits import JUDGES, Split
from maywant.offline.execution.workers import Workers
from maywant.offline.training.fine_tuning import ancestors, with_conversion_score

_CASES = 600


@dataclass(frozen=True)
class Validation:
    figures: dict[str, dict[str, float]]
    verdict: Verdict


def validate(
    corpus: Corpus,
    held_out: Mapping[Measured, list[TimeFold]],  # with the new networks
    new: Manifest,
    active: Path | None,
    workers: Workers,
) -> Validation:
    starts = {task: folds[0].start for task, folds in held_out.items() if folds}
    questions = evaluation_set(corpus, starts, new.settings, _CASES, among=JUDGES)
    answers = scored(held_out, questions, workers)
    figures: dict[str, dict[str, float]] = {
        task: {"cases": len(rows)} | {m: round(metrics.value(rows, m), 4) for m in METHODS[task]}
        for task, rows in answers.items()
    }
    if not active:
        return Validation(figures, Verdict(True, "the first release"))
    unseen = _unseen_by(active, corpus, held_out, new)
    for task, (fold,) in unseen.items():
        if task in answers:
            answers[task] = fold.cases(answers[task])
    return Validation(figures, compare(answers, scored(unseen, questions, workers), new.features))


def _unseen_by(
    active: Path, corpus: Corpus, held_out: Mapping[Measured, list[TimeFold]], new: Manifest
) -> dict[Measured, list[TimeFold]]:
    """The part of each task's held-out time that the active release has not learned from."""
    whole = TimeFold.of_release(active, corpus, corpus.end)
    unseen: dict[Measured, list[TimeFold]] = {
        task: [whole]
        for task, folds in held_out.items()
        if task != "cvr" and folds and whole.start <= folds[0].start
    }
    # Its tables hold the clicks whose window was still open, though its network has not met them.
    window = round(whole.manifest.settings.conversion_hours * HOUR)
    if clicks := Split.at(whole.start - window, held_out["cvr"]).held_out:
        start, tables = clicks[0].start, clicks[0]
        if not new.parent:
            lineage = chain([(active, whole.start)], ancestors(active))
            if not (older := next((folder for folder, end in lineage if end <= start), None)):
                return unseen
            tables = TimeFold.of_release(older, corpus, corpus.end)
        unseen["cvr"] = [with_conversion_score(replace(tables, start=start), active)]
    return unseen
