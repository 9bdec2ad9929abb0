"""How readily each product is bought again."""

import numpy as np
import polars as pl

from maywant.models.core.arrays import Array

_CATEGORY_DOUBT = 20  # buyers who did not come back, that every category starts with
_PRODUCT_PRIOR = 5  # buyers that a product borrows from its category


def repurchase_rates(buyers: pl.DataFrame, categories: Array) -> Array:
    """The share of each product's buyers who bought it again. Without evidence it is 0."""
    items, counts = buyers["item"].to_numpy(), buyers["count"].to_numpy()
    everyone = np.bincount(items, counts, len(categories))
    again = np.bincount(items, counts * buyers["again"].to_numpy(), len(categories))
    kinds = np.unique(categories, return_inverse=True)[1]
    of_kind = np.bincount(kinds, again) / (np.bincount(kinds, everyone) + _CATEGORY_DOUBT)
    rates: Array = (again + _PRODUCT_PRIOR * of_kind[kinds]) / (everyone + _PRODUCT_PRIOR)
    return rates.astype(np.float32)
