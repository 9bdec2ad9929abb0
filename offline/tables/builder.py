"""Builds a release's tables from the events before a given time."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file
from scipy import sparse

from maywant.models.artifacts import Artifacts, PastQueries
from maywant.models.core.arrays import Array, Strings
from maywant.models.core.matrices import members
from maywant.models.embeddings.neighbours import Neighbours
from maywant.models.embeddings.text_vectors import TextVectors
from maywant.models.embeddings.topics import Topics
from maywant.models.embeddings.vectors import DIMENSIONS, Embeddings
from maywant.models.queries.admission import Policy
from maywant.models.queries.descriptions import describe_queries
from maywant.models.queries.pool import Pool
from maywant.models.settings import ModelSettings
from maywant.models.signals.clicks import Clicks
from maywant.models.signals.counts import ITEM_HALF_LIVES, Counts
from maywant.models.signals.item_links import kinds_of
from maywant.models.signals.shopper import Shoppers
from maywant.offline.dataset.corpus import Corpus, activity_of
from maywant.offline.phrases.meaning import Meaning
from maywant.offline.tables import graphs, shards
from maywant.offline.tables.graphs import Placed
from maywant.offline.tables.hignn import HiGNN, Level
from maywant.offline.tables.indexes import build_index, query_given_item
from maywant.offline.tables.item_links import MOST_ACTIONS, item_links
from maywant.offline.tables.past_queries import past_queries
from maywant.offline.tables.query_links import query_links
from maywant.offline.tables.query_pool import (
    PoolDraft,
    Queries,
    build_pool,
    catalogue_phrases,
    head_nouns,
    typed_queries,
)
from maywant.offline.tables.repurchase import repurchase_rates
from maywant.offline.tables.text_vectors import PhraseVectors
from maywant.offline.tables.topics import taxonomy
from maywant.offline.tables.topics.clustering import TreeClustering
from maywant.offline.tables.topics.names import topic_names

_MOST_PAST_QUERIES = 100_000
_CLICKS_KEPT = 300
_NO_VECTORS = np.zeros((0, DIMENSIONS), np.float32)


@dataclass(frozen=True)
class QueryLog:
    """What shoppers had typed, and chosen, before some time."""

    before: int
    typed: Queries
    answered: Queries  # those of them that led to a click
    past: PastQueries
    pool: PoolDraft


@dataclass(frozen=True)
class GraphWeights:
    """What each graph's learning goes on from."""

    collaborative: Mapping[str, Array] = field(default_factory=dict)
    topic: Mapping[str, Array] = field(default_factory=dict)

    @classmethod
    def load(cls, release: Path) -> Self:
        return cls(*(load_file(_weights_file(release, it.name)) for it in fields(cls)))

    def save(self, release: Path) -> None:
        (release / "networks").mkdir(exist_ok=True)
        for name, weights in vars(self).items():
            save_file(dict(weights), _weights_file(release, name))


def _weights_file(release: Path, graph: str) -> Path:
    return release / "networks" / f"{graph}_graph.safetensors"


@dataclass(frozen=True)
class Graphs:
    embeddings: Embeddings
    topics: Topics
    weights: GraphWeights
    topic_names: Strings
    query_nodes: graphs.QueryNodes


@dataclass(frozen=True)
class TableBuilder:
    """Three steps, each of which depends on its arguments alone: queries, graphs, tables."""

    corpus: Corpus
    shoppers: Shoppers
    data: shards.Shards
    settings: ModelSettings
    policy: Policy
    text_vectors: TextVectors
    phrase_vectors: PhraseVectors
    graph_effort: float = 1  # the share of the usual steps, when going on from earlier weights

    @cached_property
    def meaning(self) -> Meaning | None:
        texts = self.text_vectors
        return Meaning(self.phrase_vectors, texts.vectors.whole()) if texts else None

    @cached_property
    def _phrases(self) -> Queries:
        return catalogue_phrases(self.corpus, self.policy, self.meaning)

    @cached_property
    def _head_nouns(self) -> Array:
        return head_nouns(self._phrases)

    @cached_property
    def _like_texts(self) -> sparse.csr_array:
        return graphs.like_texts(self.text_vectors.vectors.whole(), self.settings.seed)

    def queries(self, before: int) -> QueryLog:
        typed, usage = typed_queries(
            self.corpus,
            self.data.total(shards.searchers, before),
            self.data.total(shards.choosers, before),
        )
        answered = typed.take(np.diff(typed.chosen.indptr).nonzero()[0][:_MOST_PAST_QUERIES])
        past = past_queries(answered, self.corpus.catalogue)
        pool = build_pool(
            typed, usage, self._phrases, self.corpus.catalogue, self.policy, themes=past.are_themes
        )
        return QueryLog(before, typed, answered, past, pool)

    def graphs(self, log: QueryLog, start: GraphWeights, *, whole_tree: bool) -> Graphs:
        """Without `whole_tree` the topics are unlabelled leaves, which is enough to train on."""
        catalogue, events = self.corpus.catalogue, self.corpus.between(0, log.before)
        collaborative = self._hignn(start.collaborative, shared=False)
        topic = self._hignn(start.topic, shared=True)
        with ThreadPoolExecutor(1) as beside:
            learning = beside.submit(self._collaborative_levels, collaborative, events)
            by_queries, topic_levels, roots = self._topic_levels(topic, events, log, whole_tree)
            by_shoppers, levels = learning.result()
        vectors = graphs.scattered(topic_levels[0].right, by_queries.products, len(catalogue))
        shoppers = len(self.shoppers.vocabulary.keys)
        embeddings = graphs.embeddings_of(levels, by_shoppers, vectors, shoppers, catalogue)
        labels = (
            _labels(log.pool.queries, self._phrases) if whole_tree else log.typed.take(np.arange(0))
        )
        topics = taxonomy.build_topics(
            topic_levels, by_queries.products, embeddings.topic_vectors.whole(), labels, catalogue
        )
        weights = GraphWeights(collaborative.state, topic.state)
        keys = np.append(log.answered.keys, self._phrases.keys)
        nodes = graphs.QueryNodes.of(by_queries, topic_levels[0].left, keys)
        names, sources = Strings.of([]), (self.corpus.products, self._phrases, log.pool.queries)
        if whole_tree:
            names = topic_names(topics, roots, *sources, self.policy.allows)
        return Graphs(embeddings, topics, weights, names, nodes)

    def tables(self, log: QueryLog, learned: Graphs) -> Artifacts:
        catalogue, embeddings, before = self.corpus.catalogue, learned.embeddings, log.before
        queries, mapping = log.pool.queries, log.pool.mapping
        pool = Pool(describe_queries(queries.texts, queries.chosen, catalogue, embeddings), mapping)
        activity = activity_of(self.corpus.between(0, before))
        counts = Counts.empty().plus(activity, before, pool, len(catalogue))
        del activity
        shown = log.typed.by_product(self.data.total(shards.viewers, before, catalogue.vocabulary))
        by_item = query_given_item(queries.chosen, log.pool.of_typed @ shown)
        actions = self.corpus.item_actions(before, MOST_ACTIONS)
        index = build_index(
            by_item,
            self.data.total(shards.followers, before, mapping, len(catalogue)),
            learned.topics.of_item,
            catalogue.about.category,
            popularity=counts.items[:, :, -1].sum(1),
        )
        in_stock = catalogue.offers.in_stock[:, None]
        kinds = kinds_of(
            np.arange(len(catalogue)), catalogue.about.category, learned.topics.of_item
        )
        return Artifacts(
            catalogue=catalogue,
            shoppers=self.shoppers,
            pool=pool,
            index=index,
            counts=replace(
                counts, clicks=Clicks.empty(len(ITEM_HALF_LIVES)), marks=counts.recent_marks()
            ),
            clicks=counts.clicks.strongest(_CLICKS_KEPT),
            past_queries=log.past,
            impressions=np.stack([shown.sum(0), ((shown > 0) * log.typed.chosen).sum(0)], axis=1),
            embeddings=embeddings,
            topics=learned.topics,
            collaborative_index=Neighbours.of(embeddings.items.vectors.whole() * in_stock),
            topic_index=Neighbours.of(embeddings.topic_vectors.whole() * in_stock),
            repurchase=repurchase_rates(
                self.data.total(shards.buyers, before), catalogue.about.category
            ),
            waiting=log.pool.waiting,
            text_vectors=self.text_vectors,
            item_links=item_links(actions, kinds),
            query_links=query_links(log.pool, by_item, actions, catalogue, self._meaning_for(log)),
            topic_names=learned.topic_names,
            query_vectors=learned.query_nodes.rows(queries.keys),
            prefixes=log.pool.prefixes,
            head_nouns=self._head_nouns,
        )

    def _meaning_for(self, log: QueryLog) -> Meaning | None:
        """The titles of what is searched by theme, such as artists' names, mean nothing."""
        return None if log.past.are_themes else self.meaning

    def _hignn(self, start: Mapping[str, Array], *, shared: bool) -> HiGNN:
        alpha, seed = self.settings.alpha, self.settings.seed
        return HiGNN(self.data.workers, shared, alpha, seed, dict(start), self.graph_effort)

    def _collaborative_levels(
        self, hignn: HiGNN, events: pl.DataFrame
    ) -> tuple[Placed, list[Level]]:
        placed = graphs.shopper_graph(events, self.shoppers.vocabulary, self.corpus.catalogue)
        if not placed.graph.edges.nnz:
            return placed, _no_levels(self.settings.levels)
        return placed, hignn.levels(placed.graph, [hignn.cluster] * (self.settings.levels - 1))

    def _topic_levels(
        self, hignn: HiGNN, events: pl.DataFrame, log: QueryLog, whole_tree: bool
    ) -> tuple[Placed, list[Level], list[str]]:
        """With the names of the top level, if that is departments."""
        catalogue, seed = self.corpus.catalogue, self.settings.seed
        is_thin = log.pool.mapping.from_catalogue and len(self._phrases.texts) > 0
        meaning = self._meaning_for(log)
        groups = [graphs.visits(events, len(catalogue))] if is_thin else []
        groups += [self._like_texts] if meaning else []
        placed = graphs.query_graph(log.answered, self._phrases, groups, catalogue)
        if not placed.graph.edges.nnz:
            return placed, _no_levels(1), []
        if not whole_tree:
            leaves = partial(taxonomy.usual_leaves, seed=seed)
            return placed, hignn.levels(placed.graph, [leaves]), []
        categories = pl.Series(catalogue.about.categories.to_list(), dtype=pl.String)
        sketches = graphs.title_sketches(placed.graph, seed)
        tree = TreeClustering(placed.products, sketches, categories, self._phrases, meaning, seed)
        branches = [partial(tree.branches, is_last=it) for it in (False, False, True)]
        return placed, hignn.levels(placed.graph, [tree.leaves, *branches]), tree.root_names


def _no_levels(count: int) -> list[Level]:
    nobody: Array = np.zeros(0, np.intp)
    linked = [Level(_NO_VECTORS, _NO_VECTORS, nobody, nobody)] * (count - 1)
    return [*linked, Level(_NO_VECTORS, _NO_VECTORS)]


def _labels(pooled: Queries, phrases: Queries) -> Queries:
    """The pool, and the catalogue's phrases: those are safe too, and name what nobody searched."""
    keys = np.append(pooled.keys, phrases.keys)
    first = np.unique(keys, return_index=True)[1]
    same = members(keys[first].searchsorted(keys))
    texts = pooled.texts + phrases.texts
    chosen = same @ sparse.vstack([pooled.chosen, phrases.chosen], format="csr")
    return Queries([texts[row] for row in first], keys[first], chosen.tocsr())
