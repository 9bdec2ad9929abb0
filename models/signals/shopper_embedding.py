"""Where a shopper stands in the HiGNN spaces."""

from dataclasses import dataclass

import numpy as np

from maywant.models.core.arrays import Array
from maywant.models.embeddings.vectors import DIMENSIONS, Embeddings, unit_halves
from maywant.models.signals.activity import ACTION_WEIGHTS, SEQUENCE
from maywant.models.signals.shopper import Shopper

_BY_RANK = 1 / np.arange(1, SEQUENCE + 1, dtype=np.float32) ** 2


@dataclass(frozen=True)
class ShopperEmbedding:
    levels: Array  # (levels, DIMENSIONS) z^H
    recent: Array  # (2, 2 * DIMENSIONS) the mean of the recent items, and of the very newest
    item_vectors: Array  # (actions, 2 * DIMENSIONS) of the items of the newest item actions
    actions: Array  # (actions,)


def embed_shopper(embeddings: Embeddings, shopper: Shopper) -> ShopperEmbedding:
    acted = shopper.item.nonzero()[0][:SEQUENCE]
    vectors, actions = embeddings.of_items(shopper.item[acted]), shopper.action[acted]
    weights = ACTION_WEIGHTS[actions]
    sums = np.array([weights, weights * _BY_RANK[: len(acted)]]) @ vectors
    recent = unit_halves(sums)
    levels = embeddings.shoppers.levels(np.array([shopper.row]))[0]
    if not levels[0].any():
        # Not in the graph: the shopper is the mean of their items, in the nearest cluster.
        levels[0] = recent[0, :DIMENSIONS]
        clusters = embeddings.shopper_centroids.place(levels[:1])[0]
        levels[1:] = embeddings.shoppers.cluster_vectors[clusters]
    return ShopperEmbedding(levels, recent, vectors, actions)
