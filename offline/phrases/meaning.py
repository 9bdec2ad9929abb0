"""What the text encoder says of words and phrases: the part that each plays, and how it fits."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Final

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.core.arrays import Array, unit
from maywant.models.core.matrices import row_shares
from maywant.models.text.normalization import phrase_key

_ROLES = tomllib.loads(Path(__file__).with_name("roles.toml").read_text("utf-8"))
_EXAMPLES = {word: role for role, words in enumerate(_ROLES.values()) for word in words.split()}
_KNOWN = {phrase_key(word): role for word, role in _EXAMPLES.items()}
# Each is a thing, though its singular is not: "olives", "nails".
PLURAL_THINGS: Final = [
    it for it in _ROLES["things"].split() if it[-1] == "s" and _KNOWN[phrase_key(it)]
]
_RIDGE = 1.5
_BLOCK = 30_000  # items at a time, to bound the memory


@dataclass(frozen=True)
class Meaning:
    of_texts: Callable[[Sequence[str]], Array]  # at length one
    item_vectors: Array  # by `item`, at any length

    def of_groups(self, items: sparse.csr_array) -> Array:
        """For each row of weights over the items, the mean of their directions."""
        vectors, shares = self.item_vectors, row_shares(items).tocsc()
        means = np.zeros((items.shape[0], vectors.shape[1]), np.float32)
        for start in range(0, len(vectors), _BLOCK):
            block = slice(start, start + _BLOCK)
            means += shares[:, block] @ unit(vectors[block].astype(np.float32))
        return means

    @cached_property
    def _regression(self) -> Array:
        """From a vector and a constant to each role, by ridge regression on the examples."""
        inputs = self._inputs(list(_EXAMPLES))
        roles = np.equal.outer(list(_EXAMPLES.values()), range(len(_ROLES)))
        return np.linalg.solve(
            inputs.T @ inputs + _RIDGE * np.eye(inputs.shape[1]), inputs.T @ roles
        )

    def _inputs(self, texts: list[str]) -> Array:
        return np.hstack([self.of_texts(texts), np.ones((len(texts), 1))])

    def roles(self, words: pl.Series) -> pl.DataFrame:
        """For each distinct `text`, each role from 0 to 1, and whether it is `known`."""
        texts = words.unique().sort().to_list()
        named = [_EXAMPLES.get(it, _KNOWN.get(phrase_key(it), -1)) for it in texts]
        known = np.equal.outer(named, range(len(_ROLES)))
        guessed = (self._inputs(texts) @ self._regression).clip(0, 1).round(3)
        roles = np.where(known.any(1, keepdims=True), known, guessed)
        return pl.DataFrame(dict(zip(_ROLES, roles.T, strict=True))).with_columns(
            text=pl.Series(texts, dtype=pl.String), known=known.any(1)
        )

    def fits(self, uses: pl.DataFrame) -> pl.DataFrame:
        """For each `query` of some `item`s, its `fit`: the mean cosine with their titles."""
        queries = uses["query"].unique().sort()
        cells = (queries.search_sorted(uses["query"]).to_numpy(), uses["item"].to_numpy())
        shape = (len(queries), len(self.item_vectors))
        titles = self.of_groups(sparse.csr_array((np.ones(len(uses)), cells), shape))
        fits = np.einsum("qd,qd->q", self.of_texts(queries.to_list()), titles)
        return queries.to_frame().with_columns(fit=fits.round(3))
