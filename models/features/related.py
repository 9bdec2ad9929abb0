"""Features of a product, and the given products that it should go with or replace."""

import numpy as np

from maywant.models.context import Context
from maywant.models.core.arrays import Array, or_unknown
from maywant.models.embeddings.vectors import DIMENSIONS
from maywant.models.features.contract import Columns
from maywant.models.retrieval.items import expectation
from maywant.models.retrieval.related import RelatedCandidates

_PRIOR_SHARE = 0.5  # of a product's popularity, which stands in for orders that were not seen
_AIM_PRIOR = 2


def ordered_together(context: Context, items: RelatedCandidates) -> Columns:
    """How often they share an order, corrected for how well the product sells now."""
    now = context.trends.item_shares(items.rows) + 1 / len(context.catalogue)
    if not ((links := context.artifacts.item_links) and (votes := items.basket.votes)):
        return [np.log(now) + _AIM_PRIOR * items.vectors @ items.basket.vector]
    then = links.order_shares[or_unknown(items.rows, len(links.order_shares))]
    then = then + 1 / len(context.catalogue)
    chance = votes.same_order.at(items.rows) + 0.1 * votes.following.at(items.rows)
    score = np.log(chance + _PRIOR_SHARE * then) + 0.5 * np.log(now / then)
    return [score + _AIM_PRIOR * expectation(context, items.rows, items.basket.aim)]


def next_line(context: Context, items: RelatedCandidates) -> Columns:
    """The sequence encoder's score."""
    return [expectation(context, items.rows, items.basket.aim)]


def basket_links(context: Context, items: RelatedCandidates) -> Columns:
    """By each item-to-item table; and how much the table of orders has to go on."""
    links, votes, given = context.artifacts.item_links, items.basket.votes, items.basket.products
    assert links and votes
    shares = links.order_shares
    return [
        *(it.at(items.rows) / len(given) for it in votes),
        shares[or_unknown(items.rows, len(shares))],
        float(shares[or_unknown(given, len(shares))].sum()),
        len(given),
    ]


def likeness(context: Context, items: RelatedCandidates) -> Columns:
    """In text, in each HiGNN space, in category, in brand and in price."""
    given, about = items.basket.products, context.catalogue.about
    both = (items.vectors * items.basket.vector).reshape(-1, 2, DIMENSIONS).sum(2).T
    labels = [
        ((it[given, None] == it[items.rows]) & (it[given, None] > 0)).any(0)
        for it in (about.category, about.brand)
    ]
    prices = context.catalogue.offers.price
    ratios = np.fmax(prices[items.rows], 0.01) / np.fmax(prices[given], 0.01).mean()
    return [items.cosines, both, *labels, np.minimum(ratios, 1 / ratios)]


def similarity(context: Context, items: RelatedCandidates) -> Array:
    """A fixed blend, since a log does not say what a shopper would have taken instead."""
    text, both, category, brand, price = map(np.asarray, likeness(context, items))
    collaborative, topic = both
    by_content = 10 * text + topic if context.artifacts.text_vectors else 4 * topic
    score: Array = by_content + 1.5 * category + 0.2 * brand + 0.7 * price + collaborative
    score += context.trends.sales_rank(items.rows)
    score += 0.3 * items.vectors @ context.shopper_embedding.recent[0]
    return score
