"""All the words of a catalogue, and which product or variant has each."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from maywant.models.core.arrays import Array
from maywant.models.text.dictionary import Dictionary
from maywant.models.text.postings import Postings
from maywant.models.text.terms import Texts


@dataclass(frozen=True)
class Lexicon:
    texts: Texts  # by product
    products: Postings  # the terms that all of a product's variants share, and its categories
    variants: Postings  # the terms that tell variants apart, and their attributes and codes
    dictionary: Dictionary

    def frequency(self, terms: Collection[int]) -> Array:
        wanted, counts = np.fromiter(terms, np.uint64), np.zeros(len(terms), np.intp)
        for found in (*self.products.find(wanted), *self.variants.find(wanted)):
            counts[found.place] += len(found.rows)
        return np.minimum(counts, len(self.texts))
