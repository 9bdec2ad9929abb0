"""Which of the ranked queries make a card: no filler, no two alike, nothing just bought."""

from collections.abc import Iterable, Iterator

import numpy as np

from maywant.models.context import Context
from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import Array, or_unknown
from maywant.models.core.clock import DAY
from maywant.models.retrieval.items import viewed_now
from maywant.models.retrieval.naming import likeness
from maywant.models.retrieval.queries import TRENDS, QueryCandidates
from maywant.models.text.normalization import stem, words

_LIFT = 1.2  # of a query's probability over that for just any shopper
_UNLIKELY, _VERY_LIKELY = 0.003, 0.1  # probabilities
_AKIN, _AKIN_BY_TIE = 0.5, 0.15  # cosines of a query and a product
_NEAR = 0.78  # the cosine of two queries
_LONG_HISTORY, _FEW_PRODUCTS = 5, 4
_NAMES_IT = 0.3  # the weight of a link from a product to a query
_BOUGHT_AGAIN = 0.05


def is_personal(context: Context, candidates: QueryCandidates, scores: Array) -> Array:
    """Whether the shopper's own actions lead to each query, in a way that they could follow."""
    contributions, own, usual = candidates.contributions, candidates.named.own, _usual(context)
    usual = usual[or_unknown(candidates.rows, len(usual))]
    is_own = candidates.total(own.items, own.weights) >= _NAMES_IT
    is_own |= np.isin(candidates.places, candidates.own_places)
    is_led_to = (contributions.sum(0) > contributions[TRENDS]) & (scores >= _LIFT * usual)
    if _is_short(context):
        doubtful = np.flatnonzero(is_led_to & (scores >= _UNLIKELY))
        chances = scores[doubtful]
        lifts = chances / (usual[doubtful] + 1 / len(context.pool))
        is_led_to[doubtful] = _is_evident(context, candidates.rows[doubtful], chances, lifts)
    found: Array = is_own | is_led_to
    return found


def _is_short(context: Context) -> bool:
    """After a product or two, a shopper can tell whether a query has to do with them."""
    return 0 < len(context.newest.items) < _LONG_HISTORY and not _knows_trends(context)


def _is_evident(context: Context, rows: Array, chances: Array, lifts: Array) -> Array:
    """The stronger their tie in the log, the less akin a query and a product need to be."""
    links, cosines = context.artifacts.query_links, likeness(context, rows)
    if not links or cosines is None:
        return np.ones(len(rows), bool)
    ties = np.minimum(chances * lifts, 1) * ("suggest" in context.networks)
    is_akin = cosines.max(1) >= _AKIN - _AKIN_BY_TIE * ties
    # A phrase for a product or two is often a poor one.
    is_common = links.sizes[or_unknown(rows, len(links.sizes))] >= _FEW_PRODUCTS
    found: Array = (is_akin & is_common) | ((chances >= _VERY_LIKELY) & (ties == 1))
    return found


def _usual(context: Context) -> Array:
    """Each pool query's probability for just any shopper."""
    if context.artifacts.query_links and context.pool.mapping.from_catalogue:
        shares: Array = context.trends.named_shares / max(context.trends.named_shares.sum(), 1)
        return shares
    return context.trends.popularity


def _knows_trends(context: Context) -> bool:
    """Whether the ranker has seen what shoppers with a history go on to search."""
    return "suggest" in context.networks and not context.pool.mapping.from_catalogue


def is_likely(context: Context, scores: Array, personal: Array) -> Array:
    """Whether each query is more than filler. For a newcomer, what is popular is the answer."""
    if not len(context.shopper.age):
        return np.ones(len(scores), bool)
    return scores >= np.where(personal | _knows_trends(context), _UNLIKELY, _VERY_LIKELY)


def on_offer(context: Context, row: int, beside: int = 0) -> bool:
    """Whether the rules let it be shown, and it finds a product other than `beside`."""
    query, rules, products = (
        context.pool.queries.texts[row],
        context.rules,
        context.pool.queries.items[row],
    )
    if rules.blocked_queries.blocks(query):
        return False
    return bool(rules.for_query(query).allowed.products[products[products != beside]].any())


def composed(context: Context, rows: Iterable[int], taken: Iterable[int]) -> Iterator[int]:
    """Those of `rows`, in their order, that can stand beside the `taken` and the earlier ones."""
    pool, links, viewed = context.pool, context.artifacts.query_links, viewed_now(context)
    restating, left_out, phrases = _names(context, viewed), _just_bought(context), list[str]()
    # Tags such as "rock" and "classic rock" differ, though one ends the other.
    by_words = not context.artifacts.past_queries.are_themes
    beside = int(viewed.sum()) if pool.mapping.from_catalogue else 0

    chosen: list[int] = []

    def take(row: int) -> None:
        left_out.update([row], restating if row in restating else ())
        left_out.update(links.same.of(np.array([row])).items.tolist() if links else ())
        phrases.append(_phrase(pool.queries.texts[row]))
        chosen.append(row)

    for row in filter(None, taken):
        take(row)
    for row in rows:
        if row in left_out or not on_offer(context, row, beside):
            continue
        if _is_short(context) and _is_near(context, row, chosen):
            continue
        phrase = _phrase(pool.queries.texts[row])
        if not (by_words and any(phrase.endswith(it) or it.endswith(phrase) for it in phrases)):
            take(row)
            yield row


def _is_near(context: Context, row: int, others: list[int]) -> bool:
    """All that follows from a product or two is alike, so there a smaller likeness is too much."""
    if not (others and (links := context.artifacts.query_links)):
        return False
    own, *rest = links.directions(np.array([row, *others]))
    return bool(max(own @ other for other in rest) >= _NEAR)


def _phrase(query: str) -> str:
    return "".join(f" {stem(word)}" for word in words(query))


def _names(context: Context, products: Array) -> set[int]:
    """The queries that say what these products are."""
    if not (links := context.artifacts.query_links):
        return set()
    names = links.of_items.of(products)
    return set(names.items[names.weights >= _NAMES_IT].tolist())


def _just_bought(context: Context) -> set[int]:
    shopper, links = context.shopper, context.artifacts.query_links
    bought = _names(context, shopper.item[(shopper.action == PURCHASE) & (shopper.age <= DAY)])
    return {row for row in bought if links and links.rebought[row] < _BOUGHT_AGAIN}
