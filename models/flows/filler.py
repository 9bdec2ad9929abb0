"""Which queries have enough to do with a shopper to be more than filler."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maywant.models.context import Context
from maywant.models.core.arrays import Array, or_unknown
from maywant.models.flows.sense import sense
from maywant.models.queries.links import NAMES_IT
from maywant.models.retrieval.queries import TRENDS, QueryCandidates

_LIFT = 1.2  # of a query's probability over that for just any shopper
_UNLIKELY, _VERY_LIKELY = 0.003, 0.1  # probabilities
_LONG_HISTORY = 4
# One poor query spoils a card, so the longer it is, the surer the next must be to make sense.
_SURE = (0.8, 0.87, 0.9, 0.92)


@dataclass(frozen=True)
class Worth:
    """For each candidate."""

    is_personal: Array  # the shopper's own actions lead to it, in a way that they could follow
    is_likely: Array
    sense: Array

    @classmethod
    def of(cls, context: Context, candidates: QueryCandidates, scores: Array) -> Self:
        contributions, own, usual = candidates.contributions, candidates.named.own, _usual(context)
        usual = usual[or_unknown(candidates.rows, len(usual))]
        is_own = candidates.total(own.items, own.weights) >= NAMES_IT
        is_own |= np.isin(candidates.places, candidates.own_places)
        is_led_to = (contributions.sum(0) > contributions[TRENDS]) & (scores >= _LIFT * usual)
        sure = np.ones(len(scores))
        if has_short_history(context):
            lifts = scores / (usual + 1 / len(context.pool))
            sure = sense(context, candidates.rows, scores, lifts)
        is_personal = is_own | (is_led_to & (sure >= _SURE[0]))
        return cls(is_personal, _is_likely(context, scores, is_personal), sure)

    def deserves(self, candidate: int, place: int) -> bool:
        """Whether it may stand at that place of a card, counted from 0."""
        least = _SURE[min(place, len(_SURE) - 1)]
        return bool(self.is_likely[candidate] and self.sense[candidate] >= least)


def has_short_history(context: Context) -> bool:
    """After a product or two, a shopper can tell whether a query has to do with them."""
    return 0 < len(context.newest.items) < _LONG_HISTORY and not _knows_trends(context)


def _usual(context: Context) -> Array:
    """Each pool query's probability for just any shopper."""
    if context.artifacts.query_links and context.pool.mapping.from_catalogue:
        shares: Array = context.trends.named_shares / max(context.trends.named_shares.sum(), 1)
        return shares
    return context.trends.popularity


def _knows_trends(context: Context) -> bool:
    """Whether the ranker has seen what shoppers with a history go on to search."""
    return "suggest" in context.networks and not context.pool.mapping.from_catalogue


def _is_likely(context: Context, scores: Array, personal: Array) -> Array:
    """For a newcomer, what is popular is the answer."""
    if not len(context.shopper.age):
        return np.ones(len(scores), bool)
    # Without a network, a score is a rough share, and vouches for nothing.
    otherwise = _VERY_LIKELY if "suggest" in context.networks else np.inf
    return scores >= np.where(personal | _knows_trends(context), _UNLIKELY, otherwise)
