"""From gathered data to a release folder: snapshots, networks, validation, final tables."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file
from threadpoolctl import threadpool_limits

from models import array_files
from models.cores import HALF_THE_CORES
from models.pool import Meanings
from models.release import MANIFEST, Manifest, checksums
from models.settings import Settings
from models.tasks import TASKS
from offline import fine_tuning
from offline.corpus import Corpus, encode, packed, shoppers_of
from offline.evaluation import metrics
from offline.evaluation.answers import METHODS, marked
from offline.evaluation.exam import exam
from offline.evaluation.gate import Verdict, compare
from offline.examples.lessons import Lessons
from offline.examples.replay import Stretch
from offline.networks import NetworkTrainer
from offline.progress import Progress
from offline.sources import Sources
from offline.tables.builder import TableBuilder
from offline.tables.shards import Shards
from offline.workers import Workers

# Tables are built at these shares of the events; what follows the last is for validation.
SNAPSHOTS = (0.2, 0.4, 0.58, 0.76, 0.93)
_VALIDATION_CASES = 600


@dataclass(frozen=True)
class Run:
    settings: Settings
    workers: Workers
    scratch: Path
    progress: Progress
    active: Path | None = None  # the release to compare with
    fine_tune: bool = False  # go on from it
    snapshots: tuple[float, ...] = SNAPSHOTS

    @property
    def draft(self) -> Path:
        return self.scratch / "release"

    @property
    def parent(self) -> Path | None:
        return self.active if self.fine_tune else None


@dataclass(frozen=True)
class Prepared:
    """All that training needs of the sources, at a fraction of their memory."""

    corpus: Corpus
    builder: TableBuilder
    manifest: Manifest


def prepare(sources: Sources, run: Run) -> Prepared:
    threadpool_limits(HALF_THE_CORES)
    with run.progress.stage("Indexing the catalogue and the shoppers"):
        corpus = encode(sources)
        return Prepared(
            corpus, _table_builder(corpus, sources, run), _first_manifest(corpus, sources, run)
        )


def build_release(prepared: Prepared, run: Run) -> Verdict:
    """Write a release to `run.draft`, and say how it compares with the active one."""
    corpus, builder, manifest = prepared.corpus, prepared.builder, prepared.manifest
    stretches = snapshots(prepared, run)
    trainer = network_trainer(corpus, stretches, manifest, run)
    write_tables: Callable[[], None] = partial(_write_tables, prepared, run.draft)
    with ThreadPoolExecutor(1) as beside:
        # Counting alone keeps one core busy, and needs neither torch nor much more memory.
        if builder.has_last_graphs:
            write_tables = beside.submit(write_tables).result
        lacking = trainer.train_all(run.progress)
        with run.progress.stage("Validating"):
            figures, verdict = _validate(corpus, stretches[-1:], run)
        with run.progress.stage("Building the release's tables"):
            write_tables()
    for snapshot in run.draft.glob("snapshot-*"):
        shutil.rmtree(snapshot)
    learned = {"lacking": lacking, "metrics": figures, "taps": trainer.taps}
    learned["tap_rate"] = trainer.lessons.tap_rate or manifest.tap_rate
    manifest.model_copy(update=learned | {"checksums": checksums(run.draft)}).write(
        run.draft / MANIFEST
    )
    return verdict


def _write_tables(prepared: Prepared, draft: Path) -> None:
    builder = prepared.builder
    array_files.save(builder.build(prepared.corpus.end, last_graphs=True), draft / "tables")
    (draft / "networks").mkdir(exist_ok=True)
    for name, graph in builder.graphs.items():
        save_file(graph.state, draft / "networks" / f"{name}_graph.safetensors")


def _table_builder(corpus: Corpus, sources: Sources, run: Run) -> TableBuilder:
    shoppers = shoppers_of(corpus, sources)
    array_files.save(corpus.catalogue, run.draft / "catalogue")
    array_files.save(shoppers, run.draft / "shoppers")
    shards = Shards.write(corpus, run.scratch, run.workers)
    builder = TableBuilder(corpus, shoppers.vocabulary, shards, run.settings.for_model())
    if run.parent:
        for name, graph in builder.graphs.items():
            graph.state = load_file(run.parent / "networks" / f"{name}_graph.safetensors")
            graph.effort = fine_tuning.graph_effort(corpus, Manifest.read(run.parent / MANIFEST))
    return builder


def _first_manifest(corpus: Corpus, sources: Sources, run: Run) -> Manifest:
    manifest = Manifest(
        settings=run.settings.for_model(),
        start=corpus.start,
        end=corpus.end,
        span=corpus.end - corpus.start,
        position=sources.position,
        catalogue_since=sources.catalogue_since,
    )
    if run.parent:
        parent = Manifest.read(run.parent / MANIFEST)
        inherited = parent.model_dump(include={"span", "taps", "tap_rate"})
        return manifest.model_copy(update=inherited | {"parent": run.parent.name})
    return manifest


def snapshots(prepared: Prepared, run: Run) -> list[Stretch]:
    """Stretches of the log, each with tables that predate it."""
    corpus, builder, manifest = prepared.corpus, prepared.builder, prepared.manifest
    cuts, stretches = _cuts(corpus, run), []
    if run.parent and cuts:
        stretches.append(
            replace(Stretch.of_release(run.parent, corpus, cuts[0]), networks=run.draft)
        )
    with run.progress.stage("Building tables for earlier times", len(cuts)) as advance:
        for start, end in pairwise([*cuts, corpus.end]):
            name, events = f"snapshot-{start}", corpus.between(start, end)
            is_last = run.fine_tune and fine_tuning.is_slight(corpus, start)
            array_files.save(builder.build(start, last_graphs=is_last), run.draft / name)
            later = (packed(events), corpus.texts(events))
            stretches.append(
                Stretch(start, end, run.draft, name, run.draft, manifest, *later, True)
            )
            advance()
    return stretches


def network_trainer(
    corpus: Corpus, stretches: list[Stretch], manifest: Manifest, run: Run
) -> NetworkTrainer:
    start, implicit = corpus.end, False
    if stretches:
        start, last = stretches[0].start, run.draft / stretches[-1].tables
        implicit = array_files.load(Meanings, last / "pool" / "meanings").from_catalogue
    by_task, share = dict.fromkeys(TASKS, stretches), 1.0
    if run.parent and stretches:
        by_task["cvr"] = fine_tuning.conversion_stretches(corpus, run.parent)
        share = fine_tuning.CASES_SHARE
    clicks_since = min((stretch.start for stretch in by_task["cvr"]), default=start)
    lessons = Lessons.since(start, corpus, manifest.settings, implicit, share, clicks_since)
    return NetworkTrainer(
        lessons,
        by_task,
        run.workers,
        run.scratch,
        output=run.draft / "networks",
        previous=run.parent / "networks" if run.parent else None,
        taps=manifest.taps + lessons.taps,
        seed=run.settings.seed,
        processes=run.settings.processes,
    )


def _cuts(corpus: Corpus, run: Run) -> list[int]:
    """When tables are built. The last leaves a slice that the active release has not seen."""
    times = corpus.events["time"].to_numpy()
    seen = Manifest.read(run.active / MANIFEST).end if run.active else 0
    new = times[times.searchsorted(seen) :]
    if run.fine_tune:
        return [int(new[int(len(new) * (1 - fine_tuning.VALIDATION_SHARE))])] if len(new) else []
    if not len(times):
        return []
    cuts = times[(np.array(run.snapshots) * len(times)).astype(int)]
    if len(new):
        cuts[-1] = max(cuts[-1], new[0])
    return [int(cut) for cut in np.unique(cuts) if cut > times[0]]


def _validate(
    corpus: Corpus, last: list[Stretch], run: Run
) -> tuple[dict[str, dict[str, float]], Verdict]:
    new: dict[str, pl.DataFrame] = {}
    active: dict[str, pl.DataFrame] = {}
    for stretch in last:
        questions = exam(corpus, stretch.start, run.settings.for_model(), _VALIDATION_CASES)
        new = marked(stretch, questions, run.workers)
        if (
            run.active
            and (old := Stretch.of_release(run.active, corpus, corpus.end)).start <= stretch.start
        ):
            active = marked(old, questions, run.workers)
    figures = {
        task: {"cases": len(rows)} | {m: round(metrics.value(rows, m), 4) for m in METHODS[task]}
        for task, rows in new.items()
    }
    return figures, compare(new, active) if run.active else Verdict(True, "the first release")
