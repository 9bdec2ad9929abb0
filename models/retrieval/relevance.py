"""Whether a product's text answers a query. What does not is no result, however short the list."""

import numpy as np

from maywant.models.core.arrays import Array
from maywant.models.text.matching import Hits

# Fit is the share of the query's words that a product holds, plus twice the cosine.
_LEAST_COSINE = 0.5  # without any of the words; nonsense stays near 0.35
_WORDS_ALLOWANCE = 0.8  # off that, times the square of the share that it holds
_COMPANY = 0.07  # off that, if meaning is all there is and some product has passed
_LEAST_FOR_A_NEED = 0.35  # a sentence is further from every title, and is no nonsense
_MARGIN = 0.75  # below the best fit
_MARGIN_OF_WORDS = 0.2  # the same without a text encoder


def are_relevant(
    hits: Hits, products: Array, cosines: Array | None, meaning_weight: float
) -> Array:
    """Those that hold every word are. The others must fit well, and nearly as well as the best."""
    if not len(products):
        return np.zeros(0, bool)
    held, fit = (hits.cover.take(products, 1)[hits.probe.is_needed] > 0), hits.coverage[products]
    share = held.mean(0)
    if cosines is None:
        fits, margin = (share >= 0.5) & (held.sum(0) > 1), _MARGIN_OF_WORDS
    elif meaning_weight > 1:
        fits, margin = cosines >= _LEAST_FOR_A_NEED, _MARGIN
        fit = fit + 2 * meaning_weight * cosines
    else:
        fits, margin = cosines >= _LEAST_COSINE - _WORDS_ALLOWANCE * share**2, _MARGIN
        if not share.any() and fits.any():
            fits = cosines >= _LEAST_COSINE - _COMPANY
        fit = fit + 2 * cosines
    is_whole = share == 1
    best = np.max(fit, where=fits | is_whole, initial=0)
    relevant: Array = is_whole | (fits & (fit >= best - margin))
    return relevant
