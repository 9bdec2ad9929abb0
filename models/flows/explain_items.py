"""Why an item is in a list."""

import numpy as np

from maywant.models.api.replies import Because
from maywant.models.context import BY_NEWNESS, Context
from maywant.models.core.arrays import Array
from maywant.models.flows.explain import step_of
from maywant.models.retrieval.search import Search

_PATHS = ("after_item", "same_order", "same_shoppers")  # as in `AllVotes`
_ALIKE = 0.5  # a cosine in the sequence encoder's space


def explain_search(search: Search, products: Array) -> list[Because]:
    chosen = {*search.clicks.items.tolist(), *search.own_items.tolist()}
    has_words = (search.hits.coverage[products] > 0.5).tolist()
    return [
        Because("words" if named else "chosen" if product in chosen else "meaning", [])
        for product, named in zip(products.tolist(), has_words, strict=True)
    ]


def explain_personal(context: Context, products: Array) -> list[Because]:
    """With the shopper's last action on the item itself, or on the one that leads to it."""
    sources = _nearest(context, products) | _strongest_links(context, products)
    items = context.shopper.item
    sources |= {it: ("own_item", it) for it in products[np.isin(products, items)].tolist()}
    steps = {it: step_of(context, int((items == it).argmax())) for _, it in {*sources.values()}}
    return [
        Because(found[0], [steps[found[1]]])
        if (found := sources.get(it))
        else Because("trending", [])
        for it in products.tolist()
    ]


def _nearest(context: Context, products: Array) -> dict[int, tuple[str, int]]:
    own, encoder = context.newest.items, context.artifacts.next_items
    if not (encoder and len(own)):
        return {}
    cosines = encoder.vectors[products] @ encoder.vectors[own].T
    is_alike = cosines.max(1) >= _ALIKE
    pairs = products[is_alike].tolist(), own[cosines.argmax(1)][is_alike].tolist()
    return {product: ("like_item", source) for product, source in zip(*pairs, strict=True)}


def _strongest_links(context: Context, products: Array) -> dict[int, tuple[str, int]]:
    links = []
    for path, votes in zip(_PATHS, context.votes or (), strict=False):
        hits = np.isin(votes.items, products).nonzero()[0]
        strength = votes.weights[hits] * BY_NEWNESS[votes.source[hits]]
        sources = context.newest.items[votes.source[hits]]
        cells = strength.tolist(), votes.items[hits].tolist(), sources.tolist()
        links += [(*cell, path) for cell in zip(*cells, strict=True)]
    return {product: (path, source) for _, product, source, path in sorted(links)}
