"""Lays catalogue updates over a release, so that they hold before the next training."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from models.arrays import Array, Strings, patched
from models.catalogue import Catalogue, Descriptions, Variants, describe, offers_of
from models.controls import ItemChanges
from models.embeddings import DIMENSIONS, Hierarchy, unit_halves
from models.keys import keys
from models.knowledge import Additions, Knowledge, Tables
from models.lexicon import WIDTH, Texts

TEXT_FIELDS = {
    "title": "titles",
    "category": "categories",
    "brand": "brands",
    "image_url": "image_urls",
}


@dataclass(frozen=True)
class _Row:
    variant: int
    product: int
    values: dict[str, Any]


def with_updates(knowledge: Knowledge, changes: ItemChanges, since: int) -> Knowledge:
    """Changes from before `since` to items that the release lists are outdated by its files."""
    if not changes:
        return knowledge
    catalogue, rows = _with_rows(knowledge.catalogue, changes, since)
    texts: dict[int, dict[str, str | None]] = {}
    for row in rows:
        if row.product >= len(knowledge.catalogue) or row.values.keys() & TEXT_FIELDS:
            before = texts_of(knowledge.catalogue, row.product)
            after = texts.get(row.product, before) | {
                name: row.values[name] or "" for name in row.values.keys() & TEXT_FIELDS
            }
            if after != before or row.product >= len(knowledge.catalogue):
                texts[row.product] = after
    if not texts:
        return replace(knowledge, catalogue=catalogue)

    products = np.array(list(texts))
    about, lexicon = describe(*([found[name] for found in texts.values()] for name in TEXT_FIELDS))
    columns = _patched(catalogue.about, products, about)
    # Filters read these whole.
    columns |= {name: columns[name][np.arange(len(catalogue))] for name in ("ancestors", "brand")}
    catalogue = replace(
        catalogue,
        about=Descriptions(**columns),
        lexicon=replace(
            catalogue.lexicon,
            texts=Texts(**_patched(catalogue.lexicon.texts, products, lexicon.texts)),
        ),
    )
    new = np.arange(len(knowledge.catalogue), len(catalogue))
    tables = _with_vectors(knowledge, catalogue, new) if len(new) else knowledge.tables
    return replace(
        knowledge, catalogue=catalogue, tables=tables, additions=Additions(products, lexicon)
    )


def texts_of(catalogue: Catalogue, product: int) -> dict[str, str | None]:
    row = product if product < len(catalogue) else 0
    return {name: getattr(catalogue.about, column)[row] for name, column in TEXT_FIELDS.items()}


def _patched(table: Any, rows: Array, patch: Any) -> dict[str, Any]:
    names = [field.name for field in fields(table)]
    return {name: patched(getattr(table, name), rows, getattr(patch, name)) for name in names}


def _with_rows(base: Catalogue, changes: ItemChanges, since: int) -> tuple[Catalogue, list[_Row]]:
    """With rows for new variants and products, and with the new prices and stock."""
    variants, item_keys = base.variants, keys(changes)
    variant_rows = variants.vocabulary[item_keys]
    listed = variants.listed[variant_rows].tolist()
    new = np.flatnonzero(variant_rows == 0)
    ids = list(changes)
    new_ids = [ids[place] for place in new]
    variant_rows[new] = len(variants.product) + np.arange(len(new))

    group_keys = keys(changes[name].get("group_id", (0, None))[1] or name for name in new_ids)
    added = np.array([*dict.fromkeys(group_keys[base.vocabulary[group_keys] == 0].tolist())], "u8")
    vocabulary = base.vocabulary.extended(added, len(base) + np.arange(len(added)))
    product = np.append(variants.product, vocabulary[group_keys])
    unnamed = new[vocabulary[item_keys[new]] == 0]
    vocabulary = vocabulary.extended(item_keys[unnamed], product[variant_rows[unnamed]])

    in_stock = np.append(variants.in_stock, np.ones(len(new), bool))
    price = np.append(variants.price, np.full(len(new), np.nan))
    rows = []
    for variant, is_listed, given in zip(
        variant_rows.tolist(), listed, changes.values(), strict=True
    ):
        values = {k: value for k, (time, value) in given.items() if time > since or not is_listed}
        if "in_stock" in values or not is_listed:
            in_stock[variant] = values.get("in_stock") is not False
        if "price" in values:
            price[variant] = np.nan if values["price"] is None else values["price"]
        rows.append(_Row(variant, int(product[variant]), values))
    updated = Variants(
        variants.vocabulary.extended(item_keys[new], variant_rows[new]),
        patched(variants.ids, variant_rows[new], Strings.of(new_ids)),
        product,
        in_stock,
        price,
        np.append(variants.listed, np.ones(len(new), bool)),
    )
    offers = offers_of(updated, len(base) + len(added))
    product_keys = np.append(base.keys, added)
    return replace(
        base, vocabulary=vocabulary, keys=product_keys, variants=updated, offers=offers
    ), rows


def _with_vectors(knowledge: Knowledge, catalogue: Catalogue, new: Array) -> Tables:
    """A new product stands where its words do, or failing that where its category does."""
    tables, embeddings = knowledge.tables, knowledge.tables.embeddings
    labels, categories = np.unique(catalogue.about.category[new], return_inverse=True)
    peers = (np.flatnonzero(knowledge.catalogue.about.category == label)[:50] for label in labels)
    by_category = unit_halves(np.array([embeddings.of_items(rows).sum(0) for rows in peers]))
    by_words = embeddings.words.embed(catalogue.lexicon.texts.terms[new][:, :WIDTH])
    vectors = unit_halves(by_words + 0.1 * (by_category * (labels > 0)[:, None])[categories])
    taste, topic = vectors[:, :DIMENSIONS], vectors[:, DIMENSIONS:]
    items = Hierarchy(
        patched(embeddings.items.vectors, new, taste),
        patched(embeddings.items.clusters, new, embeddings.item_centroids.place(taste)),
        embeddings.items.cluster_vectors,
    )
    leaves = tables.topics.vectors[: tables.topics.of_item.max() + 1]
    return replace(
        tables,
        embeddings=replace(
            embeddings, items=items, topic_vectors=patched(embeddings.topic_vectors, new, topic)
        ),
        topics=replace(
            tables.topics, of_item=np.append(tables.topics.of_item, (topic @ leaves.T).argmax(1))
        ),
    )


def for_each_variant(catalogue: Catalogue, update: dict[str, Any]) -> list[dict[str, Any]]:
    """A group's id stands for all its variants, and texts belong to the whole product."""
    (key,) = keys([update["item_id"]]).tolist()
    product, variant = catalogue.vocabulary.row(key), catalogue.variants.vocabulary.row(key)
    shared = {k: v for k, v in update.items() if k in TEXT_FIELDS or not variant}
    if not product or not shared:
        return [update]
    siblings = np.flatnonzero(catalogue.variants.product == product).tolist()
    rows = [shared | {"item_id": catalogue.variants.ids[row]} for row in siblings if row != variant]
    return [*rows, update] if variant else rows
