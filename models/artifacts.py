"""All that was learned from a shop's data up to one time, networks aside."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, Self

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array, Strings
from maywant.models.embeddings.neighbours import Neighbours
from maywant.models.embeddings.next_items import NextItems
from maywant.models.embeddings.text_vectors import TextVectors
from maywant.models.embeddings.topics import Topics
from maywant.models.embeddings.vectors import Embeddings
from maywant.models.queries.admission import WaitingQueries
from maywant.models.queries.links import QueryLinks
from maywant.models.queries.metapath import Index
from maywant.models.queries.pool import Pool
from maywant.models.queries.prefixes import Prefixes
from maywant.models.signals.clicks import Clicks
from maywant.models.signals.counts import Counts
from maywant.models.signals.item_links import ItemLinks
from maywant.models.signals.shopper import Shoppers
from maywant.models.storage import array_files
from maywant.models.text.postings import Postings
from maywant.models.text.terms import Texts


@dataclass(frozen=True)
class PastQueries:
    """Queries that led to clicks, as terms and keys alone: their text is not kept."""

    texts: Texts
    postings: Postings
    keys: Array
    are_themes: bool  # what is chosen under them seldom holds any of their words

    @classmethod
    def of(cls, texts: Texts, keys: Array, *, are_themes: bool = False) -> Self:
        return cls(texts, Postings(texts.inverted()), keys, are_themes)


@dataclass(frozen=True)
class Table:
    kind: Any
    version: int = 1
    folder: str = ""  # in a release; by default, among the tables of one time


# By their names in `Artifacts`. One with a default there is optional: a release may lack it.
TABLES: Final = {
    "catalogue": Table(Catalogue, 2, folder="catalogue"),
    "shoppers": Table(Shoppers, 2, folder="shoppers"),
    "pool": Table(Pool),
    "index": Table(Index),
    "counts": Table(Counts),
    "clicks": Table(Clicks),
    "past_queries": Table(PastQueries, 2),
    "impressions": Table(Array),
    "embeddings": Table(Embeddings),
    "topics": Table(Topics),
    "collaborative_index": Table(Neighbours),
    "topic_index": Table(Neighbours),
    "repurchase": Table(Array),
    "waiting": Table(WaitingQueries),
    "text_vectors": Table(TextVectors, folder="text_vectors"),
    "item_links": Table(ItemLinks),
    "next_items": Table(NextItems),
    "query_links": Table(QueryLinks),
    "prefixes": Table(Prefixes),
    "topic_names": Table(Strings),
    "query_vectors": Table(Array),
    "head_nouns": Table(Array),
}


@dataclass(frozen=True)
class Artifacts:
    catalogue: Catalogue
    shoppers: Shoppers
    pool: Pool
    index: Index
    counts: Counts  # without clicks, which are too many to copy as time moves on
    clicks: Clicks
    past_queries: PastQueries
    impressions: Array  # (products, 2) times in a search's results, and times chosen there
    embeddings: Embeddings
    topics: Topics
    collaborative_index: Neighbours
    topic_index: Neighbours
    repurchase: Array | None = None  # (products,) the share of its buyers who bought it again
    waiting: WaitingQueries | None = None
    text_vectors: TextVectors | None = None
    item_links: ItemLinks | None = None
    next_items: NextItems | None = None
    query_links: QueryLinks | None = None
    prefixes: Prefixes | None = None
    topic_names: Strings | None = None
    query_vectors: Array | None = None  # (pool queries, DIMENSIONS) in the query-item graph
    head_nouns: Array | None = None  # (products, few) terms: what each is, by its phrases

    @classmethod
    def load(cls, release: Path, names: Iterable[str], snapshot: str = "tables") -> Self:
        """The named tables. A release in the making has a `snapshot` for each earlier time."""
        return cls(
            **{
                name: array_files.load(TABLES[name].kind, _path(release, snapshot, name))
                for name in names
            }
        )

    def save(self, release: Path, snapshot: str = "tables") -> None:
        """Those that every snapshot shares are written once."""
        for name in TABLES:
            table, path = getattr(self, name), _path(release, snapshot, name)
            if table is not None and not path.exists():
                array_files.save(table, path)


def _path(release: Path, snapshot: str, name: str) -> Path:
    return release / (TABLES[name].folder or f"{snapshot}/{name}")
