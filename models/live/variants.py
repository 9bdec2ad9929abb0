"""Lays updates over the catalogue's table of variants."""

from dataclasses import replace
from typing import Any

import numpy as np

from maywant.models.catalogue.indexing import TEXT_FIELDS
from maywant.models.catalogue.products import Catalogue, Variants, as_texts, details_in, offers_of
from maywant.models.catalogue.updates import Baseline, ItemChanges
from maywant.models.core.arrays import Array, Strings, with_rows
from maywant.models.core.keys import keys

Values = dict[str, Any]


def with_variants(
    base: Catalogue, changes: ItemChanges, baseline: Baseline
) -> tuple[Catalogue, Array]:
    """With the products that must be indexed again."""
    rows = base.variants.vocabulary[keys(changes)].tolist()
    known: dict[int, Values] = {}
    new: dict[str, Values] = {}
    left: list[int] = []
    for (name, own), row in zip(changes.items(), rows, strict=True):
        values = baseline.in_force(row, own)
        if row and not baseline.has(row) and (values is None or _moves(base, row, values)):
            left.append(row)
            row = 0
        if not row:
            new |= {} if values is None else {name: values}
        elif values is None:
            # It can still be scored, and alike by workers that started before and after it went.
            known[row] = baseline.had_it_stayed(row, own) | {"in_stock": False, "listed": False}
        else:
            known[row] = values | {"listed": True}
    catalogue = _with_ids(_without_ids(base, left), new)
    known |= dict.fromkeys(left, dict.fromkeys((*TEXT_FIELDS, "in_stock", "listed"), False))
    known |= {row: it | {"listed": True} for row, it in enumerate(new.values(), len(base.variants))}
    variants, retold = _with_values(catalogue.variants, known)
    offers = offers_of(variants, len(catalogue.keys))
    return replace(catalogue, variants=variants, offers=offers), np.unique(variants.product[retold])


def _moves(catalogue: Catalogue, variant: int, values: Values) -> bool:
    group = values.get("group_id")
    return group is not None and group != catalogue.variants.details(variant).get("group_id")


def _without_ids(catalogue: Catalogue, rows: list[int]) -> Catalogue:
    """An added item that goes leaves an empty row, and is as unknown as to a newer worker."""
    if not rows:
        return catalogue
    variants, gone = catalogue.variants, np.array(rows)
    ids = keys(variants.ids[row] for row in rows)
    variants = replace(
        variants,
        vocabulary=variants.vocabulary.without(ids),
        ids=variants.ids.with_rows(gone, Strings.of([None] * len(rows))),
    )
    return replace(catalogue, vocabulary=catalogue.vocabulary.without(ids), variants=variants)


def _with_ids(catalogue: Catalogue, new: dict[str, Values]) -> Catalogue:
    """With a blank row for each new variant and product."""
    if not new:
        return catalogue
    variants, ids = catalogue.variants, keys(new)
    groups = keys(values.get("group_id") or name for name, values in new.items())
    added = np.array([*dict.fromkeys(groups[catalogue.vocabulary[groups] == 0].tolist())], "u8")
    vocabulary = catalogue.vocabulary.extended(added, len(catalogue) + np.arange(len(added)))
    products, unnamed = vocabulary[groups], vocabulary[ids] == 0
    rows, no = len(variants) + np.arange(len(new)), np.zeros(len(new), bool)
    extended = Variants(
        variants.vocabulary.extended(ids, rows),
        variants.ids.with_rows(rows, Strings.of(new)),
        with_rows(variants.product, rows, products),
        with_rows(variants.in_stock, rows, no),
        with_rows(variants.price, rows, np.array(np.nan)),
        with_rows(variants.listed, rows, no),
        variants.texts.with_rows(rows, as_texts([{}] * len(new))),
    )
    return replace(
        catalogue,
        vocabulary=vocabulary.extended(ids[unnamed], products[unnamed]),
        keys=np.append(catalogue.keys, added) if len(added) else catalogue.keys,
        variants=extended,
    )


def _with_values(variants: Variants, rows: dict[int, Values]) -> tuple[Variants, Array]:
    """With the variants whose texts have changed, or that have come or gone."""
    in_stock, price, listed = (
        variants.in_stock.copy(),
        variants.price.copy(),
        variants.listed.copy(),
    )
    retold = {}
    for row, values in rows.items():
        comes_or_goes = listed.item(row) != values["listed"]
        if comes_or_goes or "in_stock" in values:
            in_stock[row], listed[row] = values.get("in_stock", True), values["listed"]
        if "price" in values:
            price[row] = values["price"]
        if comes_or_goes or not values.keys().isdisjoint(TEXT_FIELDS):
            before = variants.details(row)
            if (after := details_in(before | values)) != before or comes_or_goes:
                retold[row] = after
    changed = np.array(list(retold), np.intp)
    texts = (
        variants.texts.with_rows(changed, as_texts(retold.values())) if retold else variants.texts
    )
    return replace(variants, in_stock=in_stock, price=price, listed=listed, texts=texts), changed
