"""Scores a card without searches: by how many of the shopper's next items its queries name."""

from collections.abc import Iterable

import numpy as np

from maywant.models.catalogue.products import Catalogue
from maywant.models.catalogue.search import product_hits
from maywant.models.core.arrays import Array
from maywant.models.core.limits import widest_query
from maywant.models.text.postings import FULL
from maywant.models.text.query_reading import literal


def named_share(catalogue: Catalogue, queries: Iterable[str], products: Array) -> float:
    is_named = np.zeros(len(products), bool)
    for query in queries:
        is_named |= np.isin(products, _named(catalogue, query))
    return float(is_named.mean())


def _named(catalogue: Catalogue, query: str) -> Array:
    """The products that hold all of its words; none if that says too little."""
    hits = product_hits(catalogue, literal(query, catalogue.lexicon), catalogue.variants.in_stock)
    found = np.flatnonzero(hits.cover.min(0) == FULL)
    return found if len(found) <= widest_query(len(catalogue)) else found[:0]
