"""Counts the item-to-item tables."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy import sparse

from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import Array, Ragged
from maywant.models.core.clock import DAY, VISIT
from maywant.models.core.links import Links
from maywant.models.core.matrices import top_cells
from maywant.models.signals.item_links import ItemLinks
from maywant.offline.dataset.orders import orders

MOST_ACTIONS = 2_000_000  # the newest
_KEPT, _KEPT_OF_AN_ORDER = 50, 100
_STEPS_AHEAD, _FADE = 3, 0.7
_LARGEST_ORDER, _ITEMS_OF_A_SHOPPER = 100, 60
_ORDER_HALF_LIFE = 90 * DAY
_DOUBT = 5  # actions that led nowhere, with which every product starts
_PRIOR_INTERVALS = 3
_RUN = 10
_BLOCK = 2_000  # rows at a time, since most cells are dropped again


def item_links(actions: pl.DataFrame, kinds: Array) -> ItemLinks:
    """`actions` are on items, and oldest first."""
    size = len(kinds)
    news = actions.filter((pl.col("time").diff().over("shopper", "item") > VISIT).fill_null(True))
    by_shopper = news.sort("shopper", maintain_order=True)
    following = _following(by_shopper, size)
    same_order, order_shares = _same_order(orders(actions), size)
    counts = np.bincount(news["item"], minlength=size)
    return ItemLinks(
        strongest_links([sparse.diags_array(1 / (counts + _DOUBT)) @ following], _KEPT),
        same_order,
        _same_shopper(news, size),
        order_shares,
        _intervals(actions, kinds),
        np.array(_same_kind(by_shopper, kinds)),
    )


def _following(by_shopper: pl.DataFrame, size: int) -> sparse.csr_array:
    shoppers, times, items = (by_shopper[it].to_numpy() for it in ("shopper", "time", "item"))
    found = sparse.csr_array((size, size))
    for step in range(1, _STEPS_AHEAD + 1):
        follows = (shoppers[step:] == shoppers[:-step]) & (times[step:] > times[:-step])
        follows &= items[step:] != items[:-step]
        cells = (items[:-step][follows], items[step:][follows])
        found += sparse.csr_array((np.full(len(cells[0]), _FADE**step), cells), (size, size))
    return found


def _same_kind(by_shopper: pl.DataFrame, kinds: Array) -> float:
    """What the commonest kind takes of a shopper's run of products, in one run of ten."""
    own = by_shopper.unique(["shopper", "item"], keep="first", maintain_order=True)
    own = own.select(
        "shopper",
        run=pl.int_range(pl.len()).over("shopper") // _RUN,
        kind=kinds[own["item"].to_numpy()],
    )
    counts = own.group_by(own.columns).len().group_by("shopper", "run")
    runs = counts.agg(most=pl.max("len"), size=pl.sum("len")).filter(pl.col("size") > 2)
    return float(runs.select((pl.col("most") / pl.col("size")).quantile(0.9)).item() or 0)


def _same_order(lines: pl.DataFrame, size: int) -> tuple[Links, Array]:
    """A long order says less of each pair in it, and an old one less than a new."""
    lines = lines.filter(pl.col("lines").is_between(2, _LARGEST_ORDER))
    ages = lines.select(pl.col("time").max() - pl.col("time")).to_series().to_numpy()
    weights = 0.5 ** (ages / _ORDER_HALF_LIFE) / np.sqrt(lines["lines"].to_numpy())
    weights *= len(weights) / (weights.sum() or 1)
    weighted = _matrix(lines["order"], lines["item"], weights, size)
    totals = weighted.sum(0)
    holding = sparse.diags_array(1 / (totals + _DOUBT)) @ (weighted > 0).T
    shares = (totals / max(totals.sum(), 1)).astype(np.float32)
    return _product(holding.tocsr(), weighted, _KEPT_OF_AN_ORDER), shares


def _same_shopper(news: pl.DataFrame, size: int) -> Links:
    own = news.unique(["shopper", "item"], keep="last", maintain_order=True)
    own = own.filter(pl.int_range(pl.len()).reverse().over("shopper") < _ITEMS_OF_A_SHOPPER)
    matrix = _matrix(own["shopper"], own["item"], np.ones(len(own)), size)
    matrix = (matrix @ sparse.diags_array((matrix.sum(0) + _DOUBT) ** -0.5)).tocsr()
    return _product(matrix.T.tocsr(), matrix, _KEPT)


def _intervals(actions: pl.DataFrame, kinds: Array) -> Array:
    """A geometric mean, which a product borrows from its kind, and that from the shop."""
    bought = actions.filter(pl.col("action") == PURCHASE)
    gaps = bought.select("item", days=pl.col("time").diff().over("shopper", "item") / DAY)
    gaps = gaps.filter(pl.col("days") > 1)
    logs, items = gaps["days"].log().to_numpy(), gaps["item"].to_numpy()
    usual = np.full(len(kinds), logs.sum() / max(len(logs), 1))
    for groups in (np.unique(kinds, return_inverse=True)[1], np.arange(len(kinds))):
        sums, counts = (np.bincount(groups[items], it, len(kinds))[groups] for it in (logs, None))
        usual = (sums + _PRIOR_INTERVALS * usual) / (counts + _PRIOR_INTERVALS)
    days: Array = np.exp(usual).astype(np.float32)
    return days


def _matrix(owners: pl.Series, items: pl.Series, weights: Array, size: int) -> sparse.csr_array:
    rows = owners.rank("dense").to_numpy()
    shape = (int(rows.max(initial=0)) + 1, size)
    return sparse.csr_array((weights.astype(np.float32), (rows, items.to_numpy())), shape)


def _product(left: sparse.csr_array, right: sparse.csr_array, kept: int) -> Links:
    """Without the diagonal."""

    def block(start: int) -> sparse.csr_array:
        cells = (left[start : start + _BLOCK] @ right).tocoo()
        cells.data[cells.row + start == cells.col] = 0
        return cells.tocsr()

    return strongest_links(map(block, range(0, left.shape[0], _BLOCK)), kept)


def strongest_links(blocks: Iterable[sparse.csr_array], kept: int) -> Links:
    parts, size = [], 0
    for block in blocks:
        rows, _, columns, values = top_cells(block.tocsr(), kept)
        parts.append((rows + size, columns.astype(np.int32), values.astype(np.float32)))
        size += block.shape[0]
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    return Links(Ragged.grouped(rows, columns, size), values)
