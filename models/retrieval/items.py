"""Candidate products for a shopper alone."""

from typing import Final

import numpy as np

from maywant.models.context import Context
from maywant.models.core.arrays import Array, in_order_once, locate
from maywant.models.core.clock import VISIT
from maywant.models.embeddings.vectors import DIMENSIONS

MOST_BY_VECTOR: Final = 30


def for_shopper(context: Context, allowed: Array, breadth: int = 1) -> Array:
    """Sorted: the `allowed` neighbours of the shopper, old favourites and popular products."""
    artifacts, shopper, embedding = context.artifacts, context.shopper, context.shopper_embedding
    many = MOST_BY_VECTOR * breadth
    found = np.concatenate(
        [
            artifacts.collaborative_index.nearest(embedding.levels[0], 2 * many),
            artifacts.collaborative_index.nearest(embedding.recent[1, :DIMENSIONS], many),
            artifacts.topic_index.nearest(embedding.recent[1, DIMENSIONS:], many),
            shopper.item[shopper.recent],
            context.trends.popular_items(allowed, 2 * many),
        ]
    )
    # What the shopper has open right now is no recommendation.
    is_open = locate(np.sort(shopper.item[shopper.age <= VISIT]), found)[1]
    return in_order_once(found[allowed[found] & ~is_open])
