"""`maywant evaluate`."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
from rich.console import Console

from maywant.commands.terminal import table_of
from maywant.models.core.errors import SettingsError
from maywant.models.settings import Settings
from maywant.offline.evaluation.scoring import MODEL
from maywant.offline.execution.progress import Progress
from maywant.offline.holdout.evaluate import Evaluation, TaskResult, evaluate
from maywant.offline.holdout.page import TITLES, page


def run(data: Path, settings: Settings, *, output: Path, split: str | None) -> None:
    try:
        moment = None if split is None else datetime.fromisoformat(split)
    except ValueError:
        raise SettingsError("--split takes an ISO time, such as 2025-03-01T12:00Z.") from None
    output.mkdir(parents=True, exist_ok=True)
    # Here and not under /tmp, which may be memory, and which Dask's workers do not share.
    with TemporaryDirectory(prefix="home-", dir=output.resolve()) as scratch:
        evaluation = evaluate(data, settings, moment, Path(scratch), Progress())
    figures, report = output / "evaluation.json", output / "evaluation.html"
    figures.write_bytes(orjson.dumps(evaluation, option=orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z))
    report.write_text(page(evaluation), "utf-8")
    show(evaluation)
    print(f"Wrote {figures} and {report}")


def show(evaluation: Evaluation) -> None:
    console, later = Console(markup=False, highlight=False), evaluation.replayed
    console.print(
        f"Trained on {evaluation.trained_on.events:,} events, and measured on the {later.events:,} "
        f"from {later.first:%Y-%m-%d %H:%M} UTC. Brackets hold 95% intervals.\n"
    )
    for name, task in evaluation.tasks.items():
        console.print(TITLES[name], style="bold")
        console.print(table_of(_rows(task), "method", task.metric, f"{MODEL}'s lead"))
        if task.coverage:
            console.print(f"Coverage: {task.coverage}")
        if found := task.calibration:
            rows = [
                (method, loss, f"{found.predicted_over_actual[method]:.2f}")
                for method, loss in found.log_loss.items()
            ]
            console.print("", table_of(rows, "calibration", "log loss", "predicted/actual"))
        console.print()
    for name, reason in evaluation.unmeasured.items():
        console.print(f"{TITLES[name]}, not measured: {reason}", soft_wrap=True)


def _rows(task: TaskResult) -> Iterator[tuple[object, ...]]:
    for segment in task.segments:
        yield f"{segment.name} ({segment.cases:,})", "" if segment.figures else "too few cases", ""
        for method, value in segment.figures.items():
            yield f"  {method}", value, segment.leads.get(method)
