"""Which queries have enough to do with a shopper to be more than filler."""

import numpy as np

from maywant.models.context import Context
from maywant.models.core.arrays import Array, or_unknown
from maywant.models.queries.links import NAMES_IT
from maywant.models.retrieval.naming import likeness
from maywant.models.retrieval.queries import TRENDS, QueryCandidates

_LIFT = 1.2  # of a query's probability over that for just any shopper
_UNLIKELY, _VERY_LIKELY = 0.003, 0.1  # probabilities
_AKIN, _AKIN_BY_TIE = 0.5, 0.15  # cosines of a query and a product
_LONG_HISTORY, _FEW_PRODUCTS = 5, 4


def is_personal(context: Context, candidates: QueryCandidates, scores: Array) -> Array:
    """Whether the shopper's own actions lead to each query, in a way that they could follow."""
    contributions, own, usual = candidates.contributions, candidates.named.own, _usual(context)
    usual = usual[or_unknown(candidates.rows, len(usual))]
    is_own = candidates.total(own.items, own.weights) >= NAMES_IT
    is_own |= np.isin(candidates.places, candidates.own_places)
    is_led_to = (contributions.sum(0) > contributions[TRENDS]) & (scores >= _LIFT * usual)
    if has_short_history(context):
        doubtful = np.flatnonzero(is_led_to & (scores >= _UNLIKELY))
        chances = scores[doubtful]
        lifts = chances / (usual[doubtful] + 1 / len(context.pool))
        is_led_to[doubtful] = _is_evident(context, candidates.rows[doubtful], chances, lifts)
    found: Array = is_own | is_led_to
    return found


def has_short_history(context: Context) -> bool:
    """After a product or two, a shopper can tell whether a query has to do with them."""
    return 0 < len(context.newest.items) < _LONG_HISTORY and not _knows_trends(context)


def _is_evident(context: Context, rows: Array, chances: Array, lifts: Array) -> Array:
    """The stronger their tie in the log, the less akin a query and a product need to be."""
    links, cosines = context.artifacts.query_links, likeness(context, rows)
    if not links or cosines is None:
        return np.ones(len(rows), bool)
    ties = np.minimum(chances * lifts, 1) * ("suggest" in context.networks)
    is_akin = cosines.max(1) >= _AKIN - _AKIN_BY_TIE * ties
    # Among hundreds of products, a phrase for one or two is often a poor one.
    fewest = min(_FEW_PRODUCTS, len(context.catalogue) // 100 + 1)
    is_common = links.sizes[or_unknown(rows, len(links.sizes))] >= fewest
    found: Array = (is_akin & is_common) | ((chances >= _VERY_LIKELY) & (ties == 1))
    return found


def _usual(context: Context) -> Array:
    """Each pool query's probability for just any shopper."""
    if context.artifacts.query_links and context.pool.mapping.from_catalogue:
        shares: Array = context.trends.named_shares / max(context.trends.named_shares.sum(), 1)
        return shares
    return context.trends.popularity


def _knows_trends(context: Context) -> bool:
    """Whether the ranker has seen what shoppers with a history go on to search."""
    return "suggest" in context.networks and not context.pool.mapping.from_catalogue


def is_likely(context: Context, scores: Array, personal: Array) -> Array:
    """Whether each query is more than filler. For a newcomer, what is popular is the answer."""
    if not len(context.shopper.age):
        return np.ones(len(scores), bool)
    # Without a network, a score is a rough share, and vouches for nothing.
    otherwise = _VERY_LIKELY if "suggest" in context.networks else np.inf
    return scores >= np.where(personal | _knows_trends(context), _UNLIKELY, otherwise)
