"""Gives each topic a name that fits most of its products, and differs from its siblings'."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.core.arrays import Array, Strings
from maywant.models.embeddings.topics import Topics
from maywant.models.text.normalization import phrase_key
from maywant.offline.phrases.wordlists import CONNECTIVES, CONTAINERS, FILLERS, PREPOSITIONS
from maywant.offline.tables.query_pool import Queries

_MOST, _MOST_JOINED, _DETAILS_TRIED = 0.6, 3, 20
_NO_NAME = CONNECTIVES | CONTAINERS | FILLERS | PREPOSITIONS
# How good a name each makes, if it covers as much.
_PHRASE, _CATEGORY, _HEAD, _SEARCH, _WORDS, _MAKER = 1.0, 0.95, 0.8, 0.6, 0.55, 0.25
_OPENING_SHARE = 0.8


@dataclass(frozen=True)
class _Labels:
    texts: list[str]
    worth: Array
    of_products: sparse.csr_array  # (products, labels)
    sizes: Array

    @classmethod
    def of(cls, rows: pl.DataFrame, products: int) -> Self:
        """From `item`, `text` and `worth`."""
        labels = rows.group_by("text").agg(pl.max("worth")).sort("text")
        pairs = rows.select("item", "text").unique()
        cells = pairs["item"].to_numpy(), labels["text"].search_sorted(pairs["text"]).to_numpy()
        matrix = sparse.csr_array((np.ones(len(pairs), "f"), cells), (products, len(labels)))
        return cls(labels["text"].to_list(), labels["worth"].to_numpy(), matrix, matrix.sum(0))

    def ranked(self, products: Array) -> Iterator[tuple[str, Array]]:
        """The labels that best tell these products from the rest, with those that each covers."""
        own = self.of_products[products]
        labels, counts = np.unique(own.indices, return_counts=True)
        scores = self.worth[labels] * counts * (counts / self.sizes[labels]) ** 0.1
        owners = np.arange(len(products)).repeat(np.diff(own.indptr))
        for label in labels[np.argsort(-scores, kind="stable")].tolist():
            yield self.texts[label], products[owners[own.indices == label]]


def topic_names(
    topics: Topics,
    root_names: list[str],
    products: pl.DataFrame,
    phrases: Queries,
    searched: Queries,
    allows: Callable[[str], bool],
) -> Strings:
    size, words = len(topics.of_item), _title_words(products)
    rows = [_kinds(phrases), _categories(products), _pairs(searched, _SEARCH), words]
    labels, details = _Labels.of(pl.concat(rows), size), _Labels.of(words, size)
    under, names = _products_under(topics), [""] * len(topics.parent)
    names[len(names) - len(root_names) :] = [it if allows(it) else "" for it in root_names]
    for parent in range(len(names)):
        children = topics.children[parent].tolist()
        taken = {_gist(names[parent])} if len(children) > 1 else set()
        for topic in children:
            choices = _choices(names[topic], under[topic], labels, details, allows)
            names[topic] = next(it for it in choices if _gist(it) not in taken)
            taken.add(_gist(names[topic]))
    return Strings.of(names)


def _gist(name: str) -> str:
    return " ".join(sorted(phrase_key(name).split()))


def _products_under(topics: Topics) -> list[Array]:
    order = np.argsort(topics.of_item, kind="stable")
    bounds = topics.of_item[order].searchsorted(np.arange(1, len(topics.parent)))
    under = np.split(order, bounds)
    for topic in range(1, len(under)):
        under[topic] = np.concatenate([under[topic], *(under[it] for it in topics.children[topic])])
    return under


def _name(products: Array, labels: _Labels, allows: Callable[[str], bool]) -> tuple[str, bool]:
    """One label, or else as few as cover most of the products; and whether they do."""
    parts, left = list[str](), products
    while len(parts) < _MOST_JOINED and len(left) > (1 - _MOST) * len(products):
        said = {word for part in parts for word in phrase_key(part).split()}
        fresh = (
            (text, covered)
            for text, covered in labels.ranked(left)
            if allows(text) and not said.intersection(phrase_key(text).split()[-1:])
        )
        if not (best := next(fresh, None)):
            break
        parts.append(best[0])
        left = np.setdiff1d(left, best[1])
    return ", ".join(parts) or "other products", len(left) <= (1 - _MOST) * len(products)


def _choices(
    given: str, products: Array, labels: _Labels, details: _Labels, allows: Callable[[str], bool]
) -> Iterator[str]:
    """Names for these products, best first, and without end."""
    yield (name := given or _name(products, labels, allows)[0])
    said = set(phrase_key(name).split())
    for text, covered in islice(details.ranked(products), _DETAILS_TRIED):
        is_news = said.isdisjoint(phrase_key(text).split())
        if is_news and 2 * len(covered) >= len(products) and allows(f"{name}: {text}"):
            yield f"{name}: {text}"
    tried = set(name.split(", "))
    for _ in range(_MOST_JOINED):
        other, fits = _name(products, labels, lambda text: text not in tried and allows(text))
        yield from [other] * fits
        tried.add(other.split(", ")[0])
    yield f"more {name}"
    yield from (f"more {name} ({number})" for number in count(2))


def _pairs(queries: Queries, worth: float) -> pl.DataFrame:
    rows, items = queries.chosen.nonzero()
    texts = pl.Series(queries.texts, dtype=pl.String).gather(rows)
    return pl.DataFrame({"item": items.astype(np.int64), "text": texts}).with_columns(worth=worth)


def _kinds(phrases: Queries) -> pl.DataFrame:
    """With their last words, since "faucet" names kitchen and bathroom faucets together."""
    whole = _pairs(phrases, _PHRASE)
    heads = whole.with_columns(pl.col("text").str.split(" ").list.last(), worth=_HEAD)
    return pl.concat([whole, heads.remove(pl.col("text").is_in(_NO_NAME))])


def _categories(products: pl.DataFrame) -> pl.DataFrame:
    levels = pl.col("category").cast(pl.String).str.to_lowercase().str.split(" > ")
    found = products.select(pl.col("item").cast(pl.Int64), text=levels, worth=_CATEGORY)
    return found.explode("text").filter(pl.col("text").str.contains(r"^\D{3,}$"))


def _title_words(products: pl.DataFrame) -> pl.DataFrame:
    """Words and pairs of words. A pair is worth more, so that "hampton bay" stays whole."""
    tokens = pl.col("title").cast(pl.String).str.to_lowercase().str.split(" ")
    found = products.select(pl.col("item").cast(pl.Int64), text=tokens).explode("text")
    text = pl.col("text").str.strip_chars(",;:()")
    is_a_word = text.str.contains(r"^\p{L}[\p{L}\p{M}'’-]{2,}$") & ~text.is_in(_NO_NAME)
    found = found.with_columns(text=pl.when(is_a_word).then(text), worth=_WORDS)
    pair = pl.format("{} {}", "text", pl.col("text").shift(-1).over("item"))
    found = found.with_columns(place=pl.int_range(pl.len()).over("item"))
    both = pl.concat([found, found.with_columns(text=pair, worth=1.05 * _WORDS)]).drop_nulls()
    # What nearly always opens a title is a maker, and does not say what the products are.
    is_a_maker = (pl.col("place") < 2).mean().over("text") > _OPENING_SHARE
    worth = pl.when(is_a_maker).then(_MAKER).otherwise("worth")
    return both.select("item", "text", worth=worth)
