"""Which queries are a plural, a typo or the half-typed beginning of a commoner one."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.core.matrices import top_columns
from maywant.models.queries.pool import TEXT_WORDS
from maywant.models.text.normalization import stem, words
from maywant.models.text.terms import terms_of

_MOST_FORMS = 100_000
_SHORTEST = 4
_RARER_BY = 3  # a slip of the fingers is far rarer than what was meant
_ITEMS_COMPARED = 8


def commonest_forms(
    texts: Sequence[str],
    shoppers: Array,
    heads: Array,
    clicks: sparse.csr_array,
    catalogue: Catalogue,
) -> Array:
    """For each query, the head that it is a form of, or itself. Queries come commonest first."""
    forms = np.arange(len(texts))
    pairs = list(_lookalikes(texts[:_MOST_FORMS], shoppers, heads.tolist()))
    if pairs:
        rare, common = np.array(pairs).T
        agreeing = _agreement(rare, common, texts, clicks, catalogue) >= 0.5
        np.minimum.at(forms, rare[agreeing], common[agreeing])
    while (forms[forms] != forms).any():
        forms = forms[forms]
    return forms


def _lookalikes(
    texts: Sequence[str], shoppers: Array, heads: list[int]
) -> Iterator[tuple[int, int]]:
    parts = [words(text) for text in texts]
    heads = [head for head in heads if head < len(texts)]
    by_stems: dict[tuple[str, ...], int] = {}
    by_deletion = defaultdict(list)
    for head in heads:
        by_stems.setdefault(_stems(parts[head]), head)
        for shortened in _deletions(parts[head]):
            by_deletion[shortened].append(head)
    alphabetical = sorted((" ".join(parts[head]), head) for head in heads)

    for row, own in enumerate(parts):
        if (head := by_stems.get(_stems(own), row)) < row:
            yield row, head
        found = {head for key in _deletions(own) for head in by_deletion.get(key, ())}
        typed = " ".join(own)
        start = bisect(alphabetical, (typed, len(texts)))
        for whole, head in alphabetical[start : start + 20]:
            # It must stop inside a word: "pop" is no form of "pop punk".
            if len(typed) >= 3 and whole.startswith(typed) and whole[len(typed)].isalpha():
                found.add(head)
        for head in found:
            if shoppers[head] >= _RARER_BY * shoppers[row] and _numbers(own) == _numbers(
                parts[head]
            ):
                yield row, head


def _stems(parts: list[str]) -> tuple[str, ...]:
    return tuple(sorted(map(stem, parts)))


def _numbers(parts: list[str]) -> list[str]:
    return [part for part in parts if part[0].isdigit()]


def _deletions(parts: list[str]) -> set[str]:
    text = "".join(parts)
    if not _SHORTEST - 1 <= len(text) <= 40:
        return set()
    shorter = range(len(text)) if len(text) >= _SHORTEST else ()
    return {text, *(text[:place] + text[place + 1 :] for place in shorter)}


def _agreement(
    rare: Array, common: Array, texts: Sequence[str], clicks: sparse.csr_array, catalogue: Catalogue
) -> Array:
    """The share of each rare form's clicks that its common form finds too; 1 without clicks."""
    items = top_columns(clicks[rare], _ITEMS_COMPARED)
    counts, shared = (
        clicks[rows.repeat(_ITEMS_COMPARED), items.ravel()].reshape(items.shape)
        for rows in (rare, common)
    )
    terms = np.array([terms_of(texts[row], TEXT_WORDS) for row in common], np.uint32)
    titled = np.ones(items.shape, bool)
    titles = catalogue.lexicon.texts.terms[items]
    for term in terms.T:
        titled &= (titles == term[:, None, None]).any(2) | (term == 0)[:, None]
    agreeing = (counts * ((shared > 0) | titled)).sum(1)
    shares: Array = np.where(counts.any(1), agreeing / np.maximum(counts.sum(1), 1), 1)
    return shares
