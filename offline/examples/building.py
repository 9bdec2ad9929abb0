"""Training examples, made by the flows' own candidate and feature code."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from safetensors.numpy import save_file

from maywant.models.context import Context
from maywant.models.core.arrays import Array, sums_at
from maywant.models.core.tasks import BY_CANDIDATE, BY_STEP, ENTITIES, Task
from maywant.models.features.contract import FeatureSet, FeatureUse
from maywant.models.features.queries import describe_entities
from maywant.models.features.sets import FEATURES
from maywant.models.flows.recommend import Listing
from maywant.models.flows.related import allowed_beside
from maywant.models.flows.when_to_ask import the_moment
from maywant.models.retrieval.candidates import Candidates, ItemCandidates
from maywant.models.retrieval.queries import query_candidates
from maywant.models.retrieval.related import Basket, companions
from maywant.models.signals.activity import SEQUENCE
from maywant.models.signals.shopper import Shopper
from maywant.offline.examples.replay import TimeFold, replay

Example = dict[str, Array]
Case = dict[str, Any]

_QUERIES, _ITEMS = 64, 48  # candidates kept of each example
# Queries off the card are weak rivals. Were they none, nothing would keep them from rising.
_UNSHOWN_READ = 0.2
_PADDING = {"actions": -1, "offset": -1e4}
_WIDTHS = dict.fromkeys(BY_STEP, SEQUENCE + 1)


@dataclass(frozen=True)
class Built:
    path: Path
    examples: int
    positives: int
    end: int  # of its time
    columns: dict[str, list[str]]  # the feature behind each


@dataclass
class _Inputs:
    """Computes a network's inputs, and notes whose their columns are."""

    features: FeatureSet[Any]
    columns: dict[str, list[str]] = field(default_factory=dict)

    def __call__(self, context: Context, candidates: Candidates) -> Example:
        self.columns = self.columns or self.features.columns(context, candidates)
        return self.features.inputs(context, candidates)


def build(
    task: Task, uses: list[FeatureUse], fold: TimeFold, cases: pl.DataFrame, path: Path
) -> Built:
    columns: dict[str, list[Array]] = defaultdict(list)
    features = _Inputs(FEATURES[task].select(uses))
    for context, case in replay(fold, cases):
        for example in _MAKERS[task](context, features, case):
            for name, value in example.items():
                columns[name].append(value)
    if not columns:
        return Built(path, 0, 0, fold.end, {})
    arrays = {name: _stacked(name, values) for name, values in columns.items()}
    if "steps" in arrays:
        # Items and queries recur, so examples point into one table of them.
        steps, candidates = arrays["steps"], arrays["candidates"]
        entities = np.unique(np.append(steps, candidates))
        arrays |= describe_entities(context, entities)
        arrays |= {name: entities.searchsorted(arrays[name]) for name in ("steps", "candidates")}
    save_file(arrays, path)
    sizes = len(arrays["labels"]), int(np.count_nonzero(arrays["labels"]))
    return Built(path, *sizes, fold.end, features.columns)


def _stacked(name: str, values: list[Array]) -> Array:
    width = _WIDTHS.get(name) or max(map(len, values))
    shape = (len(values), width, *values[0].shape[1:])
    stacked = np.full(shape, _PADDING.get(name, 0), values[0].dtype)
    for row, value in enumerate(values):
        stacked[row, : len(value)] = value
    return stacked


def _sampled(prior: Array, labels: Array, size: int, shopper: Shopper) -> tuple[Array, Example]:
    """The likeliest candidates and a sample of the rest, each of which stands for several."""
    offset = np.zeros(len(prior), np.float32)
    kept = np.arange(len(prior))
    if len(prior) > size:
        random = np.random.default_rng([shopper.key, shopper.now])
        positives = random.permutation(labels.nonzero()[0])[: size // 4]
        others = np.argsort(-prior, kind="stable")
        others = others[labels[others] == 0]
        likeliest, rest = others[: size // 2], others[size // 2 :]
        drawn = random.permutation(rest)[: size - len(positives) - len(likeliest)]
        offset[drawn] = np.log(max(len(rest), 1) / max(len(drawn), 1))
        kept = np.concatenate([positives, likeliest, drawn])
    return kept, {"labels": labels[kept].astype(np.float32), "offset": offset[kept]}


def _only(inputs: Example, kept: Array | slice) -> Example:
    """The inputs for some of the candidates."""
    return {name: it[kept] if name in BY_CANDIDATE else it for name, it in inputs.items()}


def _suggest(context: Context, inputs_of: _Inputs, case: Case) -> Iterator[Example]:
    found = query_candidates(context, context.artifacts.index.read)
    items = context.catalogue.vocabulary[np.array(case["items"], np.uint64)]
    queries = np.array(case["queries"] or [0] * len(items), np.uint64)
    wanted = context.pool.mapping.rows_of_events(queries, items)
    is_card = case["examination"] is not None
    labels = np.isin(found.rows, wanted[queries == case["tap"]] if is_card else wanted)
    if case["queries"] is None and (links := context.artifacts.query_links):
        # Without a search, every query that names a next item is right.
        names, order = links.of_items.of(items), found.rows.argsort()
        labels = sums_at(found.rows[order], names.items, names.weights**2)[order.argsort()]
    if len(found) < 2 or not labels.any():
        return
    inputs = inputs_of(context, found)
    kept, target = _sampled(inputs["prior"], labels, _QUERIES, context.shopper)
    if is_card:
        # The tapped query beat each rival only as often as that rival's position is read.
        read = np.full(len(kept), _UNSHOWN_READ, np.float32)
        positions, places = np.nonzero(wanted[:, None] == found.rows[kept])
        read[places] = np.array(case["examination"])[positions]
        target["offset"] += np.log(read)
    # `build` describes the entities once for the whole file.
    entities = inputs.pop("entities")
    inputs |= {name: entities[inputs[name]] for name in ("steps", "candidates")}
    own = {name: value for name, value in inputs.items() if name not in ENTITIES}
    yield _only(own, kept) | target | {"is_card": np.array([is_card])}


def _ranking(context: Context, inputs_of: _Inputs, case: Case) -> Iterator[Example]:
    listing = Listing(context, case.get("text"))
    return _chosen_among(listing.context, inputs_of, listing.candidates, case)


def _together(context: Context, inputs_of: _Inputs, case: Case) -> Iterator[Example]:
    given = context.catalogue.vocabulary[np.array(case["basket"], np.uint64)]
    if given.any():
        found = companions(Basket.of(context, given), allowed_beside(context, given).products)
        yield from _chosen_among(context, inputs_of, found, case)


def _chosen_among(
    context: Context, inputs_of: _Inputs, found: ItemCandidates, case: Case
) -> Iterator[Example]:
    chosen = context.catalogue.vocabulary[np.array(case["items"], np.uint64)]
    labels = sums_at(found.rows, chosen, np.array(case.get("gains", 1.0)))
    if labels.any() and not labels.all():
        inputs = inputs_of(context, found)
        kept, target = _sampled(inputs["prior"], labels, _ITEMS, context.shopper)
        yield _only(inputs, kept) | target


def _pointwise(
    context: Context, inputs_of: _Inputs, items: list[int], labels: Any
) -> Iterator[Example]:
    rows = context.catalogue.vocabulary[np.array(items, np.uint64)]
    products, places = np.unique(rows, return_inverse=True)
    inputs = inputs_of(context, ItemCandidates(products, context.artifacts.embeddings))
    for place, label in zip(places.tolist(), labels, strict=True):
        yield _only(inputs, slice(place, place + 1)) | {"labels": np.array([label], np.float32)}


def _cvr(context: Context, inputs_of: _Inputs, case: Case) -> Iterator[Example]:
    return _pointwise(context, inputs_of, case["items"][:_ITEMS], case["gains"][:_ITEMS])


def _ctr(context: Context, inputs_of: _Inputs, case: Case) -> Iterator[Example]:
    products = context.catalogue.vocabulary
    shown, chosen = (products[np.array(case[name] or [], np.uint64)] for name in ("shown", "items"))
    return _pointwise(context, inputs_of, case["shown"], np.isin(shown, chosen) & (shown > 0))


def _intention(context: Context, inputs_of: _Inputs, case: Case) -> Iterator[Example]:
    label = np.array([case["tap"] != 0], np.float32)
    yield inputs_of(context, the_moment()) | {"labels": label}


_MAKERS: dict[Task, Callable[[Context, _Inputs, Case], Iterator[Example]]] = {
    "suggest": _suggest,
    "recommend": _ranking,
    "for_you": _ranking,
    "together": _together,
    "cvr": _cvr,
    "ctr": _ctr,
    "intention": _intention,
}
