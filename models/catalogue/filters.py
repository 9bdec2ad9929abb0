"""Which products, and which of their variants, pass a request's filters."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from maywant.models.api.requests import Filters
from maywant.models.catalogue.categories import facets_for, label
from maywant.models.catalogue.indexing import attribute_facet
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.core.keys import keys


@dataclass(frozen=True)
class Allowed:
    """What a list may hold."""

    products: Array
    variants: Array  # one counts only if its product does

    def without(self, products: Array) -> Allowed:
        if not len(products):
            return self
        left = self.products.copy()
        left[products] = False
        return replace(self, products=left)


def passing(filters: Filters, catalogue: Catalogue, allowed: Allowed) -> Allowed:
    products, variants = allowed.products, allowed.variants
    if filters.categories:
        products = products & _mask(in_categories(filters.categories, catalogue), len(catalogue))
    if filters.brands:
        products = products & of_brands(filters.brands, catalogue)
    if filters.min_price is not None:
        variants = variants & (catalogue.variants.price >= filters.min_price)
    if filters.max_price is not None:
        variants = variants & (catalogue.variants.price <= filters.max_price)
    for name, values in filters.attributes.items():
        having = catalogue.lexicon.variants.rows([attribute_facet(name, it) for it in values])
        variants = variants & _mask(having, len(variants)) if values else variants
    if variants is not allowed.variants:
        products = products & _mask(catalogue.variants.product[variants], len(catalogue))
    return Allowed(products, variants).without(catalogue.vocabulary[keys(filters.exclude)])


def passes_unknown(filters: Filters, item_id: str) -> bool:
    """Whether an item that is not in the catalogue passes."""
    is_priced = filters.min_price is not None or filters.max_price is not None
    is_described = filters.categories or filters.brands or any(filters.attributes.values())
    return not (is_described or is_priced or item_id in filters.exclude)


def in_categories(paths: Iterable[str], catalogue: Catalogue) -> Array:
    """The products in or under any of them."""
    return catalogue.lexicon.products.rows(set[int]().union(*map(facets_for, paths)))


def of_brands(brands: Iterable[str], catalogue: Catalogue) -> Array:
    """Whether each product is of one of them."""
    # For a few labels, this kind compares each with the column; the default builds a table.
    labels = np.fromiter(map(label, brands), np.int32)
    return np.isin(catalogue.about.brand, labels, kind="sort")


def _mask(rows: Array, size: int) -> Array:
    found = np.zeros(size, bool)
    found[rows] = True
    return found
