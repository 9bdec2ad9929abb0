"""What simulated shoppers type, and what the shop shows them."""

from enum import IntEnum

import numpy as np
import polars as pl

from maywant.offline.simulator.catalogue import Catalogue, Ints
from maywant.offline.simulator.vocabulary import STYLES, TYPES


class Form(IntEnum):
    """How a shopper reaches a list of products."""

    BROWSING = 0
    TYPE = 1  # "tent"
    ATTRIBUTE = 2  # "dome tent"
    BRAND = 3  # "norvik tent"
    MODEL = 4  # "norvik summit"


FORM_SHARES = (0.4, 0.32, 0.15, 0.09, 0.04)


class Shelves:
    """Draws products, by popularity, from those that match a query."""

    def __init__(self, catalogue: Catalogue) -> None:
        kind, none = catalogue.type, np.zeros_like(catalogue.type)
        brand = 1 + STYLES + catalogue.brand
        facets = np.stack([none, none, 1 + catalogue.style, brand, brand])  # one row per Form
        self._shelf = facets * len(TYPES) + kind
        shelves = self._shelf[[Form.TYPE, Form.ATTRIBUTE, Form.BRAND]].ravel()
        self._product = shelves.argsort(kind="stable") % len(kind)
        self._cumulative = catalogue.popularity[self._product].cumsum()
        self._width = np.bincount(shelves, np.tile(catalogue.popularity, 3))
        self._start = self._width.cumsum() - self._width
        self._any_of_type = np.unique(kind, return_index=True)[1]

    def like(self, product: Ints, form: Ints | Form, count: int, rng: np.random.Generator) -> Ints:
        """(len(product), count) results, with repeats, of queries that describe `product`."""
        shelf = self._shelf[form, product][:, None]
        point = self._start[shelf] + self._width[shelf] * rng.random((len(product), count))
        drawn: Ints = self._product[self._cumulative[:-1].searchsorted(point)]
        return drawn

    def of_type(self, kind: Ints, count: int, rng: np.random.Generator) -> Ints:
        return self.like(self._any_of_type[kind], Form.TYPE, count, rng)


def typed_queries(
    catalogue: Catalogue, product: Ints, form: Ints, rng: np.random.Generator
) -> pl.Series:
    """The query that describes each product, with people's slips; null for browsing."""
    count = len(product)
    rows = catalogue.names[product].with_columns(
        form=form, number=rng.random(count), slip=rng.random(count), place=rng.random(count)
    )
    noun = pl.when(pl.col("number") < 0.8).then("type").otherwise("other_number")
    meant = (
        pl.when(form=Form.TYPE.value)
        .then(noun)
        .when(form=Form.ATTRIBUTE.value)
        .then(pl.format("{} {}", "attribute", noun))
        .when(form=Form.BRAND.value)
        .then(pl.format("{} {}", "brand", noun))
        .when(form=Form.MODEL.value)
        .then(pl.format("{} {}", "brand", "model"))
    )
    return rows.with_columns(query=meant).select(_with_slips()).to_series()


def _with_slips() -> pl.Expr:
    query, slip = pl.col("query").str, pl.col("slip")
    length = query.len_chars().cast(pl.Int64)
    at = 1 + (pl.col("place") * (length - 2)).cast(pl.Int64)
    before, letter, after = query.head(at), query.slice(at, 1), query.slice(at + 1)
    return (
        pl.when((slip > 0.09) | (length < 5))
        .then("query")
        .when(slip > 0.07)
        .then(before + after)
        .when(slip > 0.05)
        .then(before + after.str.head(1) + letter + after.str.slice(1))
        .when(slip > 0.02)
        .then(query.head(length - 1 - at % 2).str.strip_chars())
        .otherwise(query.to_titlecase())
    )
