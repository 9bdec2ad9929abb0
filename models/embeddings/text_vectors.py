"""What each product's text means, by the text encoder."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import regex

from maywant.models.core.arrays import Array, Matrix, Strings, unit
from maywant.models.core.keys import key
from maywant.models.embeddings.neighbours import Neighbours
from maywant.models.text.encoder import TextEncoder

_QUERIES_KEPT = 4_096
_LATIN = regex.compile(r"\p{Latin}")
_SAME_WORD = 0.8  # a cosine that "couch" and "sofa" reach, and "men" and "women" do not


def product_text(title: str | None, category: str | None) -> str:
    """The title and the last category, unless that is a code."""
    leaf = (category or "").rpartition(">")[2].strip()
    return ". ".join(filter(None, [title, leaf if sum(map(str.isdigit, leaf)) < 3 else ""]))


def text_key(encoder: TextEncoder, text: str) -> int:
    """Equal keys have equal vectors."""
    return key(encoder.digest + text)


@dataclass(frozen=True)
class TextVectors:
    encoder: TextEncoder
    keys: Array  # of the products' texts as they were at training, and then of `words`
    vectors: Matrix  # (products, width), int8
    index: Neighbours
    words: Strings  # the commonest in the titles
    word_vectors: Array
    is_english: bool  # then texts in any other script all look alike to it

    def __bool__(self) -> bool:
        return bool(self.encoder)

    def __post_init__(self) -> None:
        if self:
            self.encoder.encode("")  # a model that cannot run must fail now, not in a request

    @cached_property
    def of_query(self) -> Callable[[str], Array]:
        encode = self.encoder.encode
        return lru_cache(_QUERIES_KEPT)(lambda text: unit(encode(text).astype(np.float32)))

    def meaning(self, query: str) -> Array | None:
        return None if self.is_english and not _LATIN.search(query) else self.of_query(query)

    def knows(self, word: str) -> bool:
        return self.encoder.knows(word)

    def related(self, word: str) -> list[str]:
        """The titles' words that mean the same."""
        cosines = self._word_directions @ self.of_query(word)
        return [self.words[row] for row in np.flatnonzero(cosines >= _SAME_WORD).tolist()]

    @cached_property
    def _word_directions(self) -> Array:
        return unit(self.word_vectors.astype(np.float32))

    def nearest(self, query: Array, count: int) -> Array:
        """With all the products whose texts are newer than the index."""
        found, places = self.index.nearest(query, count), self.vectors.places
        return found if places is None else np.union1d(found, np.flatnonzero(places >= 0))

    def similarity(self, query: Array, products: Array) -> Array:
        vectors = self.vectors[products].astype(np.float32)
        lengths = np.sqrt(np.einsum("pd,pd->p", vectors, vectors))
        cosines: Array = vectors @ query / np.maximum(lengths, 1)
        return cosines

    def directions(self, products: Array) -> Array:
        return unit(self.vectors[products].astype(np.float32))

    def is_current(self, product: int, text: str) -> bool:
        return product < len(self.vectors.mapped) and self.keys.item(product) == text_key(
            self.encoder, text
        )

    def stored(self, text: str) -> tuple[int, str]:
        """Its key and vector as JSON can hold them, so that one worker encodes it for all."""
        return text_key(self.encoder, text), b64encode(self.encoder.encode(text).tobytes()).decode()

    def with_texts(
        self, products: Array, texts: Sequence[str], stored: Mapping[int, str]
    ) -> TextVectors:
        def vector(product: int, text: str) -> Array:
            if self.is_current(product, text):
                return np.asarray(self.vectors.mapped[product])
            found = stored.get(text_key(self.encoder, text))
            return np.frombuffer(b64decode(found), np.int8) if found else self.encoder.encode(text)

        vectors = np.array(list(map(vector, products.tolist(), texts, strict=True)))
        return replace(self, vectors=self.vectors.with_rows(products, vectors))
