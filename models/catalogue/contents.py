"""What the catalogue holds, as staff see it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from maywant.models.api.replies import CatalogueItem, Facet
from maywant.models.catalogue.categories import paths
from maywant.models.catalogue.indexing import (
    INHERITED_FIELDS,
    PRODUCT_FIELDS,
    Details,
    attribute_name,
    attributes_of,
    product_details,
)
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.limits import MAX_TOTAL


def catalogue_item(catalogue: Catalogue, variant: int) -> CatalogueItem:
    variants = catalogue.variants
    siblings = variants.of_products(variants.product[variant : variant + 1])
    product, own = (
        product_details(map(variants.details, siblings.tolist())),
        variants.details(variant),
    )
    price = variants.price.item(variant)
    return CatalogueItem(
        item_id=variants.ids[variant],
        group_id=own.get("group_id"),
        price=None if math.isnan(price) else price,
        in_stock=variants.in_stock.item(variant),
        barcode=own.get("barcode"),
        attributes=attributes_of(own),
        **{name: own.get(name) or product.get(name) for name in INHERITED_FIELDS},
        **{name: product.get(name) for name in PRODUCT_FIELDS},
    )


def categories_in(catalogue: Catalogue) -> list[Facet]:
    """Every path and each of its beginnings, in the order of a tree."""
    counts = Counter[tuple[str, ...]]()
    for variants in _listed(catalogue):
        own = paths(product_details(variants).get("category"))
        counts.update({tuple(path[: depth + 1]) for path in own for depth in range(len(path))})
    return [Facet(" > ".join(path), count) for path, count in sorted(counts.items())]


def attributes_in(catalogue: Catalogue) -> dict[str, list[Facet]]:
    """Each one's commonest values first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for variants in _listed(catalogue):
        own = (pair for details in variants for pair in attributes_of(details).items())
        for name, value in sorted({(attribute_name(n), it) for n, values in own for it in values}):
            counts[name][value] += 1
    return {
        name: [Facet(*pair) for pair in values.most_common(MAX_TOTAL)]
        for name, values in sorted(counts.items())
    }


def _listed(catalogue: Catalogue) -> Iterator[list[Details]]:
    variants = catalogue.variants
    rows = variants.of_products(np.unique(variants.product[variants.listed]))
    for _, own in variants.by_product(rows[variants.listed[rows]]):
        yield [variant.details for variant in own]
