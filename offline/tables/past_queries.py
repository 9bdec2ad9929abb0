"""The queries that led to clicks, and whether in this shop they name what is chosen."""

import numpy as np

from maywant.models.artifacts import PastQueries
from maywant.models.catalogue.products import Catalogue
from maywant.models.retrieval.search import THEME_SHARE
from maywant.models.text.terms import Texts
from maywant.offline.tables.query_pool import Queries

_FEWEST_PAIRS, _SAMPLED_PAIRS = 100, 2_000


def past_queries(answered: Queries, catalogue: Catalogue) -> PastQueries:
    texts, (queries, products) = Texts.of(answered.texts), answered.chosen.nonzero()
    if len(queries) < _FEWEST_PAIRS:
        return PastQueries.of(texts, answered.keys)
    sample = slice(None, None, len(queries) // _SAMPLED_PAIRS + 1)
    asked, held = texts.terms[queries[sample]], catalogue.lexicon.texts.terms[products[sample]]
    is_named = ((asked[:, :, None] == held[:, None]).any(2) & (asked > 0)).any(1)
    return PastQueries.of(texts, answered.keys, are_themes=bool(np.mean(is_named) < THEME_SHARE))
