"""Candidate queries for a shopper (QR paper, section 3.1)."""

from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from maywant.models.context import Context
from maywant.models.core.arrays import Array, distinct, largest, or_unknown
from maywant.models.core.clock import HOUR, VISIT
from maywant.models.core.links import Votes
from maywant.models.live.trends import Trends
from maywant.models.queries.metapath import PATHS, ReadLists, Walk, walk, within_path_limits
from maywant.models.retrieval.candidates import Candidates
from maywant.models.retrieval.naming import Named, named
from maywant.models.signals.activity import SEQUENCE
from maywant.models.signals.shopper import Shopper

MOST_CANDIDATES: Final = 600
USUAL_CANDIDATES: Final = 150  # by the simple score; the network ranks these as well as it does all
# What each path, the shopper's own searches and the trends count for before any learning.
_PATH_PRIOR = np.array([1, 0.3, 0.2, 1, 1], np.float32)
_OWN_PRIOR, _TREND_PRIOR = 1.0, 0.5
_NAMED_PRIOR = np.array([1, 0.5, 0.5, 0.3, 0.3, 0.5], np.float32)
# The sources that follow the paths. Those of `Named` come last.
OWN, TRENDS, NAMED = range(len(PATHS), len(PATHS) + 3)
META_SCORE, BY_RANK, BY_TIME = range(3)  # the weightings of a walk
RANK_DECAY: Final = 0.8 ** np.arange(SEQUENCE)


@dataclass(frozen=True)
class QueryCandidates(Candidates):
    walk: Walk
    places: Array  # of each candidate in `walk.queries`
    contributions: Array  # (sources, candidates) whose sum ranks them without a network
    step_nodes: Array  # (4, steps) the nodes that each recent action leads to
    own: Array  # the shopper's actions that have a pool query
    own_places: Array  # of each of `own` in `walk.queries`
    named: Named  # with places in `walk.queries` for their rows

    def total(self, places: Array, values: Array) -> Array:
        """For each candidate, the sum of the values given for its place in `walk.queries`."""
        return np.bincount(places, values, len(self.walk.queries))[self.places]


def query_candidates(
    context: Context, read: ReadLists, most: int = USUAL_CANDIDATES, among: Votes | None = None
) -> QueryCandidates:
    """With `among`, just the likeliest of those distinct rows, even if no path leads there."""
    own, step_nodes, votes = context.history_rows.nonzero()[0], _first_hops(context), named(context)
    nodes, weights = _node_weights(step_nodes, context.shopper, len(context.artifacts.index.lists))
    offered = among.items if among else context.trends.trending
    without_a_path = [context.history_rows[own], offered, *(it.items for it in votes)]
    found = walk(nodes, weights, read, np.concatenate(without_a_path), len(context.pool))
    own_places, places, *voted = np.split(
        found.extra_places, np.cumsum(list(map(len, without_a_path[:-1])))
    )
    votes = Named(*(replace(it, items=at) for it, at in zip(votes, voted, strict=True)))
    contributions = _contributions(found, own_places, votes, context.trends)
    if among:
        places = places[largest((contributions.sum(0)[places] + 1e-6) * among.weights, most)]
    else:
        places = _eligible(found, own, context.shopper)
        places = places[largest(contributions.sum(0)[places], most)]
    kept = found.queries[places], found, places, contributions.take(places, 1)
    return QueryCandidates(*kept, step_nodes, own, own_places, votes)


def _first_hops(context: Context) -> Array:
    """Where each path starts; node 0 has no links. P(s | i) and P(c | i) are 0 or 1."""
    index, recent = context.artifacts.index, context.shopper.recent
    items, rows = context.shopper.item[recent], context.history_rows[recent]
    scenarios = context.artifacts.topics.of_item[items]
    trained = (rows > 0) & (rows < index.first_scenario - index.first_query)
    return np.array(
        [
            or_unknown(items, index.first_query),
            (index.first_query + rows) * trained,
            (index.first_scenario + scenarios) * (scenarios > 0),
            index.categories[context.catalogue.about.category[items].astype(np.uint64)],
        ]
    )


def _node_weights(step_nodes: Array, shopper: Shopper, size: int) -> tuple[Array, Array]:
    """Each node's weight: by distinct items (Eq. 6), by place in the sequence, and by time."""
    steps = step_nodes.shape[1]
    items, ages = shopper.item[shopper.recent], shopper.age[shopper.recent]
    once = np.zeros((4, steps))
    once[:, np.unique(items, return_index=True)[1]] = 1
    once[1] = 0
    once[1, np.unique(step_nodes[1], return_index=True)[1]] = 1
    # Actions of one instant have no order, so they share a rank.
    by_rank = once * RANK_DECAY[np.append(0, (ages[1:] != ages[:-1]).cumsum())[:steps]]
    by_time = once / (1 + ages / HOUR)
    nodes, slots = distinct(step_nodes.ravel(), size)
    weightings = (once, by_rank, by_time)
    return nodes, np.array([np.bincount(slots, w.ravel(), len(nodes)) for w in weightings])


def _contributions(found: Walk, own: Array, votes: Named, trends: Trends) -> Array:
    """(sources, reached): each source's share of its links, the shopper's own, and the shop's."""
    by_path, reached = found.scores[BY_RANK], len(found.queries)
    by_name = np.array([np.bincount(it.items, it.weights, reached) for it in votes])
    return np.concatenate(
        [
            by_path * (_PATH_PRIOR / np.maximum(by_path.sum(1), 1))[:, None],
            [np.bincount(own, minlength=reached) * (_OWN_PRIOR / (len(own) + 5))],
            [trends.popularity[found.queries] * _TREND_PRIOR],
            by_name * (_NAMED_PRIOR / np.maximum(by_name.sum(1), 1))[:, None],
        ],
        dtype=np.float32,
    )


def _eligible(found: Walk, own: Array, shopper: Shopper) -> Array:
    """The best of each path, and all that has no path, but none that this visit has searched."""
    eligible = within_path_limits(found.scores[META_SCORE])
    eligible[found.extra_places] = True
    just_searched = (shopper.age[own] <= VISIT) & (shopper.query[own] != 0)
    eligible[found.extra_places[: len(own)][just_searched]] = False
    return eligible.nonzero()[0]
