"""Items for a query, for a shopper alone, or the shop's own results in a better order."""

from collections.abc import Sequence

import numpy as np

from maywant.models.api.replies import Item
from maywant.models.api.requests import Filters
from maywant.models.catalogue.filters import passes_unknown, passing
from maywant.models.catalogue.products import Catalogue
from maywant.models.context import Context, ServingContext
from maywant.models.core.arrays import Array, softmax
from maywant.models.core.keys import keys
from maywant.models.features.sets import logits
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.retrieval.items import MOST_BY_VECTOR, for_shopper, not_needed_again, purchased
from maywant.models.retrieval.search import Search, for_query, matched, understand
from maywant.models.signals.shopper import load_history

_WIDER = 4  # the search that continues a list past its first candidates


def recommend(
    context: Context, query: str | None, k: int, filters: Filters | None = None
) -> list[Item]:
    allowed = listable(context, query, filters)
    pinned = [product for product in context.rules.for_items(query).pinned if allowed[product]]
    scores = dict.fromkeys(pinned, 1.0)
    lowest = 1.0
    for breadth in (1, _WIDER):
        products, found = _ranked(context, query, item_candidates(context, query, allowed, breadth))
        found = found * lowest
        for product, score in zip(products[: 2 * k].tolist(), found.tolist(), strict=False):
            scores.setdefault(product, score)
        # A short list that held every match cannot be made longer.
        if len(scores) >= k or len(products) < MOST_BY_VECTOR:
            break
        lowest = found[-1]
    return [item_reply(context.catalogue, *pair) for pair in list(scores.items())[:k]]


def reorder(
    context: Context,
    query: str | None,
    item_ids: Sequence[str],
    filters: Filters | None = None,
) -> list[Item]:
    """Under the caller's own ids. Unknown items keep their order, after the known ones."""
    allowed = _allowed(context, query, filters)
    rows = dict(zip(item_ids, context.catalogue.vocabulary[keys(item_ids)].tolist(), strict=True))
    names = {product: item_id for item_id, product in reversed(rows.items()) if allowed[product]}
    search = understand(context, query) if query else None
    products, found = _ranked(
        context, query, _candidates(context, search, np.array(sorted(names), int))
    )
    pinned = [product for product in context.rules.for_items(query).pinned if product in names]
    scores = dict.fromkeys(pinned, 1.0)
    for product, score in zip(products.tolist(), found.tolist(), strict=True):
        scores.setdefault(product, score)
    items = [item_reply(context.catalogue, *pair, names[pair[0]]) for pair in scores.items()]
    unknown = [item_id for item_id, product in rows.items() if not product]
    return items + [
        Item(item_id, None, 0.0, None, None)
        for item_id in unknown
        if not filters or passes_unknown(filters, item_id)
    ]


def finds_items(serving: ServingContext, query: str) -> bool:
    """Whether a search for it would list anything, whoever asks."""
    context = serving.with_shopper(load_history(serving.artifacts.shoppers, [], 0))
    return len(for_query(context, understand(context, query), _allowed(context, query, None))) > 0


def item_reply(catalogue: Catalogue, product: int, score: float, item_id: str = "") -> Item:
    price = catalogue.offers.price.item(product)
    return Item(
        item_id=item_id or catalogue.item_id(product),
        title=catalogue.about.titles[product] or None,
        score=round(score, 6),
        price=None if price != price else price,
        image_url=catalogue.about.image_urls[product] or None,
    )


def item_candidates(
    context: Context, query: str | None, allowed: Array, breadth: int = 1
) -> ItemCandidates | None:
    if query:
        search = understand(context, query)
        return _candidates(context, search, for_query(context, search, allowed, breadth))
    return _candidates(context, None, for_shopper(context, allowed, breadth))


def _candidates(context: Context, search: Search | None, products: Array) -> ItemCandidates | None:
    if not len(products):
        return None
    if search:
        return matched(context, search, products)
    return ItemCandidates(products, context.artifacts.embeddings)


def _ranked(
    context: Context, query: str | None, candidates: ItemCandidates | None
) -> tuple[Array, Array]:
    """Products, best first, and each one's share of the probability."""
    if candidates is None:
        return np.zeros(0, np.intp), np.zeros(0)
    scores = logits("recommend" if query else "for_you", context, candidates)
    boosts = context.rules.for_items(query).boosts
    scores = boosts.added_to(scores, candidates.rows, boosts.targets)
    order = np.argsort(-scores, kind="stable")
    return candidates.rows[order], softmax(scores[order])


def listable(context: Context, query: str | None, filters: Filters | None = None) -> Array:
    """Which products a list of our own choosing may hold."""
    allowed = _allowed(context, query, filters)
    return allowed if query else _without(allowed, not_needed_again(context))


def _allowed(context: Context, query: str | None, filters: Filters | None) -> Array:
    allowed = _without(context.rules.allowed, context.rules.for_items(query).blocked)
    if filters:
        allowed = allowed & passing(filters, context.catalogue)
    return (
        _without(allowed, purchased(context)) if filters and filters.exclude_purchased else allowed
    )


def _without(allowed: Array, products: Array | list[int]) -> Array:
    if len(products):
        allowed = allowed.copy()
        allowed[products] = False
    return allowed
