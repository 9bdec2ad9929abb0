"""The top of the topic tree: the shop's own departments or, without any, the usual ones."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.core.arrays import Array, unit
from maywant.models.core.matrices import members, row_maxima, top_columns
from maywant.offline.phrases.meaning import Meaning

_USUAL = tomllib.loads(Path(__file__).with_name("departments.toml").read_text("utf-8"))
_LARGEST, _SMALL, _SMALLEST = 0.7, 0.04, 0.01  # shares of the catalogue
_AGREEING = 0.7  # of a phrase's products share a department, or those are not kinds of product
_MOST_LEVELS = 3
_BY_SIZE = 0.05  # in doubt, a leaf goes to a large department


@dataclass(frozen=True)
class Departments:
    names: list[str]
    of: Array  # for each product or leaf


def own_departments(categories: pl.Series, phrases: sparse.csr_array) -> Departments | None:
    """The first level of categories that divides the catalogue, unless it is "Sale" and "New"."""
    levels = categories.fill_null("").str.to_lowercase().str.split(" > ")
    for depth in range(_MOST_LEVELS):
        labels = levels.list.get(depth, null_on_oob=True).fill_null("")
        names, rows, sizes = np.unique(labels.to_list(), return_inverse=True, return_counts=True)
        if sizes.max() <= _LARGEST * len(rows) and 2 * labels.str.contains(r"^\D+$").sum() > len(
            rows
        ):
            spread = ((phrases > 0) @ members(rows).T).tocsr()
            agrees = row_maxima(spread).sum() >= _AGREEING * spread.sum()
            return Departments(names.tolist(), rows) if agrees else None
    return None


def by_majority(leaves: sparse.csr_array, own: Departments) -> Departments:
    return Departments(own.names, top_columns((leaves @ members(own.of).T).tocsr(), 1)[:, 0])


def by_meaning(leaves: sparse.csr_array, meaning: Meaning) -> Departments:
    """Each leaf goes to the department with the nearest example."""
    titles, sizes = unit(meaning.of_groups(leaves)), leaves.sum(1)
    scores = np.zeros((len(titles), len(_USUAL)))
    for column, (name, examples) in enumerate(_USUAL.items()):
        vectors = meaning.of_texts([name, *examples.split(", ")])
        scores[:, column] = (titles @ vectors.T).max(1) + titles @ unit(vectors.mean(0))
    nearest, is_sure = scores.argmax(1), scores.max(1) >= np.median(scores.max(1))
    totals, sure = (np.bincount(nearest, it, len(_USUAL)) for it in (sizes, sizes * is_sure))
    # A small department that mostly gets what fits nowhere is none of this shop's.
    shares = totals / totals.sum()
    is_absent = (shares < _SMALLEST) | ((shares < _SMALL) & (2 * sure < totals))
    scores += _BY_SIZE * np.log(shares + _SMALLEST)
    scores[:, is_absent] = -np.inf
    return Departments(list(_USUAL), scores.argmax(1))
