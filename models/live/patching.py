"""Lays catalogue updates over a release, so that they hold before the next training."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from maywant.models.artifacts import Artifacts
from maywant.models.catalogue.categories import main_path
from maywant.models.catalogue.indexing import index
from maywant.models.catalogue.products import Catalogue
from maywant.models.catalogue.updates import VECTOR, Baseline, ItemChanges
from maywant.models.core.arrays import Array, with_rows
from maywant.models.core.keys import key
from maywant.models.embeddings.text_vectors import product_text
from maywant.models.embeddings.vectors import DIMENSIONS, Hierarchy, cold_start_vectors
from maywant.models.live.variants import with_variants
from maywant.models.text.lexicon import Lexicon
from maywant.models.text.terms import WIDTH

_MOST_PEERS = 50  # that stand for a category


def with_updates(artifacts: Artifacts, changes: ItemChanges, baseline: Baseline) -> Artifacts:
    """`changes` has all that has ever changed of its items. Earlier updates may be in place."""
    if not changes:
        return artifacts
    catalogue, retold = with_variants(artifacts.catalogue, changes, baseline)
    if not len(retold):
        return replace(artifacts, catalogue=catalogue)
    catalogue, texts = _indexed_again(catalogue, retold), artifacts.text_vectors
    if texts:
        stored = dict(own[VECTOR][1] for own in changes.values() if VECTOR in own)
        about = catalogue.about
        said = [product_text(about.titles[row], about.categories[row]) for row in retold.tolist()]
        texts = texts.with_texts(retold, said, stored)
    updated = replace(artifacts, catalogue=catalogue, text_vectors=texts)
    new = np.arange(len(artifacts.catalogue), len(catalogue))
    return _with_vectors(updated, new) if len(new) else updated


def with_text_vectors(artifacts: Artifacts, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Updates, each with the vector of the text that it may give its product."""
    if not (vectors := artifacts.text_vectors):
        return rows
    catalogue, stored = artifacts.catalogue, cache(vectors.stored)

    def with_vector(row: dict[str, Any]) -> dict[str, Any]:
        if "title" not in row and "category" not in row:
            return row
        product = catalogue.vocabulary.row(key(row["item_id"]))
        variant = catalogue.variants.vocabulary.row(key(row["item_id"]))
        title, category = catalogue.about.titles[product], catalogue.about.categories[product]
        old = product_text(title, category)
        if catalogue.variants.details(variant).get("title", title) == title:
            title = row.get("title", title)
        new = product_text(title, main_path(row.get("category", category)))
        return row if new == old else row | {VECTOR: stored(new)}

    return list(map(with_vector, rows))


def _indexed_again(catalogue: Catalogue, products: Array) -> Catalogue:
    variants, lexicon = catalogue.variants, catalogue.lexicon
    rows = variants.of_products(products)
    found = index(variants.by_product(rows))
    lexicon = Lexicon(
        lexicon.texts.with_rows(products, found.texts),
        lexicon.products.with_rows(products, found.products, len(catalogue)),
        lexicon.variants.with_rows(rows, found.variants, len(variants)),
        lexicon.dictionary.with_words(found.words),
    )
    return replace(
        catalogue, about=catalogue.about.with_rows(products, found.about), lexicon=lexicon
    )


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
    embeddings, encoder = (
        replace(embeddings, items=items, topic_vectors=topic_vectors),
        artifacts.next_items,
    )
    return replace(
        artifacts,
        embeddings=embeddings,
        next_items=encoder and encoder.with_products(new, embeddings, artifacts.text_vectors),
        topics=replace(topics, of_item=np.append(topics.of_item, (topic @ leaves.T).argmax(1))),
    )
