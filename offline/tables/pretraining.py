"""Pre-trains the sequence encoder on the events before a time, going on from its last weights."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from maywant.models.core.arrays import Array, Matrix, locate, unit
from maywant.models.core.clock import HOUR, VISIT
from maywant.models.core.keys import mixed
from maywant.models.core.tasks import SEQUENCE_UNITS
from maywant.models.embeddings.neighbours import Neighbours
from maywant.models.embeddings.next_items import Encoder, NextItems, content_of
from maywant.models.embeddings.text_vectors import TextVectors
from maywant.models.embeddings.vectors import Embeddings
from maywant.models.settings import ModelSettings
from maywant.offline.dataset.budget import budget
from maywant.offline.dataset.corpus import Corpus
from maywant.offline.execution.workers import Workers
from maywant.offline.learning.jobs import Histories, SequenceJob, SequenceResult

_WEIGHTS = "networks/sequence_encoder.safetensors"
_ACTIONS, _MOST_EPOCHS = 600_000, 4  # for each snapshot
_TEXT_AXES, _SAMPLED_TEXTS = 96, 20_000


@dataclass
class Pretrainer:
    corpus: Corpus
    texts: TextVectors
    workers: Workers
    settings: ModelSettings
    share: float = 1  # of the usual budget
    modulated: bool = True  # by Eq. 11 and 12
    state: dict[str, Array] = field(default_factory=dict)

    def load(self, release: Path) -> None:
        self.state = load_file(release / _WEIGHTS)

    def save(self, release: Path) -> None:
        save_file(self.state, release / _WEIGHTS)

    def learn(self, before: int, embeddings: Embeddings) -> NextItems:
        catalogue, state = self.corpus.catalogue, dict(self.state)
        most = budget(_ACTIONS, len(self.corpus.between(0, before)), self.settings.effort)
        histories = _histories(self.corpus.item_actions(before, 2 * most))
        axes = state.pop("text_axes") if state else _text_axes(self.texts)
        content = content_of(np.arange(len(catalogue)), embeddings, self.texts, axes)
        table = np.zeros((len(catalogue), SEQUENCE_UNITS), np.float32)
        if state:
            places, known = locate(state.pop("keys"), catalogue.keys)
            table = state.pop("table")[places] * known[:, None]
        steps = np.count_nonzero(np.diff(histories.shoppers) == 0)
        actions = round(self.share * min(most, _MOST_EPOCHS * self.settings.effort * steps))
        given = (state, histories, content.astype(np.float16), table, actions, self.settings.seed)
        result: SequenceResult = self.workers.with_torch(
            "maywant.offline.learning.sequences:learn", SequenceJob(*given, self.modulated)
        ).result()
        order = np.argsort(catalogue.keys)
        own = {"keys": catalogue.keys[order], "table": result.table[order], "text_axes": axes}
        self.state = result.weights | own
        from_content = np.ascontiguousarray(result.weights["from_content.weight"].T)
        bias = result.weights["from_content.bias"]
        vectors = unit(content @ from_content + bias + result.table)
        vectors[0] = 0
        return NextItems(
            Encoder(np.frombuffer(result.model if steps else b"", np.uint8)),
            Matrix(vectors),
            Neighbours.of(vectors * catalogue.offers.in_stock[:, None]),
            axes,
            from_content,
            bias,
        )


def _histories(events: pl.DataFrame) -> Histories:
    """An order's lines are stirred, since their order in a file is only that of the catalogue."""
    lot = mixed(mixed(events["time"].to_numpy()) + events["item_key"].to_numpy())
    events = events.with_columns(lot=lot).sort("shopper", "time", "action", "lot")
    time = pl.col("time")
    columns = events.select(
        pl.col("item", "action").cast(pl.Int64),
        hours=((time.max().over("shopper") - time) / HOUR).cast(pl.Float32),
        shoppers=pl.col("shopper").rle_id(),
        is_news=(time.diff().over("shopper", "item") > VISIT).fill_null(True),
    )
    return Histories(*(column.to_numpy(writable=True) for column in columns))


def _text_axes(texts: TextVectors) -> Array:
    """The directions in which the catalogue's texts differ most."""
    if not texts:
        return np.zeros((0, 0), np.float32)
    size = len(texts.vectors)
    sample = texts.directions(np.arange(1, size, size // _SAMPLED_TEXTS + 1))
    sample -= sample.mean(0)
    axes = np.linalg.eigh(sample.T @ sample)[1][:, : -_TEXT_AXES - 1 : -1]
    return np.ascontiguousarray(1.4 * axes)  # which makes up for the axes that are left out
