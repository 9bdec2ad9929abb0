"""Builds a release's tables from the events before a given time."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from models import neighbours
from models.arrays import Array
from models.clicks import Clicks
from models.counts import ITEM_HALF_LIVES, Counts
from models.embeddings import DIMENSIONS, Embeddings
from models.entries import describe_entries
from models.keys import Vocabulary
from models.knowledge import PastQueries, Tables
from models.lexicon import Lexicon
from models.matrices import members
from models.pool import Pool
from models.safety import BlockList
from models.settings import ModelSettings
from models.topics import Topics
from offline.corpus import Corpus, activity_of
from offline.tables import graphs, shards, taxonomy
from offline.tables.hignn import HiGNN, Level
from offline.tables.indexes import build_index, query_given_item
from offline.tables.intents import Intents, Queries, catalogue_phrases, find_intents, typed_queries

_MOST_PAST_QUERIES = 100_000
_CLICKS_KEPT = 300
_NO_VECTORS = np.zeros((0, DIMENSIONS), np.float32)


class TableBuilder:
    """Call `build` with later and later times: the graphs learn on from one call to the next."""

    def __init__(
        self, corpus: Corpus, shoppers: Vocabulary, data: shards.Shards, settings: ModelSettings
    ) -> None:
        self._corpus, self._shoppers, self._data, self._settings = corpus, shoppers, data, settings
        self._blocked = BlockList(settings.blocked_queries)
        self._phrases = catalogue_phrases(corpus, self._blocked)
        self.graphs = {
            name: HiGNN(data.workers, name == "topic", settings.alpha, settings.seed)
            for name in ("taste", "topic")
        }
        self._last: tuple[Embeddings, Topics] | None = None

    @property
    def has_last_graphs(self) -> bool:
        return self._last is not None

    def build(self, before: int, *, last_graphs: bool) -> Tables:
        """With `last_graphs` the topic tree is built whole, and later calls keep the embeddings."""
        corpus, catalogue = self._corpus, self._corpus.catalogue
        events = corpus.between(0, before)
        typed, searchers = typed_queries(
            corpus,
            self._data.total(shards.searchers, before),
            self._data.total(shards.choosers, before),
        )
        intents = find_intents(typed, searchers, self._phrases, catalogue, self._blocked)
        answered = typed.take(np.diff(typed.chosen.indptr).nonzero()[0][:_MOST_PAST_QUERIES])
        embeddings, topics = self._last or self._embed(events, answered, intents, last_graphs)
        if last_graphs:
            self._last = embeddings, topics
        entries = describe_entries(
            intents.entries.texts, intents.entries.chosen, catalogue, embeddings
        )
        pool = Pool(entries, intents.meanings)

        counts = Counts.empty().plus(activity_of(events), before, pool, len(catalogue))
        shown = typed.by_product(self._data.total(shards.viewers, before, catalogue.vocabulary))
        index = build_index(
            query_given_item(intents.entries.chosen, intents.of_typed @ shown),
            self._data.total(shards.followers, before, intents.meanings, len(catalogue)),
            topics.of_item,
            catalogue.about.category,
            popularity=counts.items[:, :, -1].sum(1),
        )
        in_stock = catalogue.offers.in_stock[:, None]
        return Tables(
            pool=pool,
            index=index,
            counts=replace(
                counts, clicks=Clicks.empty(len(ITEM_HALF_LIVES)), marks=counts.recent_marks()
            ),
            clicks=counts.clicks.strongest(_CLICKS_KEPT),
            past_queries=PastQueries(Lexicon.of(answered.texts), answered.keys),
            shown=np.stack([shown.sum(0), ((shown > 0) * typed.chosen).sum(0)], axis=1),
            embeddings=embeddings,
            topics=topics,
            taste_index=neighbours.build(embeddings.items.vectors * in_stock),
            topic_index=neighbours.build(embeddings.topic_vectors * in_stock),
        )

    def _embed(
        self, events: pl.DataFrame, typed: Queries, intents: Intents, whole_tree: bool
    ) -> tuple[Embeddings, Topics]:
        catalogue = self._corpus.catalogue
        with ThreadPoolExecutor(1) as beside:
            tastes = beside.submit(self._taste_levels, events)
            by_queries, topic = self._topic_levels(events, typed, intents, whole_tree)
            by_shoppers, taste = tastes.result()
        vectors = graphs.scattered(topic[0].right, by_queries.products, len(catalogue))
        shoppers = len(self._shoppers.keys)
        embeddings = graphs.embeddings_of(taste, by_shoppers, vectors, shoppers, catalogue)
        labels = _labels(intents.entries, self._phrases) if whole_tree else typed.take(np.arange(0))
        return embeddings, taxonomy.build_topics(
            topic, by_queries.products, embeddings.topic_vectors, labels, catalogue
        )

    def _taste_levels(self, events: pl.DataFrame) -> tuple[graphs.Placed, list[Level]]:
        placed = graphs.shopper_graph(events, self._shoppers, self._corpus.catalogue)
        if not placed.graph.edges.nnz:
            return placed, _no_levels(self._settings.levels)
        hignn = self.graphs["taste"]
        return placed, hignn.levels(placed.graph, [hignn.cluster] * (self._settings.levels - 1))

    def _topic_levels(
        self, events: pl.DataFrame, typed: Queries, intents: Intents, whole_tree: bool
    ) -> tuple[graphs.Placed, list[Level]]:
        catalogue = self._corpus.catalogue
        is_thin = intents.meanings.from_catalogue and len(self._phrases.texts) > 0
        together = graphs.visits(events, len(catalogue)) if is_thin else None
        placed = graphs.query_graph(typed, self._phrases, together, catalogue)
        if not placed.graph.edges.nnz:
            return placed, _no_levels(1)
        hignn, seed = self.graphs["topic"], self._settings.seed
        if not whole_tree:
            return placed, hignn.levels(placed.graph, [partial(taxonomy.usual_leaves, seed=seed)])
        leaves = partial(
            taxonomy.leaves, titles=graphs.title_sketches(placed.graph, seed), seed=seed
        )
        branches = [partial(taxonomy.branches, seed=seed)] * (taxonomy.MOST_LEVELS - 1)
        return placed, hignn.levels(placed.graph, [leaves, *branches])


def _no_levels(count: int) -> list[Level]:
    nobody: Array = np.zeros(0, np.intp)
    linked = [Level(_NO_VECTORS, _NO_VECTORS, nobody, nobody)] * (count - 1)
    return [*linked, Level(_NO_VECTORS, _NO_VECTORS)]


def _labels(entries: Queries, phrases: Queries) -> Queries:
    """The pool, and the catalogue's phrases: those are safe too, and name what nobody searched."""
    keys = np.append(entries.keys, phrases.keys)
    first = np.unique(keys, return_index=True)[1]
    same = members(keys[first].searchsorted(keys))
    texts = entries.texts + phrases.texts
    chosen = same @ sparse.vstack([entries.chosen, phrases.chosen], format="csr")
    return Queries([texts[row] for row in first], keys[first], chosen.tocsr())
