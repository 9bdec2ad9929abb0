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
from threadpoolctl import threadpool_limits

from maywant.models.artifacts import TABLES
from maywant.models.core.clock import HOUR
from maywant.models.core.tasks import TASKS, Measured, Part, Task
from maywant.models.embeddings.text_vectors import TextVectors
from maywant.models.features.sets import FEATURES
from maywant.models.queries.admission import Policy
from maywant.models.queries.pool import QueryMapping
from maywant.models.releases.manifest import MANIFEST, Manifest, checksums
from maywant.models.settings import Settings
from maywant.models.signals.shopper import Shoppers
from maywant.models.storage import array_files
from maywant.offline.dataset.corpus import Corpus, encode, packed, shoppers_of
from maywant.offline.dataset.sources import Sources
from maywant.offline.evaluation.gate import Verdict
from maywant.offline.examples.replay import TimeFold
from maywant.offline.examples.splits import Split
from maywant.offline.examples.training_set import TrainingSet
from maywant.offline.execution.cpu import HALF_THE_CORES
from maywant.offline.execution.progress import Progress
from maywant.offline.execution.workers import Workers
from maywant.offline.tables.builder import Graphs, GraphWeights, TableBuilder
from maywant.offline.tables.pretraining import Pretrainer
from maywant.offline.tables.shards import Shards
from maywant.offline.tables.text_model import NoTextModel
from maywant.offline.tables.text_vectors import PhraseVectors, no_text_vectors, text_vectors
from maywant.offline.training import fine_tuning
from maywant.offline.training.fresh_start import StartAfresh
from maywant.offline.training.networks import NetworkTrainer
from maywant.offline.training.validation import validate

# Tables are built at these shares of the events; what follows the last is held out.
SNAPSHOTS = (0.2, 0.4, 0.58, 0.76, 0.93)
_ENCODER = "next_items"


@dataclass(frozen=True)
class Run:
    settings: Settings
    workers: Workers
    scratch: Path
    progress: Progress
    active: Path | None = None  # the release to compare with
    fine_tune: bool = False  # go on from it
    snapshots: tuple[float, ...] = SNAPSHOTS
    downloads: Path | None = None  # where the text model is kept, if beyond this run
    modulated: bool = True  # false for the ablation of Eq. 11 and 12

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
    folds: list[TimeFold]  # each with tables that predate it; the last is held out
    weights: GraphWeights  # where the graphs have got to
    final: Graphs | None  # if so little follows that they are not worth learning again
    pretrainer: Pretrainer  # where the sequence encoder has got to


def prepare(sources: Sources, run: Run) -> Prepared:
    threadpool_limits(HALF_THE_CORES)
    with run.progress.stage("Indexing the catalogue and the shoppers"):
        corpus = encode(sources, run.settings.language)
    with run.progress.stage("Encoding the catalogue's texts"):
        texts, lacking = _text_vectors(corpus, run)
        manifest = Manifest(
            settings=run.settings.for_model(),
            start=corpus.start,
            end=corpus.end,
            span=corpus.end - corpus.start,
            position=sources.position,
            catalogue_since=sources.catalogue_since,
            tables={name: table.version for name, table in TABLES.items()},
            text_model=texts.encoder.digest if texts else None,
            lacking=lacking,
        )
        return Prepared(corpus, _table_builder(corpus, sources, texts, run), manifest)


def _text_vectors(corpus: Corpus, run: Run) -> tuple[TextVectors, dict[Part, str]]:
    model, downloads = run.settings.text_model, run.downloads or run.scratch
    try:
        return text_vectors(corpus.catalogue, model, downloads, run.active), {}
    except NoTextModel as reason:
        return no_text_vectors(), {"text": str(reason)}


def build_release(prepared: Prepared, run: Run) -> tuple[str, Verdict]:
    """Write a release to `run.draft`. Returns its id, and how it compares with the active one."""
    try:
        return _build(_going_on_from(run.parent, prepared) if run.parent else prepared, run)
    except StartAfresh as reason:
        run.progress.say(f"Training afresh: {reason}.")
        for made in [*run.draft.glob("snapshot-*"), *run.draft.glob("tables")]:
            shutil.rmtree(made)
        return _build(prepared, replace(run, fine_tune=False))


def _build(prepared: Prepared, run: Run) -> tuple[str, Verdict]:
    corpus, earlier = prepared.corpus, snapshots(prepared, run)
    trainer = network_trainer(corpus, earlier.folds, prepared.manifest, run)
    write_tables: Callable[[], None] = partial(_write_tables, prepared, earlier, run.draft)
    with ThreadPoolExecutor(1) as beside:
        # Counting alone keeps one core busy, and needs neither torch nor much more memory.
        if earlier.final:
            write_tables = beside.submit(write_tables).result
        manifest = _with_networks(prepared.manifest, trainer, trainer.train_all(run.progress))
        with run.progress.stage("Validating"):
            held_out: dict[Measured, list[TimeFold]] = {
                task: [fold.with_networks(run.draft, manifest.features) for fold in split.held_out]
                for task, split in trainer.splits.items()
            }
            held_out["card"] = held_out["suggest"]
            found = validate(corpus, held_out, manifest, run.active, run.workers)
        with run.progress.stage("Building the release's tables"):
            write_tables()
    for snapshot in run.draft.glob("snapshot-*"):
        shutil.rmtree(snapshot)
    finished = {"metrics": found.figures, "checksums": checksums(run.draft)}
    return manifest.model_copy(update=finished).seal(run.draft), found.verdict


def _going_on_from(folder: Path, prepared: Prepared) -> Prepared:
    parent = Manifest.read(folder / MANIFEST)
    if parent.text_model != prepared.manifest.text_model:
        raise StartAfresh("the text model has changed")
    inherited = parent.model_dump(include={"span", "taps", "tap_rate"})
    inherited |= {"parent": folder.name, "fine_tunes": parent.fine_tunes + 1}
    effort = fine_tuning.graph_effort(prepared.corpus, parent)
    builder = replace(prepared.builder, graph_effort=effort)
    return Prepared(prepared.corpus, builder, prepared.manifest.model_copy(update=inherited))


def _with_networks(
    manifest: Manifest, trainer: NetworkTrainer, lacking: dict[Task, str]
) -> Manifest:
    learned = {
        "features": {task: uses for task, uses in trainer.features.items() if task not in lacking},
        "lacking": manifest.lacking | lacking,
        "held_out_from": next((it.start for it in trainer.splits["suggest"].held_out), None),
        "taps": trainer.taps,
        "tap_rate": trainer.training_set.tap_rate or manifest.tap_rate,
    }
    return manifest.model_copy(update=learned)


def _write_tables(prepared: Prepared, earlier: Snapshots, draft: Path) -> None:
    builder = prepared.builder
    log = builder.queries(prepared.corpus.end)
    graphs = earlier.final or builder.graphs(log, earlier.weights, whole_tree=True)
    with ThreadPoolExecutor(1) as beside:
        if earlier.final:
            last = draft / earlier.folds[-1].snapshot
            encoder = beside.submit(shutil.copytree, last / _ENCODER, draft / "tables" / _ENCODER)
        else:
            encoder = beside.submit(
                _pretrain, earlier.pretrainer, log.before, graphs, draft / "tables"
            )
        builder.tables(log, graphs).save(draft)
        encoder.result()
    graphs.weights.save(draft)
    earlier.pretrainer.save(draft)
    builder.phrase_vectors.save(draft)


def _pretrain(pretrainer: Pretrainer, before: int, graphs: Graphs, tables: Path) -> Path:
    array_files.save(pretrainer.learn(before, graphs.embeddings), tables / _ENCODER)
    return tables / _ENCODER


def _table_builder(corpus: Corpus, sources: Sources, texts: TextVectors, run: Run) -> TableBuilder:
    # Mapped from a file, the shoppers' histories take none of the trainer's own memory.
    array_files.save(shoppers_of(corpus, sources), run.draft / TABLES["shoppers"].folder)
    shoppers = array_files.load(Shoppers, run.draft / TABLES["shoppers"].folder)
    shards = Shards.write(corpus, run.scratch, run.workers)
    policy = Policy(frozenset(run.settings.blocked_queries), sources.approved)
    vectors = texts, PhraseVectors(texts, run.active)
    return TableBuilder(corpus, shoppers, shards, run.settings.for_model(), policy, *vectors)


def snapshots(prepared: Prepared, run: Run) -> Snapshots:
    corpus, builder, manifest = prepared.corpus, prepared.builder, prepared.manifest
    cuts, final = _cuts(corpus, run), None
    weights = GraphWeights.load(run.parent) if run.parent else GraphWeights()
    folds = fine_tuning.earlier_folds(corpus, run.parent, cuts[0]) if run.parent and cuts else []
    pretrainer, encoders = _pretrainer(prepared, run), []
    stage = run.progress.stage("Building tables for earlier times", len(cuts))
    # The encoder learns each time's actions while the next time's tables are built.
    with stage as advance, ThreadPoolExecutor(1) as beside:
        for start, end in pairwise([*cuts, corpus.end]):
            name, events = f"snapshot-{start}", corpus.between(start, end)
            is_final = run.fine_tune and fine_tuning.is_slight(corpus, start)
            log = builder.queries(start)
            graphs = builder.graphs(log, weights, whole_tree=is_final)
            encoders.append(beside.submit(_pretrain, pretrainer, start, graphs, run.draft / name))
            builder.tables(log, graphs).save(run.draft, name)
            weights, final = graphs.weights, graphs if is_final else None
            later = (packed(events), corpus.texts(events))
            folds.append(TimeFold(start, end, run.draft, name, manifest, run.draft, *later, True))
            advance()
        for encoder in encoders:
            encoder.result()
    return Snapshots(folds, weights, final, pretrainer)


def _pretrainer(prepared: Prepared, run: Run) -> Pretrainer:
    builder = prepared.builder
    given = (prepared.corpus, builder.text_vectors, run.workers, builder.settings)
    pretrainer = Pretrainer(*given, share=builder.graph_effort, modulated=run.modulated)
    if run.parent:
        pretrainer.load(run.parent)
    return pretrainer


def network_trainer(
    corpus: Corpus, folds: list[TimeFold], manifest: Manifest, run: Run
) -> NetworkTrainer:
    start, implicit = corpus.end, False
    if folds:
        start, last = folds[0].start, run.draft / folds[-1].snapshot
        implicit = array_files.load(QueryMapping, last / "pool" / "mapping").from_catalogue
    share, taps_since = 1.0, start
    if run.parent and folds:
        # The snapshot has no networks, so it borrows the parent's.
        scorers = [run.parent if it.folder == run.draft else it.folder for it in folds]
        folds = list(map(fine_tuning.with_conversion_score, folds, scorers, strict=True))
        clicks, share = fine_tuning.conversion_split(corpus, run.parent), fine_tuning.CASES_SHARE
        taps_since = Manifest.read(run.parent / MANIFEST).end
    else:
        clicks = _conversion_split(corpus, folds, run)
    clicks_since = min((fold.start for fold in clicks.earlier), default=start)
    taps = corpus.cards.filter(pl.col("time") >= taps_since, pl.col("tap") != 0).height
    return NetworkTrainer(
        TrainingSet.since(start, corpus, manifest.settings, implicit, share, clicks_since),
        splits=dict.fromkeys(TASKS, Split(folds[:-1], folds[-1:])) | {"cvr": clicks},
        features={task: FEATURES[task].uses() for task in TASKS},
        workers=run.workers,
        scratch=run.scratch,
        output=run.draft / "networks",
        previous=run.parent / "networks" if run.parent else None,
        taps=manifest.taps + taps,
        settings=run.settings,
    )


def _conversion_split(corpus: Corpus, folds: list[TimeFold], run: Run) -> Split:
    """It holds out the usual share of the time in which every click's window has closed."""
    closed = corpus.between(0, corpus.end - round(run.settings.conversion_hours * HOUR))["time"]
    return Split.at(closed[int(SNAPSHOTS[-1] * len(closed))] if len(closed) else corpus.end, folds)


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
