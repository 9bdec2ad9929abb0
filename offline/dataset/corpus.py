"""The shop's data as keys and rows: the catalogue, the shoppers, and one table of events."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from maywant.models.catalogue.indexing import TEXT_FIELDS
from maywant.models.catalogue.products import (
    Catalogue,
    Variants,
    as_texts,
    catalogue_of,
    details_in,
)
from maywant.models.core.actions import ITEM_ACTIONS, SEARCH, SHOWN
from maywant.models.core.arrays import Array, Ragged, Strings
from maywant.models.core.errors import DataError
from maywant.models.core.keys import Vocabulary, key, keys
from maywant.models.signals.activity import ACTIVITY, PACKED_FEED, stamp
from maywant.models.signals.shopper import PROFILE, Shoppers
from maywant.models.text.normalization import display, query_key
from maywant.offline.dataset.sources import Sources, with_keys

_MOST_SHOWN = 50
_COLUMNS = (
    "time",
    "shopper",
    "action",
    "item",
    "query",
    "tapped",
    "variant",
    "item_key",
    "wording",
)


@dataclass(frozen=True)
class Corpus:
    catalogue: Catalogue
    products: pl.DataFrame  # item (row), title, the main category, brand
    # Oldest first: shopper, time, action, item and variant (rows), item_key, query (key), wording
    # and tapped.
    events: pl.DataFrame
    unverified: pl.DataFrame  # likewise: purchases that count for their shopper alone
    wordings: list[str]  # queries as a card would show them
    results: pl.DataFrame  # shopper, time, query, shown (item keys) of each search that has them
    cards: pl.DataFrame  # shopper, time, queries (keys), explored, tap (a key or 0) of those shown

    @property
    def start(self) -> int:
        return self.events["time"][0] if len(self.events) else 0

    @property
    def end(self) -> int:
        """Just after the last event."""
        return self.events["time"][-1] + 1 if len(self.events) else 0

    def between(self, start: int, end: int) -> pl.DataFrame:
        first, last = self.events["time"].search_sorted(pl.Series([start, end]), "left")
        return self.events[first:last]

    def item_actions(self, before: int, most: int) -> pl.DataFrame:
        """The newest `most` before that time."""
        on_items = (pl.col("item") > 0) & (pl.col("action") < ITEM_ACTIONS)
        columns = self.between(0, before).select("shopper", "time", "action", "item", "item_key")
        return columns.tail(2 * most).filter(on_items).tail(most)

    def texts(self, events: pl.DataFrame) -> dict[int, str]:
        """Each query of `events` in its first wording there."""
        first = events.filter(pl.col("query") != 0).unique("query", keep="first")
        return {query: self.wordings[row] for query, row in first["query", "wording"].iter_rows()}


def encode(sources: Sources, language: str = "english") -> Corpus:
    events = with_keys(_shown_by_whom(sources), "item_id", "item_key")
    catalogue, products = _catalogue(sources, events["item_id"].drop_nulls().unique(), language)
    typed = events["query"].drop_nulls().unique().sort()
    wordings = ["", *sorted({display(query) for query in typed} - {""})]
    rows = {wording: row for row, wording in enumerate(wordings)}
    wording = pl.col("query").replace_strict(
        typed, [rows[display(query)] for query in typed], default=0, return_dtype=pl.Int32
    )
    spellings = pl.Series(np.fromiter(map(query_key, wordings), np.uint64))
    action = pl.col("action").to_physical().cast(pl.UInt8)
    events = events.with_columns(
        action=action,
        item=catalogue.vocabulary[events["item_key"].to_numpy()],
        variant=catalogue.variants.vocabulary[events["item_key"].to_numpy()],
        wording=wording.cast(pl.Int32),
        tapped=pl.col("request_id").is_not_null() & (action != SHOWN),
    ).with_columns(query=pl.lit(spellings).gather(pl.col("wording")))
    table = events.select(*_COLUMNS, "unverified").sort(_COLUMNS)
    return Corpus(
        catalogue,
        products,
        table.remove("unverified").drop("unverified"),
        table.filter("unverified").drop("unverified"),
        wordings,
        _results(events),
        _cards(sources.cards, events),
    )


def activity_of(events: pl.DataFrame) -> Array:
    activity = np.zeros(len(events), ACTIVITY)
    for name in ACTIVITY.names or ():
        activity[name] = events[name].to_numpy()
    return activity


def packed(events: pl.DataFrame) -> Array:
    """The events as the store would hand them to a service."""
    found = np.zeros(len(events), PACKED_FEED)
    columns = {name: events[name].to_numpy() for name in ("time", "action", "tapped")}
    found["stamp"] = stamp(**columns)
    for name, column in (("item", "item_key"), ("query", "query"), ("shopper", "shopper")):
        found[name] = events[column].to_numpy()
    return found


def shoppers_of(corpus: Corpus, sources: Sources) -> Shoppers:
    named = pl.concat(
        [frame.select("shopper", "user_id") for frame in (sources.events, sources.users)]
    )
    named = named.group_by("shopper").agg(pl.col("user_id").max()).filter(pl.col("shopper") != 0)
    named = named.sort("shopper")
    vocabulary = Vocabulary.of(named["shopper"].to_numpy(), np.arange(1, len(named) + 1))
    own = corpus.events.merge_sorted(corpus.unverified, "time")
    activity = activity_of(own.sort("shopper", maintain_order=True))
    starts = activity["shopper"].searchsorted(named["shopper"].to_numpy())
    offsets = np.concatenate([[0], starts, [len(activity)]])
    offsets[0] = offsets[1]
    profiles = np.zeros((len(named) + 1, PROFILE), np.float16)
    profiles[vocabulary[sources.users["shopper"].to_numpy()]] = _profiles(sources.users)
    return Shoppers(
        vocabulary, Strings.of([None, *named["user_id"]]), Ragged(offsets, activity), profiles
    )


def _profiles(users: pl.DataFrame) -> Array:
    """Any columns in PROFILE numbers: each numeric column, and each text value, adds to one."""
    profiles = np.zeros((len(users), PROFILE), np.float32)
    for column in users.drop("user_id", "shopper"):
        if column.dtype.is_numeric():
            values = np.nan_to_num(column.cast(pl.Float64).to_numpy(), posinf=0, neginf=0)
            profiles[:, key(column.name) % PROFILE] += np.sign(values) * np.log1p(np.abs(values))
        else:
            named = (column.name + "=" + column.cast(pl.String)).to_frame("value")
            hashed = with_keys(named, "value", "key")["key"].to_numpy()
            signs = np.where(hashed >> 63, 1, -1) * (hashed != 0)
            profiles[np.arange(len(users)), hashed % PROFILE] += signs
    return profiles


def _catalogue(sources: Sources, seen: pl.Series, language: str) -> tuple[Catalogue, pl.DataFrame]:
    items = sources.items
    named = pl.concat([items["item_id"], items["group_id"].drop_nulls()])
    # An item that only events name is learned from, but not offered unless there is no catalogue.
    unlisted = seen.filter(~seen.is_in(named.implode())).to_frame("item_id")
    unlisted = unlisted.with_columns(
        in_stock=not sources.has_catalogue, listed=not sources.has_catalogue
    )
    items = pl.concat([items, unlisted], how="diagonal")
    if items.is_empty():
        raise DataError("There is nothing to recommend: no catalogue, and no event names an item.")
    items = with_keys(
        items.with_columns(product=pl.coalesce("group_id", "item_id")), "product", "key"
    ).sort("key", "item_id")
    items = pl.concat(
        [items.clear(1).with_columns(in_stock=False, listed=False), items]
    ).with_columns(item=pl.col("key").rle_id().cast(pl.Int32))
    # Variants tend to repeat their product's description, which is long.
    repeats = ~pl.struct("item", "description").is_first_distinct()
    texts = items.with_columns(description=pl.when(~repeats).then("description")).select(
        TEXT_FIELDS
    )
    ids, rows = keys(items["item_id"]), items["item"].to_numpy()
    variants = Variants(
        vocabulary=Vocabulary.of(ids, np.arange(len(items))),
        ids=Strings.of(items["item_id"]),
        product=rows,
        in_stock=items["in_stock"].fill_null(True).to_numpy(),
        price=items["price"].to_numpy(),
        listed=items["listed"].fill_null(True).to_numpy(),
        texts=as_texts(map(details_in, texts.iter_rows(named=True))),
    )
    names = np.append(ids, items["key"].fill_null(0).to_numpy())
    product_keys = items["key"].fill_null(0).unique(maintain_order=True).to_numpy()
    vocabulary = Vocabulary.of(names, np.tile(rows, 2))
    catalogue = catalogue_of(vocabulary, product_keys, variants, language)
    products = items.group_by("item", maintain_order=True).agg(
        pl.col("title", "brand").drop_nulls().first()
    )
    main = pl.Series(catalogue.about.categories.to_list()).replace("", None)
    return catalogue, products.with_columns(category=main)


def _shown_by_whom(sources: Sources) -> pl.DataFrame:
    """A `shown` row that lacks a shopper or a time takes its card's, and means nothing without."""
    events, nameless = sources.events, (pl.col("shopper") == 0) | pl.col("time").is_null()
    found = events.filter(nameless).drop("shopper", "time")
    if found.is_empty():
        return events
    found = found.join(sources.cards.select("request_id", "shopper", "time"), on="request_id")
    return pl.concat([events.remove(nameless), found.select(events.columns)])


def _results(events: pl.DataFrame) -> pl.DataFrame:
    searches = events.filter(pl.col("action") == SEARCH, pl.col("item_ids").list.len() > 0)
    searches = searches.select(
        "shopper", "time", "query", shown=pl.col("item_ids").list.head(_MOST_SHOWN)
    )
    ids = searches["shown"].explode().unique().drop_nulls()
    as_key = pl.element().replace_strict(ids, keys(ids), default=0, return_dtype=pl.UInt64)
    return searches.with_columns(pl.col("shown").list.eval(as_key).cast(pl.List(pl.UInt64))).sort(
        "time", "shopper", "query"
    )


def _cards(cards: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """The cards that shoppers saw: those that the shop says it showed, and those tapped."""
    answers = events.filter(pl.col("request_id").is_not_null(), pl.col("action") >= SEARCH)
    taps = (
        answers.sort("time", "query")
        .group_by("request_id")
        .agg(tap=pl.col("query").filter("tapped").first().fill_null(0))
    )
    cards = cards.join(taps, on="request_id")
    texts = cards["queries"].explode().unique().drop_nulls()
    spellings = np.fromiter(map(query_key, texts), np.uint64)
    as_key = pl.element().replace_strict(texts, spellings, default=0, return_dtype=pl.UInt64)
    return cards.select(
        "shopper",
        "time",
        "tap",
        "explored",
        queries=pl.col("queries").list.eval(as_key).cast(pl.List(pl.UInt64)),
    ).sort("time", "shopper", "tap")
