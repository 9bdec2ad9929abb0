"""The chance that a query makes sense to someone who has seen only a product or two."""

import numpy as np
from scipy.special import expit

from maywant.models.context import Context
from maywant.models.core.arrays import Array, or_unknown, unit
from maywant.models.queries.links import NAMES_IT
from maywant.models.retrieval.naming import likeness

# With those of `QueryLinks.clarity`, a logistic regression on model-labelled cards of five shops.
_BASE, _LIKE_THE_PRODUCT, _SAME_CATEGORY, _IN_ANOTHER_SENSE = -4.45, 4.05, 0.55, -0.8
_TIE, _LOG_CHANCE, _AMPLE_CHANCE = 0.5, 0.65, 0.03
_AKIN, _AKIN_BY_TIE = 0.5, 0.15  # cosines, below which no clarity helps
_DOUBT = 10  # actions on a product, before what followed them counts half
_PROVEN, _FIRM_TIE = 0.1, 0.4  # a probability and a tie, from which no likeness is needed


def sense(context: Context, rows: Array, chances: Array, lifts: Array) -> Array:
    """`chances` are the ranker's, and `lifts` those over the chances for just any shopper."""
    links, cosines = context.artifacts.query_links, likeness(context, rows)
    titles, own = context.newest_meanings, context.newest.items
    if not links or cosines is None or titles is None:
        return np.ones(len(rows))
    actions = context.trends.item_counts(own)[:, :, -1].sum()
    ties = np.minimum(chances * lifts, 1) * actions / (actions + _DOUBT)
    ties *= "suggest" in context.networks
    names, trained = links.of_items.of(own), or_unknown(rows, len(links.sizes))
    is_own = np.isin(rows, names.items[names.weights >= NAMES_IT])
    categories, usual = context.catalogue.about.category[own], context.pool.queries.categories
    odds = (
        _BASE
        + links.clarity[trained]
        + _LIKE_THE_PRODUCT * (unit(links.centres[trained].astype(np.float32)) @ titles.T).max(1)
        + _SAME_CATEGORY * np.isin(usual[rows, 0], categories[categories > 0])
        + _TIE * ties
        + _LOG_CHANCE * np.log(np.clip(chances / _AMPLE_CHANCE, 1e-6, 1))
        + _IN_ANOTHER_SENSE * (_ends_on_a_modifier(context, rows) & ~is_own)
    )
    is_akin = is_own | (cosines.max(1) >= _AKIN - _AKIN_BY_TIE * ties)
    found: Array = np.where((chances >= _PROVEN) & (ties >= _FIRM_TIE), 1, expit(odds) * is_akin)
    return found


def _ends_on_a_modifier(context: Context, rows: Array) -> Array:
    """Whether its last word only describes one of the products: "honey" in "honey cereal"."""
    nouns, own = context.artifacts.head_nouns, context.newest.items
    assert nouns is not None
    words = context.pool.queries.words[rows]
    last = words[np.arange(len(rows)), np.count_nonzero(words, 1) - 1]
    in_a_title = np.isin(last, context.catalogue.lexicon.texts.terms[own])
    return in_a_title & ~np.isin(last, nouns[or_unknown(own, len(nouns))])
