"""Items for a product or basket page: alternatives, or what goes with it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from maywant.models.api.replies import Because, Item
from maywant.models.api.requests import Filters
from maywant.models.catalogue.filters import Allowed
from maywant.models.catalogue.rules import BURIED
from maywant.models.catalogue.search import best_variants
from maywant.models.context import Context
from maywant.models.core.arrays import Array, softmax
from maywant.models.core.keys import keys
from maywant.models.features.related import similarity
from maywant.models.features.sets import logits
from maywant.models.flows.recommend import item_reply
from maywant.models.flows.variety import varied
from maywant.models.retrieval.items import filtered, not_needed_again
from maywant.models.retrieval.related import Basket, RelatedCandidates, alternatives, companions
from maywant.models.text.terms import WIDTH

_SAME_KIND, _SAME_KIND_IN_WORDS = 0.7, 0.5  # the cosine of two titles
_MOST_OF_A_KIND = 3


def related(
    context: Context,
    item_ids: Sequence[str],
    kind: Literal["similar", "together"],
    k: int,
    filters: Filters | None = None,
) -> list[Item]:
    catalogue, given = context.catalogue, context.catalogue.vocabulary[keys(item_ids)]
    basket, allowed = Basket.of(context, given), allowed_beside(context, given, filters)
    if not len(basket.products):
        return []
    found = (companions if kind == "together" else alternatives)(basket, allowed.products)
    if not len(found):
        return []
    scores = logits(kind, context, found) if kind == "together" else similarity(context, found)
    if (boosts := context.rules.personal.boosts) is not None:
        scores = scores + boosts[found.rows]
    order = np.lexsort((catalogue.keys[found.rows], -scores))
    if kind == "together":
        offered, buried = np.split(order, [np.count_nonzero(scores > BURIED / 2)])
        order = np.array([*_with_variety(context, found, offered), *buried])
    order = order[:k]
    variants = best_variants(catalogue, found.rows[order], allowed, None, context.shopper.variant)
    shown = (
        variants.tolist(),
        softmax(scores)[order].tolist(),
        _paths(found, kind)[order].tolist(),
    )
    return [
        item_reply(catalogue, variant, share, because=Because(path, []))
        for variant, share, path in zip(*shown, strict=True)
    ]


def allowed_beside(context: Context, given: Array, filters: Filters | None = None) -> Allowed:
    allowed = context.rules.personal.allowed.without(np.append(given, not_needed_again(context)))
    return filtered(context, filters, allowed)


def _with_variety(context: Context, found: RelatedCandidates, order: Array) -> list[int]:
    """More of the same is what `similar` is for."""
    terms = context.catalogue.lexicon.texts.terms
    pairs = terms[found.basket.products][:, WIDTH:]
    shares_a_phrase = np.isin(terms[found.rows][:, WIDTH:], pairs[pairs > 0]).any(1)
    is_alike = found.cosines >= np.where(shares_a_phrase, _SAME_KIND_IN_WORDS, _SAME_KIND)
    return varied(order.tolist(), is_alike[order].tolist(), _MOST_OF_A_KIND)


def _paths(found: RelatedCandidates, kind: str) -> Array:
    paths = np.full(len(found), "like_item" if kind == "similar" else "trending", object)
    if kind == "together" and (votes := found.basket.votes):
        paths[votes.same_shopper.at(found.rows) > 0] = "same_shoppers"
        paths[votes.following.at(found.rows) > 0] = "after_item"
        paths[votes.same_order.at(found.rows) > 0] = "same_order"
    return paths
