"""From what shoppers typed to the pool: safe queries, one for each intent."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.core.keys import Vocabulary
from maywant.models.core.matrices import row_maxima, top_columns
from maywant.models.queries.descriptions import found_by_title
from maywant.models.queries.pool import MIN_SHOPPERS, QueryMapping
from maywant.models.text.normalization import query_key, stem, words
from maywant.models.text.safety import BlockList, is_safe
from maywant.offline.dataset.corpus import Corpus
from maywant.offline.phrases import catalogue_queries
from maywant.offline.tables.forms import commonest_forms

_THIN_POOL = 100
_WIDEST_PHRASE = 0.4
_MOST_PHRASES = 20_000


@dataclass(frozen=True)
class Queries:
    """Queries with the products that they lead to."""

    texts: list[str]
    keys: Array
    chosen: sparse.csr_array  # (queries, products)

    def take(self, rows: Array) -> "Queries":
        return Queries([self.texts[row] for row in rows], self.keys[rows], self.chosen[rows])

    def by_product(self, counts: pl.DataFrame) -> sparse.csr_array:
        """A frame of query, item and count, in this table's rows."""
        rows = Vocabulary.of(self.keys, np.arange(len(self.keys)))[counts["query"].to_numpy()]
        cells = (rows, counts["item"].to_numpy())
        values = counts["count"].to_numpy().astype(np.float32)
        return sparse.csr_array((values, cells), shape=self.chosen.shape)

    @classmethod
    def of(cls, texts: list[str], keys: Array, counts: pl.DataFrame, products: int) -> Self:
        bare = cls(texts, keys, sparse.csr_array((len(texts), products), dtype=np.float32))
        return cls(texts, keys, bare.by_product(counts))


@dataclass(frozen=True)
class PoolDraft:
    queries: Queries  # row 0 is empty
    mapping: QueryMapping
    of_typed: sparse.csr_array  # (pool queries, typed queries) 1 where the two mean the same


def typed_queries(
    corpus: Corpus, searchers: pl.DataFrame, choosers: pl.DataFrame
) -> tuple[Queries, Array]:
    """Each query in its commonest wording, commonest first, and how many shoppers typed it."""
    table = (
        searchers.sort("count", "wording", descending=[True, False])
        .group_by("query")
        .agg(pl.col("wording").first(), pl.col("count").sum())
        .sort("count", "query", descending=True)
    )
    texts = [corpus.wordings[row] for row in table["wording"]]
    queries = Queries.of(texts, table["query"].to_numpy(), choosers, len(corpus.catalogue))
    return queries, table["count"].to_numpy()


def catalogue_phrases(corpus: Corpus, blocked: BlockList) -> Queries:
    found = catalogue_queries(corpus.products, _MOST_PHRASES)
    # The shop's own brand, on nearly everything, narrows nothing down.
    found = found.filter(pl.len().over("query") <= max(_WIDEST_PHRASE * len(corpus.products), 10))
    sizes = found.group_by("query").agg(pl.col("weight").sum().round(2))
    by_key: dict[int, str] = {}
    for text in sizes.sort("weight", "query", descending=True)["query"]:
        if is_safe(text) and not blocked.blocks(text):
            by_key.setdefault(query_key(text), text)
    keys, texts = np.array(list(by_key), np.uint64), list(by_key.values())
    named = pl.DataFrame({"query": pl.Series(texts, dtype=pl.String), "key": keys})
    # A phrase that runs through many categories, such as "cream", says little about any item.
    found = found.with_columns(category=corpus.catalogue.about.category[found["item"].to_numpy()])
    telling = (pl.len().over("query", "category") / pl.len().over("query")).sqrt()
    precise = 1 + 0.15 * pl.col("query").str.count_matches(" ")  # "water bottle" before "bottle"
    found = found.with_columns(count=pl.col("weight") * telling * precise)
    counts = found.join(named, on="query").select("item", "count", query="key")
    return Queries.of(texts, keys, counts, len(corpus.catalogue))


def build_pool(
    typed: Queries, shoppers: Array, phrases: Queries, catalogue: Catalogue, blocked: BlockList
) -> PoolDraft:
    """Row 0 is empty, searched queries follow, and then phrases if those are too few."""
    fit, found_by_words = _fit_to_suggest(typed, shoppers, catalogue, blocked)
    forms = commonest_forms(typed.texts, shoppers, fit, typed.chosen, catalogue)
    heads, row_of_typed, row_of_item = _one_for_each_intent(typed, fit, forms)
    searched, is_thin = typed.take(heads), len(heads) < _THIN_POOL
    derived = phrases.take(_unsaid(phrases, searched, catalogue) if is_thin else heads[:0])
    size, members = 1 + len(heads) + len(derived.texts), row_of_typed.nonzero()[0]
    cells = (row_of_typed[members], members)
    of_typed = sparse.csr_array((np.ones(len(members), np.float32), cells), (size, len(forms)))
    queries = _joined(searched, of_typed @ (typed.chosen + found_by_words), derived)
    spellings = Vocabulary.of(
        np.append(queries.keys, typed.keys[members]),
        np.append(np.arange(size), row_of_typed[members]),
    )
    if is_thin:
        best_describing = top_columns(queries.chosen.T.tocsr(), 1)[:, 0]
        row_of_item = np.where(row_of_item > 0, row_of_item, best_describing)
    return PoolDraft(queries, QueryMapping(spellings, row_of_item, is_thin), of_typed)


def _one_for_each_intent(typed: Queries, fit: Array, forms: Array) -> tuple[Array, Array, Array]:
    """The typed queries that get a row, the row of each typed query, and that of each product."""
    heads, product = fit[forms[fit] == fit], _product_meant(typed.chosen)
    # The queries that mean one product fold into the commonest of them.
    head_of_item = np.full(typed.chosen.shape[1], -1)
    head_of_item[product[heads[::-1]]] = heads[::-1]
    head_of_item[0] = -1
    head = np.where(head_of_item[product[forms]] >= 0, head_of_item[product[forms]], forms)
    heads = heads[head[heads] == heads]
    row_of_head = np.zeros(len(forms) + 1, np.int32)
    row_of_head[heads] = np.arange(1, len(heads) + 1)
    return heads, row_of_head[head], row_of_head[head_of_item]


def _product_meant(chosen: sparse.csr_array) -> Array:
    """The product that gets most of each query's clicks, or 0."""
    meant: Array = top_columns(chosen, 1)[:, 0] * (2 * row_maxima(chosen) > chosen.sum(1))
    return meant


def _joined(searched: Queries, chosen: sparse.csr_array, derived: Queries) -> Queries:
    """`chosen` has all rows already, of which those of the `derived` phrases are empty."""
    above = sparse.csr_array((1 + len(searched.texts), chosen.shape[1]), dtype=np.float32)
    return Queries(
        ["", *searched.texts, *derived.texts],
        np.concatenate([[np.uint64(0)], searched.keys, derived.keys]),
        (chosen + sparse.vstack([above, derived.chosen], format="csr")).tocsr(),
    )


def _fit_to_suggest(
    typed: Queries, shoppers: Array, catalogue: Catalogue, blocked: BlockList
) -> tuple[Array, sparse.csr_array]:
    """The safe queries that find items, and what those without a click in stock find by title."""
    clicked_in_stock = typed.chosen @ catalogue.offers.in_stock.astype(np.float32) > 0
    found = sparse.lil_array(typed.chosen.shape, dtype=np.float32)
    heads = []
    for row in (shoppers >= MIN_SHOPPERS).nonzero()[0].tolist():
        text = typed.texts[row]
        if not is_safe(text) or blocked.blocks(text):
            continue
        if clicked_in_stock[row]:
            heads.append(row)
        elif len(products := found_by_title(catalogue, text)):
            found[row, products] = 1 / len(products)
            heads.append(row)
    return np.array(heads, np.intp), found.tocsr()


def _unsaid(phrases: Queries, searched: Queries, catalogue: Catalogue) -> Array:
    """The phrases that find something in stock and that no searched query says already."""

    def gist(text: str) -> str:
        return "".join(map(stem, words(text)))

    said = set(map(gist, searched.texts))
    in_stock = phrases.chosen @ catalogue.offers.in_stock.astype(np.float32) > 0
    rows = [row for row in in_stock.nonzero()[0] if gist(phrases.texts[row]) not in said]
    return np.array(rows, np.intp)
