"""Products: what a shop sells, with the sizes and colours of each in one row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import orjson

from maywant.models.catalogue.indexing import TEXT_FIELDS, Descriptions, Details, Variant, index
from maywant.models.core.arrays import Array, Strings
from maywant.models.core.keys import Vocabulary
from maywant.models.text.lexicon import Lexicon


@dataclass(frozen=True)
class Variants:
    """The rows of the shop's items table."""

    vocabulary: Vocabulary
    ids: Strings
    product: Array
    in_stock: Array
    price: Array  # NaN if unknown
    listed: Array  # False if only events name it, or it has been deleted
    texts: Strings  # each one's details, as JSON

    def __len__(self) -> int:
        return len(self.product)

    def details(self, variant: int) -> dict[str, Any]:
        found: dict[str, Any] = orjson.loads(self.texts[variant])
        return found

    def of_products(self, products: Array) -> Array:
        """By product, and in each the listed ones first."""
        rows = np.flatnonzero(np.isin(self.product, products))
        return rows[np.lexsort((~self.listed[rows], self.product[rows]))]

    def by_product(self, rows: Array) -> Iterator[tuple[int, list[Variant]]]:
        """`rows` are in the order of their products."""
        for product, own in groupby(rows.tolist(), self.product.item):
            yield product, [Variant(row, self.ids[row], self.details(row)) for row in own]


@dataclass(frozen=True)
class Offers:
    """What the variants of each product add up to."""

    in_stock: Array
    variant: Array  # the one whose id and price stand for the product: the cheapest in stock
    price: Array


@dataclass(frozen=True)
class Catalogue:
    vocabulary: Vocabulary  # item ids and group ids to products
    keys: Array  # of each product's group id, or else of its item id
    variants: Variants
    offers: Offers
    about: Descriptions
    lexicon: Lexicon

    def __len__(self) -> int:
        return len(self.offers.in_stock)

    def item_id(self, product: int) -> str:
        return self.variants.ids[self.offers.variant.item(product)]

    def acted_on(self, product: int, variant: int) -> tuple[str | None, str | None]:
        """The id and the title of what an event named."""
        details = self.variants.details(variant or self.offers.variant.item(product))
        item_id = self.variants.ids[variant] or details.get("group_id") or self.item_id(product)
        title = details.get("title") if variant else None
        return item_id or None, title or self.about.titles[product] or None


def details_in(row: Details) -> dict[str, Any]:
    """An empty text is none."""
    return {name: value for name in TEXT_FIELDS if (value := row.get(name))}


def as_texts(details: Iterable[Details]) -> Strings:
    return Strings.of(orjson.dumps(it).decode() for it in details)


def catalogue_of(
    vocabulary: Vocabulary, keys: Array, variants: Variants, language: str
) -> Catalogue:
    found = index(variants.by_product(variants.of_products(np.arange(len(keys)))))
    offers = offers_of(variants, len(keys))
    return Catalogue(vocabulary, keys, variants, offers, found.about, found.lexicon(language))


def offers_of(variants: Variants, size: int) -> Offers:
    product, in_stock = variants.product, variants.in_stock
    competes = in_stock | (np.bincount(product, in_stock, size) == 0)[product]
    cost = np.where(competes, np.fmin(variants.price, np.finfo(float).max), np.inf)
    lowest = np.full(size, np.inf)
    np.minimum.at(lowest, product, cost)
    cheapest = np.flatnonzero(cost == lowest[product])
    chosen = np.full(size, len(product), np.intp)
    np.minimum.at(chosen, product[cheapest], cheapest)
    chosen = chosen.astype(np.int32)
    return Offers(variants.in_stock[chosen], chosen, variants.price[chosen])
