"""Looks a query up in the catalogue: its words, its codes, and the variant that fits it best."""

import numpy as np

from maywant.models.catalogue.filters import Allowed
from maywant.models.catalogue.indexing import code_facet
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array, locate
from maywant.models.core.keys import key
from maywant.models.text.matching import Hits, postings_of
from maywant.models.text.postings import Posting
from maywant.models.text.probe import Probe


def product_hits(catalogue: Catalogue, probe: Probe, variants: Array) -> Hits:
    """A word of one variant counts for its product only if it is among `variants`, a mask."""
    found = [*postings_of(probe, catalogue.lexicon.products)]
    for option, rows, weights in postings_of(probe, catalogue.lexicon.variants):
        counts = variants.take(rows)
        found.append(Posting(option, catalogue.variants.product[rows[counts]], weights[counts]))
    return Hits.of(probe, found, len(catalogue))


def named_variants(catalogue: Catalogue, query: str) -> Array:
    """Those whose id, group, SKU or barcode it is; an id exactly as typed hides the others."""
    exact = catalogue.variants.vocabulary.row(key(query))
    return np.array([exact]) if exact else catalogue.lexicon.variants.rows([code_facet(query)])


def best_variants(
    catalogue: Catalogue, products: Array, allowed: Allowed, probe: Probe | None, own: Array
) -> Array:
    """For each product: by the query's words, then the newest of `own`, then the cheapest."""
    variants, usual = catalogue.variants, catalogue.offers.variant[products]
    if len(variants) == len(catalogue) or not len(products):
        return usual
    sorted_products = np.sort(products)

    def competes(rows: Array) -> Array:
        found: Array = allowed.variants[rows] & locate(sorted_products, variants.product[rows])[1]
        return found

    postings = [*postings_of(probe, catalogue.lexicon.variants)] if probe else []
    postings = [
        Posting(n, rows[kept], it[kept])
        for n, rows, it in postings
        if (kept := competes(rows)).any()
    ]
    own = own[competes(own)]
    filtered_out = products[~allowed.variants[usual]]
    others = [own, *(it.rows for it in postings)]
    if len(filtered_out):
        others.append(variants.of_products(filtered_out))
    if not any(map(len, others)):
        return usual
    rows = np.unique(np.concatenate([usual, *others]))
    rows = rows[allowed.variants[rows]]
    fit, recency = np.zeros(len(rows), np.float32), np.zeros(len(rows))
    if probe and postings:
        local = (Posting(n, rows.searchsorted(found), it) for n, found, it in postings)
        fit = Hits.of(probe, local, len(rows)).coverage.round(4)
    recency[rows.searchsorted(own[::-1])] = np.arange(1, len(own) + 1)
    rows = rows[np.lexsort((variants.price[rows], -recency, -fit, variants.product[rows]))]
    best: Array = rows[variants.product[rows].searchsorted(products)]
    return best
