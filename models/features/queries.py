"""Features of a shopper and a candidate query: what the Attention-GRU reads."""

from functools import partial

import numpy as np

from maywant.models.context import Context, ServingContext
from maywant.models.core.actions import SEARCH, START
from maywant.models.core.arrays import Array, or_unknown
from maywant.models.core.clock import DAY, HOUR, VISIT
from maywant.models.core.tasks import SEQUENCE_UNITS
from maywant.models.embeddings.vectors import DIMENSIONS, unit_halves
from maywant.models.features.contract import Columns
from maywant.models.queries.metapath import U2I2C2Q, U2I2Q, U2I2S2Q
from maywant.models.queries.pool import TEXT_WORDS
from maywant.models.retrieval.queries import META_SCORE, OWN, RANK_DECAY, QueryCandidates

_MIN_ACTIONS_FOR_ID = 10


def path_prior(_: Context, queries: QueryCandidates) -> Columns:
    return [np.log(queries.contributions.sum(0) + 1e-6)]


def meta_paths(_: Context, queries: QueryCandidates) -> Columns:
    """The QR paper's meta-path vector (Eq. 6), with our further paths and weightings."""
    scores = queries.walk.scores.take(queries.places, axis=2)
    return [scores[META_SCORE, [U2I2Q, U2I2S2Q, U2I2C2Q]] > 0, *scores]


def own_queries(context: Context, queries: QueryCandidates) -> Columns:
    """How often, and how lately, the shopper searched for it or acted under it."""
    ages, reached = context.shopper.age[queries.own], len(queries.walk.queries)
    searched = context.shopper.action[queries.own] == SEARCH
    lately = 1 / (1 + (ages - ages[:1]) / (30 * DAY))
    freshness = np.zeros(reached)
    freshness[queries.own_places[::-1]] = 1 / (1 + ages[::-1] / HOUR)
    total = partial(queries.total, queries.own_places)
    return [
        queries.contributions[OWN],
        total(searched),
        total(~searched),
        total(lately) / (lately.sum() + 1),
        freshness[queries.places],
    ]


def likely_items(context: Context, queries: QueryCandidates) -> Columns:
    """How much of what may come next it names, by the sequence encoder and by each table."""
    *ahead, _ = queries.named
    of_all = [queries.total(it.items, it.weights) for it in ahead]
    return [*of_all, *(queries.total(it.items, it.weights * (it.source == 0)) for it in ahead[1:])]


def own_items(context: Context, queries: QueryCandidates) -> Columns:
    """How much of the shopper's past it names: lately, in the last few visits, and ever."""
    own, ages = queries.named.own, context.item_history.ages
    visits = np.cumsum(np.diff(ages, prepend=ages[:1]) > VISIT)  # 0 for the newest
    sizes = np.bincount(visits)[visits]
    fading = [0.5 ** (ages / DAY), *(fade**visits / sizes for fade in (0, 0.6, 0.9, 0.99))]
    shares = [(it / (it.sum() + 0.3))[own.source] * own.weights for it in fading]
    newest = np.zeros(len(queries.walk.queries))
    newest[own.items[::-1]] = ages[own.source[::-1]] / DAY
    return [*(queries.total(own.items, it) for it in shares), newest[queries.places]]


def named_products(context: Context, queries: QueryCandidates) -> Columns:
    """How many it names, how well those sell, and how readily they are bought again."""
    links = context.artifacts.query_links
    assert links
    rows = or_unknown(queries.rows, len(links.sizes))
    return [links.sizes[rows], links.rebought[rows], context.trends.named_shares[rows]]


def encoded_history(context: Context, _: QueryCandidates) -> dict[str, Array]:
    """The pre-trained sequence encoder's state."""
    aim = context.next_aim
    return {"aim": np.zeros(SEQUENCE_UNITS, np.float32) if aim is None else aim}


def search_shares(context: Context, queries: QueryCandidates) -> Columns:
    return [context.trends.search_shares(queries.rows)]


def focus(context: Context, queries: QueryCandidates) -> Columns:
    return [context.pool.queries.focus[queries.rows]]


def query_affinity(context: Context, queries: QueryCandidates) -> Columns:
    """To the whole sequence and to its newest steps, in each of the two spaces."""
    items, pooled = context.shopper.item[context.shopper.recent], context.pool.queries.vectors
    steps = context.artifacts.embeddings.of_items(items)
    searches = (items == 0).nonzero()[0]
    steps[searches] = pooled[context.history_rows[searches]]
    means = unit_halves(np.array([steps.sum(0), RANK_DECAY[: len(steps)] ** 3 @ steps]))
    aims = np.zeros((4, 2 * DIMENSIONS), np.float32)
    aims[:2, :DIMENSIONS], aims[2:, DIMENSIONS:] = means[:, :DIMENSIONS], means[:, DIMENSIONS:]
    return [aims @ pooled[queries.rows].T]


def shared_words(context: Context, queries: QueryCandidates) -> Columns:
    """Whether its first word, and what share of all, is in the newest actions."""
    words = context.pool.queries.words
    titles = context.catalogue.lexicon.texts.terms[context.shopper.item[:4]][:, :TEXT_WORDS]
    sieve = np.zeros(1 << 14, np.float32)
    sieve[titles & 0x3FFF] = 1
    sieve[words[context.history_rows[:4]] & 0x3FFF] = 1
    sieve[0] = 0
    terms = np.ascontiguousarray(words.take(queries.rows, 0)[:, :4].T)
    found = sieve.take(terms & 0x3FFF)
    return [found[0], found.sum(0) / np.maximum((terms > 0).sum(0), 1)]


def history_size(context: Context, queries: QueryCandidates) -> Columns:
    """The shopper's actions, their distinct queries for each search, and how fresh the last is."""
    shopper = context.shopper
    searches = np.count_nonzero(shopper.action[queries.own] == SEARCH)
    variety = np.count_nonzero(np.bincount(queries.own_places)) / (searches + 1)
    return [len(shopper.age), variety, 1 / (1 + shopper.age[0] / HOUR) if len(shopper.age) else 0]


def sequence(context: Context, queries: QueryCandidates) -> dict[str, Array]:
    """The user and query fields of Figure 4. `steps` and `candidates` are places in `entities`."""
    shopper, recent = context.shopper, context.shopper.recent
    items = shopper.item[recent]
    steps = np.append(0, np.where(items > 0, items, -context.history_rows[recent]))
    entities = np.append(steps, -queries.rows)
    is_known = len(shopper.age) >= _MIN_ACTIONS_FOR_ID
    return describe_entities(context, entities) | {
        "entities": entities,
        "steps": np.arange(len(steps)),
        "candidates": np.arange(len(steps), len(entities)),
        "actions": np.append(START, shopper.action[recent]),
        "hours": np.append(0, shopper.age[recent] / HOUR).astype(np.float32),
        "user": np.array([shopper.key >> 33 if is_known else 0]),
    }


def describe_entities(context: ServingContext, entities: Array) -> dict[str, Array]:
    """Text, categories and vectors of products (positive rows) and pool queries (negative)."""
    pooled, rows = context.pool.queries, np.maximum(-entities, 0)
    words, categories = pooled.words.take(rows, 0), pooled.categories.take(rows, 0)
    vectors = pooled.vectors[rows]
    places = (entities > 0).nonzero()[0]
    if len(places):
        items = entities[places]
        words[places] = context.catalogue.lexicon.texts.terms[items][:, :TEXT_WORDS]
        categories[places] = context.catalogue.about.category[items][:, None]
        vectors[places] = context.artifacts.embeddings.of_items(items)
    return {"words": (words >> 1).view(np.int32), "categories": categories, "vectors": vectors}
