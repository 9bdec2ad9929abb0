"""Which of the ranked queries make a card: no two alike, and nothing just bought."""

from collections.abc import Iterable, Iterator

import numpy as np

from maywant.models.context import Context
from maywant.models.core.actions import PURCHASE
from maywant.models.core.arrays import Array
from maywant.models.core.clock import DAY
from maywant.models.flows.filler import has_short_history
from maywant.models.queries.links import NAMES_IT
from maywant.models.retrieval.items import viewed_now
from maywant.models.text.normalization import phrase_key

_NEAR = 0.78  # the cosine of two queries
_BOUGHT_AGAIN = 0.05


def on_offer(context: Context, row: int, beside: int = 0) -> bool:
    """Whether the rules let it be shown, and it finds a product other than `beside`."""
    pooled, rules = context.pool.queries, context.rules
    query, products = pooled.texts[row], pooled.items[row]
    if rules.blocked_queries.blocks(query):
        return False
    return bool(rules.for_query(query).allowed.products[products[products != beside]].any())


def composed(context: Context, rows: Iterable[int], taken: Iterable[int]) -> Iterator[int]:
    """Those of `rows`, in their order, that can stand beside the `taken` and the earlier ones."""
    pool, links, viewed = context.pool, context.artifacts.query_links, viewed_now(context)
    restating, left_out = _names(context, viewed), _just_bought(context)
    # Tags such as "rock" and "classic rock" differ, though one ends the other.
    by_words = not context.artifacts.past_queries.are_themes
    beside = int(viewed.sum()) if pool.mapping.from_catalogue else 0
    chosen, wholes, ends = list[int](), set[str](), set[str]()

    def take(row: int) -> None:
        left_out.update([row], restating if row in restating else ())
        left_out.update(links.same.of(np.array([row])).items.tolist() if links else ())
        own = _ends(pool.queries.texts[row])
        wholes.update(own[:1])
        ends.update(own)
        chosen.append(row)

    for row in filter(None, taken):
        take(row)
    for row in rows:
        if row in left_out or not on_offer(context, row, beside):
            continue
        if has_short_history(context) and _is_near(context, row, chosen):
            continue
        own = _ends(pool.queries.texts[row])
        if not by_words or (wholes.isdisjoint(own) and ends.isdisjoint(own[:1])):
            take(row)
            yield row


def _is_near(context: Context, row: int, others: list[int]) -> bool:
    """All that follows from a product or two is alike, so there a smaller likeness is too much."""
    if not (others and (links := context.artifacts.query_links)):
        return False
    own, *rest = links.directions(np.array([row, *others]))
    return bool(max(own @ other for other in rest) >= _NEAR)


def _ends(query: str) -> list[str]:
    """From each of its words on, without spaces: a "bling key ring" ends on "keyring"."""
    words = phrase_key(query).split()
    return ["".join(words[start:]) for start in range(len(words))]


def _names(context: Context, products: Array) -> set[int]:
    """The queries that say what these products are."""
    if not (links := context.artifacts.query_links):
        return set()
    names = links.of_items.of(products)
    return set(names.items[names.weights >= NAMES_IT].tolist())


def _just_bought(context: Context) -> set[int]:
    shopper, links = context.shopper, context.artifacts.query_links
    bought = _names(context, shopper.item[(shopper.action == PURCHASE) & (shopper.age <= DAY)])
    return {row for row in bought if links and links.rebought[row] < _BOUGHT_AGAIN}
