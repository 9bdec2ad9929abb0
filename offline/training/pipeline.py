"""From gathered data to a release folder: snapshots, networks, validation, final tables."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from maywant.models.artifacts import TABLES
from maywant.models.core.cpu import HALF_THE_CORES
from maywant.models.core.tasks import TASKS
from maywant.models.features.sets import FEATURES
from maywant.models.queries.pool import QueryMapping
from maywant.models.releases.manifest import MANIFEST, Manifest, checksums
from maywant.models.settings import Settings
from maywant.models.signals.shopper import Shoppers
from maywant.models.storage import array_files
from maywant.offline.dataset.corpus import Corpus, encode, packed, shoppers_of
from maywant.offline.dataset.sources import Sources
from maywant.offline.evaluation import metrics
from maywant.offline.evaluation.evaluation_set import evaluation_set
from maywant.offline.evaluation.gate import Verdict, compare
from maywant.offline.evaluation.scoring import METHODS, scored
from maywant.offline.examples.replay import TimeFold
from maywant.offline.examples.training_set import TrainingSet
from maywant.offline.execution.progress import Progress
from maywant.offline.execution.workers import Workers
from maywant.offline.tables.builder import Graphs, GraphWeights, TableBuilder
from maywant.offline.tables.shards import Shards
from maywant.offline.training import fine_tuning
from maywant.offline.training.networks import NetworkTrainer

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


@dataclass(frozen=True)
class Snapshots:
    folds: list[TimeFold]  # each with tables that predate it; the last is for validation
    weights: GraphWeights  # where the graphs have got to
    final: Graphs | None  # if so little follows that they are not worth learning again


def prepare(sources: Sources, run: Run) -> Prepared:
    threadpool_limits(HALF_THE_CORES)
    with run.progress.stage("Indexing the catalogue and the shoppers"):
        corpus = encode(sources)
        return Prepared(
            corpus, _table_builder(corpus, sources, run), _first_manifest(corpus, sources, run)
        )


def build_release(prepared: Prepared, run: Run) -> tuple[str, Verdict]:
    """Write a release to `run.draft`. Returns its id, and how it compares with the active one."""
    corpus, manifest = prepared.corpus, prepared.manifest
    earlier = snapshots(prepared, run)
    trainer = network_trainer(corpus, earlier.folds, manifest, run)
    write_tables: Callable[[], None] = partial(_write_tables, prepared, earlier, run.draft)
    with ThreadPoolExecutor(1) as beside:
        # Counting alone keeps one core busy, and needs neither torch nor much more memory.
        if earlier.final:
            write_tables = beside.submit(write_tables).result
        lacking = trainer.train_all(run.progress)
        features = {task: uses for task, uses in trainer.features.items() if task not in lacking}
        with run.progress.stage("Validating"):
            last = [fold.with_networks(run.draft, features) for fold in earlier.folds[-1:]]
            figures, verdict = _validate(corpus, last, run)
        with run.progress.stage("Building the release's tables"):
            write_tables()
    for snapshot in run.draft.glob("snapshot-*"):
        shutil.rmtree(snapshot)
    learned = {"features": features, "lacking": lacking, "metrics": figures, "taps": trainer.taps}
    learned["tap_rate"] = trainer.training_set.tap_rate or manifest.tap_rate
    learned["checksums"] = checksums(run.draft)
    return manifest.model_copy(update=learned).seal(run.draft), verdict


def _write_tables(prepared: Prepared, earlier: Snapshots, draft: Path) -> None:
    builder = prepared.builder
    log = builder.queries(prepared.corpus.end)
    graphs = earlier.final or builder.graphs(log, earlier.weights, whole_tree=True)
    builder.tables(log, graphs).save(draft)
    graphs.weights.save(draft)


def _table_builder(corpus: Corpus, sources: Sources, run: Run) -> TableBuilder:
    # Mapped from a file, the shoppers' histories take none of the trainer's own memory.
    array_files.save(shoppers_of(corpus, sources), run.draft / TABLES["shoppers"].folder)
    shoppers = array_files.load(Shoppers, run.draft / TABLES["shoppers"].folder)
    shards, effort = Shards.write(corpus, run.scratch, run.workers), 1.0
    if run.parent:
        effort = fine_tuning.graph_effort(corpus, Manifest.read(run.parent / MANIFEST))
    return TableBuilder(corpus, shoppers, shards, run.settings.for_model(), effort)


def _first_manifest(corpus: Corpus, sources: Sources, run: Run) -> Manifest:
    manifest = Manifest(
        settings=run.settings.for_model(),
        start=corpus.start,
        end=corpus.end,
        span=corpus.end - corpus.start,
        position=sources.position,
        catalogue_since=sources.catalogue_since,
        tables={name: table.version for name, table in TABLES.items()},
    )
    if run.parent:
        parent = Manifest.read(run.parent / MANIFEST)
        inherited = parent.model_dump(include={"span", "taps", "tap_rate"})
        return manifest.model_copy(update=inherited | {"parent": run.parent.name})
    return manifest


def snapshots(prepared: Prepared, run: Run) -> Snapshots:
    corpus, builder, manifest = prepared.corpus, prepared.builder, prepared.manifest
    cuts, final = _cuts(corpus, run), None
    weights = GraphWeights.load(run.parent) if run.parent else GraphWeights()
    folds = [TimeFold.of_release(run.parent, corpus, cuts[0])] if run.parent and cuts else []
    with run.progress.stage("Building tables for earlier times", len(cuts)) as advance:
        for start, end in pairwise([*cuts, corpus.end]):
            name, events = f"snapshot-{start}", corpus.between(start, end)
            is_final = run.fine_tune and fine_tuning.is_slight(corpus, start)
            log = builder.queries(start)
            graphs = builder.graphs(log, weights, whole_tree=is_final)
            builder.tables(log, graphs).save(run.draft, name)
            weights, final = graphs.weights, graphs if is_final else None
            later = (packed(events), corpus.texts(events))
            folds.append(TimeFold(start, end, run.draft, name, manifest, run.draft, *later, True))
            advance()
    return Snapshots(folds, weights, final)


def network_trainer(
    corpus: Corpus, folds: list[TimeFold], manifest: Manifest, run: Run
) -> NetworkTrainer:
    start, implicit = corpus.end, False
    if folds:
        start, last = folds[0].start, run.draft / folds[-1].snapshot
        implicit = array_files.load(QueryMapping, last / "pool" / "mapping").from_catalogue
    by_task, share = dict.fromkeys(TASKS, folds), 1.0
    if run.parent and folds:
        by_task["cvr"] = fine_tuning.conversion_folds(corpus, run.parent)
        share = fine_tuning.CASES_SHARE
    clicks_since = min((fold.start for fold in by_task["cvr"]), default=start)
    training_set = TrainingSet.since(
        start, corpus, manifest.settings, implicit, share, clicks_since
    )
    return NetworkTrainer(
        training_set,
        by_task,
        run.workers,
        run.scratch,
        release=run.draft,
        features={task: FEATURES[task].uses() for task in TASKS},
        previous=run.parent / "networks" if run.parent else None,
        taps=manifest.taps + training_set.taps,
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
    corpus: Corpus, last: list[TimeFold], run: Run
) -> tuple[dict[str, dict[str, float]], Verdict]:
    new: dict[str, pl.DataFrame] = {}
    active: dict[str, pl.DataFrame] = {}
    for fold in last:
        questions = evaluation_set(corpus, fold.start, run.settings.for_model(), _VALIDATION_CASES)
        new = scored(fold, questions, run.workers)
        if (
            run.active
            and (old := TimeFold.of_release(run.active, corpus, corpus.end)).start <= fold.start
        ):
            active = scored(old, questions, run.workers)
    figures = {
        task: {"cases": len(rows)} | {m: round(metrics.value(rows, m), 4) for m in METHODS[task]}
        for task, rows in new.items()
    }
    return figures, compare(new, active) if run.active else Verdict(True, "the first release")
