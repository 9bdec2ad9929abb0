"""From the texts of some products' variants to all that is looked up about them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final, NamedTuple

import numpy as np
import orjson

from maywant.models.catalogue import categories
from maywant.models.core.arrays import Array, Strings, with_rows
from maywant.models.core.keys import key
from maywant.models.text.dictionary import Dictionary
from maywant.models.text.lexicon import Lexicon
from maywant.models.text.normalization import (
    code,
    elided_words,
    fold,
    is_unspaced,
    joined_pairs,
    words,
    written_words,
)
from maywant.models.text.postings import Layer, LayerBuilder, Postings
from maywant.models.text.terms import Texts, term

# These hold for a whole product. A variant that lacks its own title, picture or page shows the
# product's.
PRODUCT_FIELDS: Final = ("category", "brand", "description")
INHERITED_FIELDS: Final = ("title", "image_url", "url")
TEXT_FIELDS: Final = ("group_id", *INHERITED_FIELDS, "barcode", "attributes", *PRODUCT_FIELDS)
_CODES = ("sku", "mpn")  # attributes that name a variant as its id does
_BARE, _DESCRIBED = 80, 50  # the weights of "q9" in "Q9+", and of a word in the description

Details = Mapping[str, Any]  # those of TEXT_FIELDS that one variant has; `attributes` is JSON


class Variant(NamedTuple):
    row: int
    item_id: str
    details: Details


@dataclass(frozen=True)
class Descriptions:
    titles: Strings
    categories: Strings  # the main one
    image_urls: Strings
    urls: Strings
    category: Array  # its label
    brand: Array

    def with_rows(self, rows: Array, new: Descriptions) -> Descriptions:
        return Descriptions(
            self.titles.with_rows(rows, new.titles),
            self.categories.with_rows(rows, new.categories),
            self.image_urls.with_rows(rows, new.image_urls),
            self.urls.with_rows(rows, new.urls),
            with_rows(self.category, rows, new.category),
            with_rows(self.brand, rows, new.brand),
        )


@dataclass(frozen=True)
class Indexed:
    about: Descriptions
    texts: Texts
    products: Layer
    variants: Layer
    words: set[str]

    def lexicon(self, language: str) -> Lexicon:
        dictionary = Dictionary.of(language, self.words)
        return Lexicon(self.texts, Postings(self.products), Postings(self.variants), dictionary)


def product_details(variants: Iterable[Details]) -> dict[str, Any]:
    """Each field as the first variant that has it gives it."""
    return {name: value for details in reversed([*variants]) for name, value in details.items()}


def attributes_of(details: Details) -> dict[str, list[str]]:
    return orjson.loads(details["attributes"]) if "attributes" in details else {}


def stored_attributes(attributes: Mapping[str, Iterable[str]]) -> str:
    """As `Details` holds them; empty if none has a value."""
    tidy = {
        name: [it for value in values if (it := value.strip())]
        for name, values in attributes.items()
    }
    kept = {name.strip(): values for name, values in sorted(tidy.items()) if values}
    return orjson.dumps(kept).decode() if kept else ""


def attribute_name(name: str) -> str:
    return "_".join(words(name)).replace("colour", "color")


def attribute_facet(name: str, value: str) -> int:
    return key(f"attribute:{attribute_name(name)}={' '.join(fold(value).split())}")


def code_facet(text: str) -> int:
    return key(f"code:{code(text) or text}")


def index(products: Iterable[tuple[int, Sequence[Variant]]]) -> Indexed:
    """Each product's row, with its variants."""
    by_product, by_variant, written = LayerBuilder(), LayerBuilder(), set[str]()
    shown: dict[str, list[str]] = {
        name: [] for name in (*INHERITED_FIELDS, "category", "brand", "tags")
    }
    for row, variants in products:
        product = product_details(it.details for it in variants)
        title, category, brand = (product.get(name, "") for name in ("title", "category", "brand"))
        tags = f"{'' if brand in title else brand} {categories.searchable(category)}"
        product |= {"category": categories.main_path(category), "tags": tags}
        for name, column in shown.items():
            column.append(product.get(name, ""))

        texts = [_own_texts(it.details, title) for it in variants]
        own = [set[int]().union(*map(_terms, it)) for it in texts]
        shared = own[0].intersection(*own[1:]) | _terms(brand) | _terms(tags)
        for variant, terms in zip(variants, own, strict=True):
            by_variant.add(variant.row, (terms - shared) | _facets(variant))
        by_product.add(row, shared | categories.facets(category))
        by_product.add(row, bare := _bare_terms(title) - shared, _BARE)
        if description := product.get("description", ""):
            described = _terms(description, pairs=False).difference(shared, bare, *own)
            by_product.add(row, described, _DESCRIBED)
        for text in {tags, description}.union(*texts):
            written.update(_written(text))

    about = Descriptions(
        titles=Strings.of(shown["title"]),
        categories=Strings.of(shown["category"]),
        image_urls=Strings.of(shown["image_url"]),
        urls=Strings.of(shown["url"]),
        category=_labels(shown["category"]),
        brand=_labels(shown["brand"]),
    )
    beginnings = Texts.of(shown["title"], shown["tags"])
    return Indexed(about, beginnings, by_product.built(), by_variant.built(), written)


def _labels(names: list[str]) -> Array:
    return np.fromiter(map(lru_cache(maxsize=None)(categories.label), names), np.int32)


def _own_texts(details: Details, title: str) -> list[str]:
    values = [value for values in attributes_of(details).values() for value in values]
    return [details.get("title", title), *values]


@lru_cache(maxsize=1_000)  # brands, categories, sizes and colours recur
def _terms(text: str, *, pairs: bool = True) -> frozenset[int]:
    """Words, and neighbours joined: those find split words, and words of scripts without spaces."""
    found = words(text)
    joined = joined_pairs(found) if pairs or not text.isascii() else []
    kept = joined if pairs else filter(is_unspaced, joined)
    return frozenset(map(term, (*found, *kept, *elided_words(text))))


@lru_cache(maxsize=1_000)
def _written(text: str) -> list[str]:
    return written_words(text)


def _bare_terms(title: str) -> set[int]:
    if "+" not in title and "#" not in title:
        return set()
    return set(_terms(title.replace("+", " ").replace("#", " ")))


def _facets(variant: Variant) -> set[int]:
    details, found = variant.details, set[int]()
    codes = [variant.item_id, details.get("group_id"), details.get("barcode")]
    for name, values in attributes_of(details).items():
        found.update(attribute_facet(name, value) for value in values)
        codes += values if attribute_name(name) in _CODES else []
    return found.union(map(code_facet, filter(None, codes)))
