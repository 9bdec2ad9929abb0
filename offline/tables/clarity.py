"""How surely each pool query reads as the name of something to buy."""

from collections import Counter

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.text.normalization import joined_pairs, stem, words
from maywant.models.text.terms import WIDTH, Texts, term
from maywant.offline.phrases.meaning import Meaning
from maywant.offline.phrases.wordlists import CONTAINERS

# Of one logistic regression with those in `flows.sense`.
_LIKE_ITS_PRODUCTS, _OFTEN_SAID, _NAMES_WHERE_SAID = 3.75, 0.28, 1.1
_ONE_VAGUE_WORD, _A_CONTAINER = -2.2, -0.75
_OFTEN = 50  # titles


def clarity(
    texts: list[str], names: sparse.csr_array, catalogue: Catalogue, meaning: Meaning
) -> Array:
    """As log odds. `names` is (queries, products), and 1 where a query names a product."""
    parts, sizes = [words(text) or [""] for text in texts], names.sum(1)
    said = _titles_with(parts, catalogue.lexicon.texts)
    lasts = pl.DataFrame({"text": [it[-1] for it in parts]})
    roles = lasts.join(meaning.roles(lasts["text"]), on="text", maintain_order="left")
    is_one_word = np.array([len(it) == 1 for it in parts])
    odds: Array = (
        _LIKE_ITS_PRODUCTS * (meaning.of_texts(texts) * meaning.of_groups(names)).sum(1)
        + _OFTEN_SAID * np.log1p(np.minimum(said, _OFTEN))
        + _NAMES_WHERE_SAID * np.minimum(sizes / (said + 1), 1)
        + _ONE_VAGUE_WORD * is_one_word * (1 - roles["things"].to_numpy())
        + _A_CONTAINER * np.array([stem(it[-1]) in CONTAINERS for it in parts])
    )
    return odds.astype(np.float32)


def _titles_with(phrases: list[list[str]], texts: Texts) -> Array:
    """How many titles say each. Its rarest pair of neighbours stands for a longer phrase."""
    ends = np.append(np.arange(WIDTH), np.arange(WIDTH) + 1)  # of each word, and of each pair
    terms, counts = np.unique(texts.terms.whole()[ends < texts.shape[:, :1]], return_counts=True)
    uses = Counter(dict(zip(terms.tolist(), counts.tolist(), strict=True)))
    return np.array([min(uses[term(part)] for part in joined_pairs(it) or it) for it in phrases])
