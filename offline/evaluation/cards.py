"""Scores a card without searches: by how many of the shopper's next items its queries name."""

from collections.abc import Iterable

import numpy as np

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.core.limits import widest_query
from maywant.models.queries.descriptions import holding_every_word


def named_share(catalogue: Catalogue, queries: Iterable[str], products: Array) -> float:
    is_named = np.zeros(len(products), bool)
    for query in queries:
        is_named |= np.isin(products, _named(catalogue, query))
    return float(is_named.mean())


def _named(catalogue: Catalogue, query: str) -> Array:
    """The products that hold all of its words; none if that says too little."""
    found = holding_every_word(catalogue, query)
    return found if len(found) <= widest_query(len(catalogue)) else found[:0]
