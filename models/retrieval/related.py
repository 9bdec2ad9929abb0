"""Candidates that go with some products, or could take their place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maywant.models.context import Context
from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import Array, in_order_once, unit
from maywant.models.embeddings.vectors import DIMENSIONS, unit_halves
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.retrieval.items import MOST_BY_VECTOR, favourites
from maywant.models.signals.item_links import AllVotes

_MOST_GIVEN = 30
_MOST_LINKED, _NEAREST = 100, 300


@dataclass(frozen=True)
class Basket:
    """The given products."""

    context: Context
    products: Array

    @classmethod
    def of(cls, context: Context, products: Array) -> Basket:
        known = dict.fromkeys(products[products > 0].tolist())
        return cls(context, np.array([*known][:_MOST_GIVEN], np.intp))

    @cached_property
    def votes(self) -> AllVotes | None:
        links = self.context.artifacts.item_links
        return links.of(self.products) if links else None

    @cached_property
    def aim(self) -> Array | None:
        """Where the sequence encoder expects the next line of an order that holds them."""
        if not (encoder := self.context.artifacts.next_items):
            return None
        size = len(self.products)
        return encoder.aim(self.products, np.full(size, PURCHASE), np.zeros(size))

    @cached_property
    def vector(self) -> Array:
        vectors = self.context.artifacts.embeddings.of_items(self.products)
        found: Array = unit_halves(vectors.sum(0, keepdims=True))[0]
        return found

    @cached_property
    def meaning(self) -> Array | None:
        texts = self.context.artifacts.text_vectors
        return unit(texts.directions(self.products).sum(0)) if texts else None


@dataclass(frozen=True)
class RelatedCandidates(ItemCandidates):
    basket: Basket

    @cached_property
    def cosines(self) -> Array:
        """Of their texts with the given products', or 0."""
        texts, meaning = self.basket.context.artifacts.text_vectors, self.basket.meaning
        if texts and meaning is not None:
            return texts.similarity(meaning, self.rows)
        return np.zeros(len(self), np.float32)


def companions(basket: Basket, allowed: Array) -> RelatedCandidates:
    context, many = basket.context, MOST_BY_VECTOR
    found = [
        context.trends.popular_items(allowed, many),
        favourites(context, allowed, many),
        context.artifacts.collaborative_index.nearest(basket.vector[:DIMENSIONS], many),
    ]
    if votes := basket.votes:
        found += [votes.same_order.best(_MOST_LINKED, allowed), votes.following.best(many, allowed)]
    if (encoder := context.artifacts.next_items) and basket.aim is not None:
        found.append(encoder.index.nearest(basket.aim, 2 * many))
    return _among(basket, allowed, found)


def alternatives(basket: Basket, allowed: Array) -> RelatedCandidates:
    context, artifacts = basket.context, basket.context.artifacts
    found = [
        artifacts.topic_index.nearest(basket.vector[DIMENSIONS:], _MOST_LINKED),
        artifacts.collaborative_index.nearest(basket.vector[:DIMENSIONS], MOST_BY_VECTOR),
    ]
    if artifacts.text_vectors and basket.meaning is not None:
        found.append(artifacts.text_vectors.nearest(basket.meaning, _NEAREST))
    labels = context.catalogue.about.category
    if len(own := labels[basket.products][labels[basket.products] > 0]):
        peers = allowed & np.isin(labels, own, kind="sort")
        found.append(context.trends.popular_items(peers, _MOST_LINKED))
    return _among(basket, allowed, found)


def _among(basket: Basket, allowed: Array, found: list[Array]) -> RelatedCandidates:
    rows = np.concatenate(found)
    embeddings = basket.context.artifacts.embeddings
    return RelatedCandidates(in_order_once(rows[allowed[rows]]), embeddings, basket)
