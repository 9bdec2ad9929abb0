"""Why a query is on a card: the strongest path to it, and the actions where that path starts."""

import numpy as np

from maywant.models.api.replies import Because, Step
from maywant.models.context import Context
from maywant.models.core.actions import ACTIONS
from maywant.models.core.arrays import Array
from maywant.models.core.clock import moment
from maywant.models.queries.metapath import PATHS
from maywant.models.retrieval.queries import NAMED, OWN, TRENDS, QueryCandidates

_BY_ITEMS = ("likely_next", "after_item", "same_order", "same_shoppers", "like_item", "own_item")
SOURCES = (*PATHS, "own_query", "trending", *_BY_ITEMS)
_NODE_ROW = (0, 2, 3, 0, 1)  # each path's row in `QueryCandidates.step_nodes`
_MOST_STEPS = 2
_TELLING = 0.25  # of the strongest action's part, for another to be named


def explain(
    context: Context, candidates: QueryCandidates, places: list[int], personal: Array
) -> list[Because]:
    contributions = candidates.contributions[:, places]
    contributions[TRENDS] = 0
    sources = np.where(personal[places], contributions.argmax(0), TRENDS).tolist()
    steps: dict[int, Step] = {}
    explanations = []
    for place, source in zip(places, sources, strict=True):
        actions = _actions_behind(context, candidates, place, source)
        for action in actions:
            if action not in steps:
                steps[action] = step_of(context, action)
        explanations.append(Because(SOURCES[source], [steps[action] for action in actions]))
    return explanations


def _actions_behind(
    context: Context, candidates: QueryCandidates, place: int, source: int
) -> list[int]:
    if source == TRENDS:
        return []
    if source == OWN:
        return [int((context.history_rows == candidates.rows[place]).argmax())]
    if source >= NAMED:
        return _voters(context, candidates, place, source - NAMED)
    walk = candidates.walk
    cell = source * len(walk.queries) + candidates.places[place]
    links = (walk.link_cell == cell).nonzero()[0]
    nodes = walk.link_node[links[_strongest(walk.link_strength[links])]]
    newest: list[int] = (
        (candidates.step_nodes[_NODE_ROW[source]] == nodes[:, None]).argmax(1).tolist()
    )
    return newest


def _voters(context: Context, candidates: QueryCandidates, place: int, kind: int) -> list[int]:
    votes = candidates.named[kind]
    history = context.item_history if votes is candidates.named.own else context.newest
    is_for_it = votes.items == candidates.places[place]
    strengths = np.bincount(votes.source[is_for_it], votes.weights[is_for_it])
    products = dict.fromkeys(history.items[_strongest(strengths)].tolist())
    return [int((context.shopper.item == product).argmax()) for product in products]


def _strongest(strengths: Array) -> Array:
    best: Array = (-strengths).argsort(kind="stable")[:_MOST_STEPS]
    return best.compress(strengths[best] >= _TELLING * strengths.max())


def step_of(context: Context, action: int) -> Step:
    shopper = context.shopper
    product, row = int(shopper.item[action]), int(context.history_rows[action])
    item_id, title = context.catalogue.acted_on(product, int(shopper.variant[action]))
    return Step(
        action=ACTIONS[shopper.action[action]],
        timestamp=moment(shopper.now - int(shopper.age[action])),
        item_id=item_id,
        title=title,
        query=context.pool.queries.texts[row] if row and shopper.query[action] else None,
    )
