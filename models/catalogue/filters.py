"""Which products pass a request's filters."""

from collections import defaultdict

import numpy as np

from maywant.models.api.requests import Filters
from maywant.models.catalogue.products import CATEGORY_DEPTH, Catalogue, label
from maywant.models.core.arrays import Array
from maywant.models.core.keys import keys


def passing(filters: Filters, catalogue: Catalogue) -> Array:
    passed = np.ones(len(catalogue), bool)
    if filters.categories:
        passed &= _in_categories(filters.categories, catalogue)
    if filters.brands:
        passed &= _among(catalogue.about.brand, list(map(label, filters.brands)))
    if filters.min_price is not None:
        passed &= catalogue.offers.price >= filters.min_price
    if filters.max_price is not None:
        passed &= catalogue.offers.price <= filters.max_price
    passed[catalogue.vocabulary[keys(filters.exclude)]] = False
    return passed


def passes_unknown(filters: Filters, item_id: str) -> bool:
    """Whether an item that is not in the catalogue passes."""
    is_priced = filters.min_price is not None or filters.max_price is not None
    return not (filters.categories or filters.brands or is_priced or item_id in filters.exclude)


def _in_categories(paths: list[str], catalogue: Catalogue) -> Array:
    by_depth = defaultdict(list)
    for path in paths:
        by_depth[min(path.count(">"), CATEGORY_DEPTH - 1)].append(label(path))
    found = np.zeros(len(catalogue), bool)
    for depth, labels in by_depth.items():
        found |= _among(catalogue.about.ancestors_by_depth[depth], labels)
    return found


def _among(column: Array, labels: list[int]) -> Array:
    # For a few labels, this kind compares each with the column; the default builds a table.
    return np.isin(column, np.array(labels, column.dtype), kind="sort")
