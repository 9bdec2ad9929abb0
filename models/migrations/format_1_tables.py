"""The tables of format 1 whose form has changed. They are built again from what they held."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from maywant.models.artifacts import PastQueries
from maywant.models.catalogue.products import (
    Catalogue,
    Variants,
    as_texts,
    catalogue_of,
    details_in,
)
from maywant.models.core.arrays import Array, Strings
from maywant.models.core.keys import Vocabulary
from maywant.models.signals.activity import ACTIVITY
from maywant.models.storage.array_files import load
from maywant.models.text.terms import Texts

_TEXTS = {"title": "titles", "category": "categories", "brand": "brands", "image_url": "image_urls"}


def rebuilt(release: Path) -> dict[str, Any]:
    """Each by its place in the release."""
    past = release / "tables" / "past_queries"
    return {
        "catalogue": _catalogue(release / "catalogue"),
        "shoppers/activity/values": _activity(_array(release / "shoppers/activity/values")),
        "tables/past_queries": PastQueries.of(
            load(Texts, past / "lexicon" / "texts"), _array(past / "keys")
        ),
    }


def _catalogue(folder: Path) -> Catalogue:
    """Texts were kept for products alone, so each variant gets its product's."""
    texts = {name: load(Strings, folder / "about" / column) for name, column in _TEXTS.items()}
    product, in_stock, price, listed = (
        _array(folder / "variants" / name) for name in ("product", "in_stock", "price", "listed")
    )
    details = (
        details_in({name: it[row] for name, it in texts.items()}) for row in product.tolist()
    )
    variants = Variants(
        load(Vocabulary, folder / "variants" / "vocabulary"),
        load(Strings, folder / "variants" / "ids"),
        product,
        in_stock,
        price,
        listed,
        as_texts(details),
    )
    vocabulary = load(Vocabulary, folder / "vocabulary")
    catalogue = catalogue_of(vocabulary, _array(folder / "keys"), variants, "english")
    # The indexes and the networks know the categories by these labels.
    labels = _array(folder / "about" / "category")
    return replace(catalogue, about=replace(catalogue.about, category=labels))


def _activity(old: Array) -> Array:
    activity = np.zeros(len(old), ACTIVITY)
    for name in old.dtype.names or ():
        activity[name] = old[name]
    return activity


def _array(path: Path) -> Array:
    found: Array = np.load(f"{path}.npy")
    return found
