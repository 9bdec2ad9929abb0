"""Products: what a shop sells, with the sizes and colours of each in one row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

import numpy as np

from maywant.models.core.arrays import NOT_STORED, Array, Strings, with_rows
from maywant.models.core.keys import Vocabulary, key
from maywant.models.text.lexicon import Lexicon, Probe
from maywant.models.text.normalization import fold

CATEGORY_DEPTH: Final = 5


@dataclass(frozen=True)
class Variants:
    """The rows of the shop's items table."""

    vocabulary: Vocabulary
    ids: Strings
    product: Array
    in_stock: Array
    price: Array  # NaN if unknown
    listed: Array  # False if only events name it, or it has been deleted


@dataclass(frozen=True)
class Offers:
    """What the variants of each product add up to."""

    in_stock: Array
    variant: Array  # the one whose id and price stand for the product: the cheapest in stock
    price: Array


@dataclass(frozen=True)
class Descriptions:
    titles: Strings
    categories: Strings
    brands: Strings
    image_urls: Strings
    category: Array  # the label of the whole path
    ancestors: Array  # (products, CATEGORY_DEPTH) the labels of "A", "A > B", ...
    brand: Array

    @cached_property
    def ancestors_by_depth(self) -> Array:
        """A filter scans one depth, which is ten times faster where that is contiguous."""
        return np.ascontiguousarray(self.ancestors.T)

    def with_rows(self, rows: Array, new: "Descriptions") -> "Descriptions":
        return Descriptions(
            self.titles.with_rows(rows, new.titles),
            self.categories.with_rows(rows, new.categories),
            self.brands.with_rows(rows, new.brands),
            self.image_urls.with_rows(rows, new.image_urls),
            with_rows(self.category, rows, new.category),
            with_rows(self.ancestors, rows, new.ancestors),
            with_rows(self.brand, rows, new.brand),
        )


@dataclass(frozen=True)
class Additions:
    """Products that were added or renamed after training."""

    rows: Array
    lexicon: Lexicon


@dataclass(frozen=True)
class Catalogue:
    vocabulary: Vocabulary  # item ids and group ids to products
    keys: Array  # of each product's group id, or else of its item id
    variants: Variants
    offers: Offers
    about: Descriptions
    lexicon: Lexicon
    additions: Additions | None = field(default=None, metadata=NOT_STORED)

    def __len__(self) -> int:
        return len(self.offers.in_stock)

    def item_id(self, product: int) -> str:
        return self.variants.ids[self.offers.variant.item(product)]

    def search(self, probe: Probe, most: int, allowed: Array) -> Array:
        rows = self.lexicon.search(probe, most, allowed)
        if self.additions:
            added = self.additions.lexicon.search(probe, most // 2, allowed[self.additions.rows])
            rows = np.append(rows, self.additions.rows[added])
        return rows


def label(name: str | None) -> int:
    """A brand or category path as a number, whatever its case and spacing; 0 for none."""
    if not name:
        return 0
    return key(">".join(part.strip() for part in fold(name).split(">"))) % (2**31 - 1) + 1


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


def describe(
    titles: Sequence[str | None],
    categories: Sequence[str | None],
    brands: Sequence[str | None],
    image_urls: Sequence[str | None],
) -> tuple[Descriptions, Lexicon]:
    paths = {name: _path_labels(name) for name in set(categories)}
    brand_labels = {name: label(name) for name in set(brands)}
    about = Descriptions(
        titles=Strings.of(titles),
        image_urls=Strings.of(image_urls),
        categories=Strings.of(categories),
        brands=Strings.of(brands),
        category=np.array([paths[name][-1] for name in categories], np.int32),
        ancestors=np.array([paths[name] for name in categories], np.int32),
        brand=np.array([brand_labels[name] for name in brands], np.int32),
    )
    tags = [
        f"{_unless_in(brand, title)} {_searchable(category)}"
        for title, category, brand in zip(titles, categories, brands, strict=True)
    ]
    return about, Lexicon.of([title or "" for title in titles], tags)


def _path_labels(category: str | None) -> list[int]:
    parts = (category or "").split(">")
    ancestors = [label(">".join(parts[:depth])) for depth in range(1, CATEGORY_DEPTH)]
    return [*ancestors, label(category)]


def _unless_in(brand: str | None, title: str | None) -> str:
    return "" if not brand or brand in (title or "") else brand


def _searchable(category: str | None) -> str:
    """A category's names, the most specific first, without codes such as abcat0701002."""
    names = reversed((category or "").split(">"))
    return " ".join(name for name in names if sum(map(str.isdigit, name)) < 3)
