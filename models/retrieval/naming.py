"""Predicts items, then names them: the paths from a shopper to queries by way of products."""

from typing import NamedTuple

import numpy as np

from maywant.models.context import BY_NEWNESS, Context
from maywant.models.core.arrays import Array, softmax
from maywant.models.core.links import Links, Votes
from maywant.models.core.tasks import SEQUENCE_TEMPERATURE
from maywant.models.retrieval.items import expectation

_MOST_NEXT, _MOST_ALIKE = 200, 30
_UNLIKE = 0.35  # a cosine
_NO_VOTES = Votes(np.zeros(0, np.intp), np.zeros(0), np.zeros(0, np.intp))


class Named(NamedTuple):
    """Votes for pool rows. Their `source` is a place in `Context.newest`, but for `own`."""

    expected: Votes = _NO_VOTES  # by the sequence encoder's likely next items
    following: Votes = _NO_VOTES
    same_order: Votes = _NO_VOTES
    same_shopper: Votes = _NO_VOTES
    alike: Votes = _NO_VOTES
    own: Votes = _NO_VOTES  # from places in `Context.item_history`


def named(context: Context) -> Named:
    links, newest = context.artifacts.query_links, context.newest.items
    if not (links and context.votes and len(newest)):
        return Named()
    names, by_newness = links.of_items, BY_NEWNESS[: len(newest)]
    by_newness = by_newness / by_newness.sum()
    following, same_order, same_shopper = (_on(it, names, by_newness) for it in context.votes)
    return Named(
        _expected(context, names),
        following,
        same_order,
        same_shopper,
        _alike(context),
        names.of(context.item_history.items),
    )


def likeness(context: Context, rows: Array) -> Array | None:
    """(rows, `Context.newest`): the cosines of their meanings, if the release knows those."""
    links, titles = context.artifacts.query_links, context.newest_meanings
    if not (links and links.has_meanings) or titles is None:
        return None
    cosines: Array = links.directions(rows) @ titles.T
    return cosines


def _alike(context: Context) -> Votes:
    """By text alone, which serves for a product that nobody has touched."""
    links, titles = context.artifacts.query_links, context.newest_meanings
    if not (links and links.has_meanings) or titles is None:
        return _NO_VOTES
    rows = links.index.nearest(BY_NEWNESS[: len(titles)] @ titles, _MOST_ALIKE)
    cosines = likeness(context, rows)
    assert cosines is not None
    weights = np.maximum(cosines - _UNLIKE, 0) ** 2 * BY_NEWNESS[: len(titles)]
    sizes = links.sizes[rows]  # a phrase for one or two products is often a poor one
    return Votes(rows, weights.sum(1) * sizes / (sizes + 5), weights.argmax(1))


def _on(votes: Votes, links: Links, by_source: Array) -> Votes:
    """One step further."""
    further = links.of(votes.items, votes.weights * by_source[votes.source])
    return Votes(further.items, further.weights, votes.source[further.source])


def _expected(context: Context, names: Links) -> Votes:
    encoder, aim = context.artifacts.next_items, context.next_aim
    if not encoder or aim is None or not len(items := encoder.index.nearest(aim, _MOST_NEXT)):
        return _NO_VOTES
    found = names.of(items, softmax(expectation(context, items, aim) / SEQUENCE_TEMPERATURE))
    return Votes(found.items, found.weights, 0 * found.source)
