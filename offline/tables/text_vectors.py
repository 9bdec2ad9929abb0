"""Encodes the products' texts, as far as the active release has not."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import regex
from safetensors.numpy import load_file, save_file

from maywant.models.artifacts import TABLES
from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array, Matrix, Strings, unit
from maywant.models.embeddings.neighbours import Neighbours
from maywant.models.embeddings.text_vectors import TextVectors, product_text, text_key
from maywant.models.settings import TEXT_MODEL
from maywant.models.storage import array_files
from maywant.models.text.encoder import TextEncoder
from maywant.offline.execution.cpu import CORES
from maywant.offline.tables.text_model import NoTextModel, load_text_model

_WORD = regex.compile(r"[\p{L}\p{M}]{3,}")
_PHRASES = "networks/phrase_vectors.safetensors"
_SAMPLED_TEXTS = 1_000
_MOST_WORDS = 3_000
_ENGLISH = 0.5  # of the words have a token of their own: 0.7 to 0.9 in English catalogues


def text_vectors(
    catalogue: Catalogue, model: str, downloads: Path, active: Path | None
) -> TextVectors:
    """Raises NoTextModel."""
    about = catalogue.about
    texts = list(map(product_text, about.titles.to_list(), about.categories.to_list(), strict=True))
    if not any(map(_WORD.search, texts)):
        raise NoTextModel("the catalogue has no titles.")
    encoder = load_text_model(model, downloads)
    is_english = model == TEXT_MODEL
    if is_english and _known_share(encoder, texts) < _ENGLISH:
        raise NoTextModel("the titles are not English. Set text_model to a multilingual model.")
    common = Counter(word for text in texts for word in _WORD.findall(text.lower()))
    words = [word for word, _ in common.most_common(_MOST_WORDS)]
    keys, found = _encoded(texts + words, encoder, _vectors_in(active))
    vectors, of_words = np.split(found, [len(texts)])
    index = Neighbours.of(unit(vectors.astype(np.float32)), "SQ8")
    stored = np.array(keys, np.uint64), Matrix(vectors), index, Strings.of(words), of_words
    return TextVectors(encoder, *stored, is_english)


def _encoded(
    texts: Sequence[str], encoder: TextEncoder, known: dict[int, Array]
) -> tuple[list[int], Array]:
    """Their keys and vectors. Those that are new join `known`."""
    keys = [text_key(encoder, text) for text in texts]
    new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
    with ThreadPoolExecutor(CORES) as threads:
        known.update(zip(new, threads.map(encoder.encode, new.values()), strict=True))
    return keys, np.array([known[key] for key in keys])


class PhraseVectors:
    """Encodes queries and phrases. A release keeps their vectors for the next training."""

    def __init__(self, texts: TextVectors, active: Path | None) -> None:
        self._texts, self._used = texts, dict[int, Array]()
        words = texts.keys[len(texts.vectors) :].tolist()
        self._known = dict(zip(words, texts.word_vectors, strict=True))
        if active and (active / _PHRASES).exists():
            kept = load_file(active / _PHRASES)
            self._known.update(zip(kept["keys"].tolist(), kept["vectors"], strict=True))

    def __call__(self, texts: Sequence[str]) -> Array:
        keys, vectors = _encoded(texts, self._texts.encoder, self._known)
        self._used.update(zip(keys, vectors, strict=True))
        return unit(vectors.reshape(len(texts), self._texts.vectors.mapped.shape[1]).astype("f"))

    def save(self, release: Path) -> None:
        if keys := sorted(self._used):
            vectors = np.array([self._used[key] for key in keys])
            save_file({"keys": np.array(keys, np.uint64), "vectors": vectors}, release / _PHRASES)


def no_text_vectors() -> TextVectors:
    nothing, vectors = np.zeros(0, np.uint8), np.zeros((0, 1), np.int8)
    encoder, index = TextEncoder(nothing, nothing), Neighbours.of(vectors)
    return TextVectors(encoder, nothing, Matrix(vectors), index, Strings.of([]), vectors, False)


def _known_share(encoder: TextEncoder, texts: list[str]) -> float:
    titled = list(filter(_WORD.search, texts))
    sample = " ".join(titled[:: len(titled) // _SAMPLED_TEXTS + 1]).lower()
    return float(np.mean(list(map(encoder.knows, _WORD.findall(sample)))))


def _vectors_in(release: Path | None) -> dict[int, Array]:
    if not release or not (folder := release / TABLES["text_vectors"].folder).exists():
        return {}
    earlier = array_files.load(TextVectors, folder)
    vectors = [*earlier.vectors.whole(), *earlier.word_vectors]
    return dict(zip(earlier.keys.tolist(), vectors, strict=True))
