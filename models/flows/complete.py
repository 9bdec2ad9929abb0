"""Completes a query as it is typed, by the card's own ranking."""

from itertools import islice

import numpy as np

from maywant.models.api.replies import Completion
from maywant.models.context import Context
from maywant.models.core.links import Votes
from maywant.models.flows.compose import on_offer
from maywant.models.flows.suggest import probabilities
from maywant.models.queries.metapath import ReadLists
from maywant.models.queries.prefixes import Match, Prefixes, typed
from maywant.models.retrieval.queries import query_candidates

_RANKED = 100
_RECOGNISED = 3  # letters
_SLIP = 0.002  # its chance, beside that of typing what was meant
_FORGIVEN_LENGTHS = range(3, 25)


def complete(context: Context, read: ReadLists, prefix: str, k: int) -> list[Completion]:
    beginning = typed(prefix)
    found = _matches(context, beginning, k)
    matched = np.concatenate([it.rows for _, it in found])
    if not len(matched):
        return []
    rows, places = np.unique(matched, return_inverse=True)
    chances = np.bincount(places, np.concatenate([it.weights for _, it in found]))
    candidates = query_candidates(context, read, max(_RANKED, 2 * k), Votes(rows, chances, rows))
    scores = probabilities(context, candidates) + 1e-12
    scores = scores * chances[rows.searchsorted(candidates.rows)]
    order, scores = np.lexsort((candidates.rows, -scores)), scores / scores.sum()
    ranked = zip(candidates.rows[order].tolist(), scores[order].tolist(), strict=True)
    completions = (
        Completion(wording, round(score, 5))
        for row, score in ranked
        if on_offer(context, row)
        and not context.rules.blocked_queries.blocks(
            wording := _wording(context, row, beginning, found)
        )
    )
    return list(islice(completions, k))


def _matches(context: Context, beginning: str, k: int) -> list[tuple[Prefixes, Match]]:
    """What begins so; and then, if that is too little, what would but for a slip."""
    release = context.artifacts
    indexes = [release.prefixes or release.pool.prefixes, context.trends.newcomers.prefixes]
    found = [(it, it.matching([beginning])) for it in indexes]
    rows = np.unique(np.concatenate([it.rows for _, it in found]))
    if len(rows) < k and len(beginning) in _FORGIVEN_LENGTHS:
        for index in indexes:
            slipped = index.matching(index.slips(beginning))
            found.append((index, slipped._replace(weights=_SLIP * slipped.weights)))
    return found


def _wording(
    context: Context, row: int, beginning: str, found: list[tuple[Prefixes, Match]]
) -> str:
    """The usual one, unless it looks nothing like what was typed, as "mw3" and "modern" do."""
    usual = context.pool.queries.texts[row]
    if beginning[:_RECOGNISED] in typed(usual):
        return usual
    index, match = next(it for it in found if row in it[1].rows)
    return index.texts[match.forms[(match.weights * (match.rows == row)).argmax()]]
