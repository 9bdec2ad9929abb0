"""Lays catalogue updates over a release, so that they hold before the next training."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.products import Additions, Catalogue, Variants, describe, offers_of
from maywant.models.catalogue.updates import TEXT_FIELDS, Baseline, ItemChanges, texts_of
from maywant.models.core.arrays import Array, Strings, with_rows
from maywant.models.core.keys import keys
from maywant.models.embeddings.vectors import DIMENSIONS, Hierarchy, cold_start_vectors
from maywant.models.text.lexicon import WIDTH

_MOST_PEERS = 50  # that stand for a category


@dataclass(frozen=True)
class _Row:
    variant: int
    product: int
    values: dict[str, Any]


def with_updates(artifacts: Artifacts, changes: ItemChanges, baseline: Baseline) -> Artifacts:
    if not changes:
        return artifacts
    catalogue, rows = _with_rows(artifacts.catalogue, changes, baseline)
    texts: dict[int, dict[str, str | None]] = {}
    for row in rows:
        if row.product >= len(artifacts.catalogue) or row.values.keys() & TEXT_FIELDS:
            before = texts_of(artifacts.catalogue, row.product)
            after = texts.get(row.product, before) | {
                name: row.values[name] for name in row.values.keys() & TEXT_FIELDS
            }
            if after != before or row.product >= len(artifacts.catalogue):
                texts[row.product] = after
    if not texts:
        return replace(artifacts, catalogue=catalogue)

    products = np.array(list(texts))
    about, lexicon = describe(*([found[name] for found in texts.values()] for name in TEXT_FIELDS))
    indexed = replace(
        catalogue.lexicon, texts=catalogue.lexicon.texts.with_rows(products, lexicon.texts)
    )
    catalogue = replace(
        catalogue, about=catalogue.about.with_rows(products, about), lexicon=indexed
    )
    new = np.arange(len(artifacts.catalogue), len(catalogue))
    updated = replace(
        artifacts, catalogue=replace(catalogue, additions=Additions(products, lexicon))
    )
    return _with_vectors(updated, new) if len(new) else updated


def _with_rows(
    base: Catalogue, changes: ItemChanges, baseline: Baseline
) -> tuple[Catalogue, list[_Row]]:
    """With rows for new variants and products, and with the new prices and stock."""
    variants = base.variants
    known = zip(changes.items(), variants.vocabulary[keys(changes)].tolist(), strict=True)
    # None for an item that has gone. One that never came needs no row.
    holding = {
        name: values
        for (name, given), variant in known
        if (values := baseline.in_force(variant, given)) is not None or variant
    }
    item_keys = keys(holding)
    variant_rows = variants.vocabulary[item_keys]
    new = np.flatnonzero(variant_rows == 0)
    ids = list(holding)
    new_ids = [ids[place] for place in new]
    variant_rows[new] = len(variants.product) + np.arange(len(new))

    group_keys = keys((holding[name] or {}).get("group_id") or name for name in new_ids)
    added = np.array([*dict.fromkeys(group_keys[base.vocabulary[group_keys] == 0].tolist())], "u8")
    vocabulary = base.vocabulary.extended(added, len(base) + np.arange(len(added)))
    product = np.append(variants.product, vocabulary[group_keys])
    unnamed = new[vocabulary[item_keys[new]] == 0]
    vocabulary = vocabulary.extended(item_keys[unnamed], product[variant_rows[unnamed]])

    in_stock = np.append(variants.in_stock, np.ones(len(new), bool))
    price = np.append(variants.price, np.full(len(new), np.nan))
    listed, rows = np.append(variants.listed, np.ones(len(new), bool)), []
    for variant, (name, values) in zip(variant_rows.tolist(), holding.items(), strict=True):
        if values is None:
            in_stock[variant] = listed[variant] = False
            # It can still be scored, and alike by workers that started before and after it went.
            price[variant] = baseline.had_it_stayed(variant, changes[name]).get(
                "price", price[variant]
            )
            continue
        if "in_stock" in values or not listed[variant]:
            in_stock[variant], listed[variant] = values.get("in_stock", True), True
        if "price" in values:
            price[variant] = values["price"]
        rows.append(_Row(variant, int(product[variant]), values))
    updated = Variants(
        variants.vocabulary.extended(item_keys[new], variant_rows[new]),
        variants.ids.with_rows(variant_rows[new], Strings.of(new_ids)),
        product,
        in_stock,
        price,
        listed,
    )
    offers = offers_of(updated, len(base) + len(added))
    product_keys = np.append(base.keys, added) if len(added) else base.keys
    return replace(
        base, vocabulary=vocabulary, keys=product_keys, variants=updated, offers=offers
    ), rows


def _with_vectors(artifacts: Artifacts, new: Array) -> Artifacts:
    catalogue, embeddings, topics = artifacts.catalogue, artifacts.embeddings, artifacts.topics
    labels, categories = np.unique(catalogue.about.category[new], return_inverse=True)
    trained = catalogue.about.category[: len(embeddings.topic_vectors)]
    peers = [np.flatnonzero((trained == label) & (label > 0))[:_MOST_PEERS] for label in labels]
    means = np.array([embeddings.of_items(rows).sum(0) / max(len(rows), 1) for rows in peers])
    titles = catalogue.lexicon.texts.terms[new][:, :WIDTH]
    vectors = cold_start_vectors(embeddings.words, titles, means[categories]).astype(np.float32)
    collaborative, topic = vectors[:, :DIMENSIONS], vectors[:, DIMENSIONS:]
    items = Hierarchy(
        embeddings.items.vectors.with_rows(new, collaborative),
        with_rows(embeddings.items.clusters, new, embeddings.item_centroids.place(collaborative)),
        embeddings.items.cluster_vectors,
    )
    topic_vectors = embeddings.topic_vectors.with_rows(new, topic)
    leaves = topics.vectors[: topics.of_item.max() + 1]
    return replace(
        artifacts,
        embeddings=replace(embeddings, items=items, topic_vectors=topic_vectors),
        topics=replace(topics, of_item=np.append(topics.of_item, (topic @ leaves.T).argmax(1))),
    )
