"""From what shoppers typed to the pool: safe queries, one for each intent."""

from dataclasses import dataclass
from itertools import chain, repeat
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array
from maywant.models.core.keys import Vocabulary
from maywant.models.core.matrices import members, row_maxima, top_cells, top_columns
from maywant.models.queries.admission import (
    Applicant,
    Policy,
    Standing,
    Usage,
    WaitingQueries,
    means_one_product,
    standing,
)
from maywant.models.queries.pool import MIN_SHOPPERS, QueryMapping
from maywant.models.queries.prefixes import Prefixes
from maywant.models.text.normalization import phrase_key, query_key, words
from maywant.models.text.terms import term
from maywant.offline.dataset.corpus import Corpus
from maywant.offline.phrases import catalogue_queries
from maywant.offline.phrases.meaning import Meaning
from maywant.offline.tables.forms import commonest_forms

_THIN_POOL = 100
_WIDEST_PHRASE = 0.4
_HEAD_NOUNS = 3
_MOST_PHRASES, _MOST_WAITING = 20_000, 1_000


@dataclass(frozen=True)
class Queries:
    """Queries with the products that they lead to."""

    texts: list[str]
    keys: Array
    chosen: sparse.csr_array  # (queries, products)

    def take(self, rows: Array) -> Queries:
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
    waiting: WaitingQueries
    described: sparse.csr_array  # (pool queries, products) where it is a product's own phrase
    prefixes: Prefixes


def typed_queries(
    corpus: Corpus, searchers: pl.DataFrame, choosers: pl.DataFrame
) -> tuple[Queries, Array]:
    """Each query in its usual wording, commonest first, and each one's `Usage`."""
    count, is_established = pl.col("count"), pl.col("day") < 0
    # A day's new shoppers have one vote, or they could respell a query as they liked.
    wordings = (
        searchers.group_by("query", "wording")
        .agg(count.sum(), votes=pl.when(is_established).then(count).otherwise(1).sum())
        .sort("votes", "count", "wording", descending=[True, True, False])
        .unique("query", keep="first")
    )
    table = (
        searchers.group_by("query")
        .agg(
            shoppers=count.sum(),
            established=count.filter(is_established).sum(),
            days=pl.col("day").filter(~is_established).n_unique(),
        )
        .join(wordings, on="query")
        .sort("shoppers", "query", descending=True)
    )
    texts = [corpus.wordings[row] for row in table["wording"]]
    queries = Queries.of(texts, table["query"].to_numpy(), choosers, len(corpus.catalogue))
    return queries, table.select(Usage._fields).to_numpy().astype(np.int64)


def catalogue_phrases(corpus: Corpus, policy: Policy, meaning: Meaning | None) -> Queries:
    found = catalogue_queries(corpus.products, _MOST_PHRASES, meaning)
    # What nearly everything is narrows nothing down.
    found = found.filter(pl.len().over("query") <= max(_WIDEST_PHRASE * len(corpus.products), 10))
    sizes = found.group_by("query").agg(pl.col("weight").sum().round(2))
    by_key: dict[int, str] = {}
    for text in sizes.sort("weight", "query", descending=True)["query"]:
        if policy.allows(text):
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


def head_nouns(phrases: Queries) -> Array:
    """For each product, the last words of its best phrases as terms, and then zeros."""
    lasts = np.array([term(words(text)[-1]) for text in phrases.texts], np.uint32)
    rows, ranks, columns, _ = top_cells(phrases.chosen.T.tocsr(), _HEAD_NOUNS)
    found = np.zeros((phrases.chosen.shape[1], _HEAD_NOUNS), np.uint32)
    found[rows, ranks] = lasts[columns]
    return found


def build_pool(
    typed: Queries,
    usage: Array,
    phrases: Queries,
    catalogue: Catalogue,
    policy: Policy,
    *,
    themes: bool = False,
) -> PoolDraft:
    """Row 0 is empty, searched queries follow, and then the phrases that nobody has searched.

    Those stay out where shoppers have many queries, and search by `themes` and not by names.
    """
    shoppers = usage[:, 0]
    fit, found_by_words, waiting = _fit_to_suggest(typed, usage, catalogue, policy)
    forms = commonest_forms(typed.texts, shoppers, fit, typed.chosen, catalogue)
    heads, row_of_typed, row_of_item = _one_for_each_intent(typed, shoppers, fit, forms)
    searched, is_thin = typed.take(heads), len(heads) < _THIN_POOL
    said = _said(phrases, searched)
    is_on_sale = phrases.chosen @ catalogue.offers.in_stock.astype(np.float32) > 0
    unsaid = np.flatnonzero((said == 0) & is_on_sale & (is_thin or not themes))
    derived, said[unsaid] = phrases.take(unsaid), 1 + len(heads) + np.arange(len(unsaid))
    size, pooled = 1 + len(heads) + len(derived.texts), row_of_typed.nonzero()[0]
    cells = (row_of_typed[pooled], pooled)
    of_typed = sparse.csr_array((np.ones(len(pooled), np.float32), cells), (size, len(forms)))
    queries = _joined(searched, of_typed @ (typed.chosen + found_by_words), derived)
    spellings = Vocabulary.of(
        np.append(queries.keys, typed.keys[pooled]),
        np.append(np.arange(size), row_of_typed[pooled]),
    )
    if is_thin:
        best_describing = top_columns(queries.chosen.T.tocsr(), 1)[:, 0]
        row_of_item = np.where(row_of_item > 0, row_of_item, best_describing)
    left = [it for it in waiting.values() if not spellings.row(it.key)][:_MOST_WAITING]
    mapping = QueryMapping(spellings, row_of_item, is_thin)
    described = (members(said, size) * (said > 0) @ phrases.chosen).tocsr()
    rows = row_of_typed[pooled]
    shares = shoppers[pooled] / np.bincount(rows, shoppers[pooled])[rows]
    known = chain(
        zip([typed.texts[it] for it in pooled], rows.tolist(), shares.tolist(), strict=True),
        zip(derived.texts, said[unsaid].tolist(), repeat(1.0)),
    )
    return PoolDraft(
        queries, mapping, of_typed, WaitingQueries.of(left), described, Prefixes.of(known)
    )


def _one_for_each_intent(
    typed: Queries, shoppers: Array, fit: Array, forms: Array
) -> tuple[Array, Array, Array]:
    """The typed queries that get a row, the row of each typed query, and that of each product."""
    heads, product = fit[forms[fit] == fit], _product_meant(typed.chosen, shoppers)
    # The queries that mean one product fold into the commonest of them.
    head_of_item = np.full(typed.chosen.shape[1], -1)
    head_of_item[product[heads[::-1]]] = heads[::-1]
    head_of_item[0] = -1
    head = np.where(head_of_item[product[forms]] >= 0, head_of_item[product[forms]], forms)
    heads = heads[head[heads] == heads]
    row_of_head = np.zeros(len(forms) + 1, np.int32)
    row_of_head[heads] = np.arange(1, len(heads) + 1)
    return heads, row_of_head[head], row_of_head[head_of_item]


def _product_meant(chosen: sparse.csr_array, shoppers: Array) -> Array:
    """The one product that each query means, or 0."""
    is_focused = means_one_product(row_maxima(chosen), chosen.sum(1), shoppers)
    meant: Array = top_columns(chosen, 1)[:, 0] * is_focused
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
    typed: Queries, usage: Array, catalogue: Catalogue, policy: Policy
) -> tuple[Array, sparse.csr_array, dict[int, Applicant]]:
    """The rows that join, what those without a click find by title, and the rows that wait."""
    found, chosen = sparse.lil_array(typed.chosen.shape, dtype=np.float32), typed.chosen
    joining, waiting = [], {}
    for row in (usage[:, 0] >= MIN_SHOPPERS).nonzero()[0].tolist():
        clicked = chosen.indices[chosen.indptr[row] : chosen.indptr[row + 1]]
        clicked = clicked[catalogue.offers.in_stock[clicked]]
        applicant = Applicant(
            typed.keys.item(row), typed.texts[row], Usage(*usage[row].tolist()), clicked
        )
        verdict, applicant = standing(applicant, catalogue, policy)
        if verdict is Standing.WAITS:
            waiting[row] = applicant
        elif verdict is Standing.JOINS:
            joining.append(row)
            if not len(clicked):
                found[row, applicant.products] = 1 / len(applicant.products)
    return np.array(joining, np.intp), found.tocsr(), waiting


def _said(phrases: Queries, searched: Queries) -> Array:
    """For each phrase, the pool row of a searched query that says the same, or 0."""

    def gist(text: str) -> str:
        return phrase_key(text).replace(" ", "")

    rows = {gist(text): row for row, text in reversed(list(enumerate(searched.texts, 1)))}
    return np.array([rows.get(gist(text), 0) for text in phrases.texts], np.intp)
