"""Meta-path indexes and candidate generation (QR paper, section 3.1)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from maywant.models.core.arrays import Array, Ragged, distinct
from maywant.models.core.keys import Vocabulary

PATHS: Final = ("U2I2Q", "U2I2S2Q", "U2I2C2Q", "after_item", "after_query")
U2I2Q, U2I2S2Q, U2I2C2Q, AFTER_ITEM, AFTER_QUERY = range(len(PATHS))
PER_PATH: Final = 200

# One step of a path: its kind in the top four bits of `target` and a pool row in the rest.
LINK: Final = np.dtype([("target", "<u4"), ("probability", "<f2")])
_QUERY_BITS = 28
_HALF_TO_FLOAT = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)

ReadLists = Callable[[list[int]], Sequence[bytes]]


def links(paths: Array, queries: Array, probabilities: Array) -> Array:
    packed = np.empty(len(paths), LINK)
    packed["target"] = paths.astype(np.uint32) << _QUERY_BITS | queries.astype(np.uint32)
    packed["probability"] = probabilities
    return packed


@dataclass(frozen=True)
class Index:
    """The top queries of each node. Nodes are products, pool queries, scenarios and categories."""

    lists: Ragged  # the bytes of each node's LINKs
    first_query: int
    first_scenario: int
    categories: Vocabulary  # category labels to nodes

    def read(self, nodes: list[int]) -> list[bytes]:
        data, rows = self.lists.values.data, np.array(nodes, np.intp)
        starts, ends = self.lists.offsets[rows].tolist(), self.lists.offsets[rows + 1].tolist()
        return [bytes(data[start:end]) for start, end in zip(starts, ends, strict=True)]


@dataclass(frozen=True)
class Walk:
    """Every path from a shopper's actions to a query."""

    queries: Array  # (reached,) pool rows
    scores: Array  # (weightings, paths, reached); the first weighting is MetaScore, Eq. 6
    link_node: Array  # (links,)
    link_cell: Array  # (links,) path * reached + place in `queries`
    link_strength: Array  # (links,) its part of the last weighting's score
    extra_places: Array  # where the `extra` rows given to `walk` are in `queries`


def walk(nodes: Array, weights: Array, read: ReadLists, extra: Array, pool_size: int) -> Walk:
    """Sum P(q | node) over `nodes`, once for each row of `weights` (weightings, nodes)."""
    lists = read(nodes.tolist())
    found = np.frombuffer(b"".join(lists), LINK)
    lengths = np.fromiter(map(len, lists), np.intp, len(lists)) // LINK.itemsize
    targets = found["target"].astype(np.intp)
    probability = _HALF_TO_FLOAT.take(found["probability"].view(np.uint16))
    queries, places = distinct(np.append(targets & ((1 << _QUERY_BITS) - 1), extra), pool_size)
    cells = (targets >> _QUERY_BITS) * len(queries) + places[: len(found)]
    scores = np.empty((len(weights), len(PATHS) * len(queries)), np.float32)
    for row, weight in enumerate(weights):
        strength = weight.repeat(lengths) * probability
        scores[row] = np.bincount(cells, strength, scores.shape[1])
    return Walk(
        queries,
        scores.reshape(len(weights), len(PATHS), len(queries)),
        nodes.repeat(lengths),
        cells,
        strength,
        places[len(found) :],
    )


def within_path_limits(scores: Array) -> Array:
    """Which queries are among the best PER_PATH of some path. `scores` is (paths, reached)."""
    kept = np.zeros(scores.shape[1], bool)
    for path_scores in scores:
        reached = (path_scores > 0).nonzero()[0]
        if len(reached) > PER_PATH:
            reached = reached[np.argpartition(path_scores[reached], -PER_PATH)[-PER_PATH:]]
        kept[reached] = True
    return kept
