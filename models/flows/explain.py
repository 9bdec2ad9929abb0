"""Why a query is on a card: the strongest path to it, and the actions where that path starts."""

import numpy as np

from maywant.models.api.replies import Because, Step
from maywant.models.context import Context
from maywant.models.core.actions import ACTIONS
from maywant.models.core.clock import moment
from maywant.models.queries.metapath import PATHS
from maywant.models.retrieval.queries import OWN, TRENDS, QueryCandidates

SOURCES = (*PATHS, "own_query", "trending")
_NODE_ROW = (0, 2, 3, 0, 1)  # each path's row in `QueryCandidates.step_nodes`
_MOST_STEPS = 2


def explain(context: Context, candidates: QueryCandidates, places: list[int]) -> list[Because]:
    contributions = candidates.contributions[:, places]
    # A query that no path reaches is there because it is popular.
    sources = np.where(contributions.any(0), contributions.argmax(0), TRENDS).tolist()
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
    walk = candidates.walk
    cell = source * len(walk.queries) + candidates.places[place]
    links = (walk.link_cell == cell).nonzero()[0]
    nodes = walk.link_node[links[(-walk.link_strength[links]).argsort()[:_MOST_STEPS]]]
    newest: list[int] = (
        (candidates.step_nodes[_NODE_ROW[source]] == nodes[:, None]).argmax(1).tolist()
    )
    return newest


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
