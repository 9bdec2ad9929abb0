"""Items for a query, for a shopper alone, or the shop's own results in a better order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maywant.models.api.replies import Because, Item
from maywant.models.api.requests import Filters
from maywant.models.catalogue.filters import Allowed, passes_unknown
from maywant.models.catalogue.products import Catalogue
from maywant.models.catalogue.rules import BURIED
from maywant.models.catalogue.search import best_variants, named_variants
from maywant.models.context import Context, ServingContext
from maywant.models.core.arrays import Array, Strings, softmax
from maywant.models.core.keys import keys
from maywant.models.core.limits import MAX_TOTAL
from maywant.models.features.sets import logits
from maywant.models.flows.explain_items import explain_personal, explain_search
from maywant.models.flows.variety import TOP, behind_the_top, most_of_a_kind, varied
from maywant.models.retrieval.candidates import ItemCandidates
from maywant.models.retrieval.items import (
    filtered,
    for_shopper,
    not_needed_again,
    open_now,
    purchased,
    viewed_now,
)
from maywant.models.retrieval.search import for_query, further, matched, read_query, understand
from maywant.models.signals.shopper import load_history
from maywant.models.text.normalization import query_key


@dataclass(frozen=True)
class Page:
    items: list[Item]
    total: int
    corrected_query: str | None


class Listing:
    """One list in the making: what it may hold, its candidates, and their order."""

    def __init__(
        self,
        context: Context,
        query: str | None,
        filters: Filters | None = None,
        *,
        given: bool = False,
    ) -> None:
        """With `given`, the caller has chosen the items."""
        is_a_category = bool(filters and filters.categories)
        # Pages of one list are asked for seconds apart, and must agree on its order.
        settles = query or is_a_category
        self.context = context.with_shopper(context.shopper.settled()) if settles else context
        self.query, self.probe = query, read_query(context, query) if query else None
        self.rules = context.rules.personal
        if self.probe:
            usual = context.pool.queries.texts[context.pool.row(query_key(query))]
            self.rules = context.rules.for_query(query, self.probe.corrected, usual)
        allowed = filtered(context, filters, self.rules.allowed)
        if not (query or given):
            allowed = allowed.without(not_needed_again(self.context))
            if not is_a_category:
                allowed = allowed.without(np.setdiff1d(open_now(context), self.rules.pinned))
        self.allowed, self._is_open = allowed, not (settles or given)
        self.search = None
        if query and self.probe:
            self.search = understand(self.context, query, self.probe, allowed)

    @cached_property
    def candidates(self) -> ItemCandidates:
        context, allowed = self.context, self.allowed.products
        if self.search:
            return for_query(context, self.search, allowed, self.rules.boosts)
        return ItemCandidates(for_shopper(context, allowed), context.artifacts.embeddings)

    def ranked(self, candidates: ItemCandidates, first: Array) -> dict[int, float]:
        """Products, best first, with each one's share of the probability."""
        found = dict.fromkeys(first[self.allowed.products[first]].tolist(), 1.0)
        if not len(candidates):
            return found
        scores = logits("recommend" if self.search else "for_you", self.context, candidates)
        if self.rules.boosts is not None:
            scores = scores + self.rules.boosts[candidates.rows]
        order = np.lexsort((self.context.catalogue.keys[candidates.rows], -scores))
        shares = zip(candidates.rows[order].tolist(), softmax(scores[order]).tolist(), strict=True)
        return found | dict(pair for pair in shares if pair[0] not in found)

    def continued(self, ranked: dict[int, float], length: int) -> tuple[list[int], int]:
        """At least the first `length` products of the whole list, and how many it has."""
        products, boosts = list(ranked), self.rules.boosts
        rest = (
            further(self.search, self.allowed.products)
            if self.search
            else self.allowed.products.copy()
        )
        rest[products] = False
        total = min(len(products) + int(np.count_nonzero(rest)), MAX_TOTAL)
        buried = [] if boosts is None else [it for it in products if self._is_buried(it, ranked)]
        products = [it for it in products if it not in buried] if buried else products
        if self._is_open:
            pinned = np.count_nonzero(np.isin(products, self.rules.pinned))
            kinds = self.context.kinds(np.array(products, np.intp))
            kinds[:pinned] = 0
            # Whoever has ordered many of one kind has shown that they want them.
            kinds[np.isin(products, purchased(self.context))] = 0
            products = varied(products, kinds.tolist(), most_of_a_kind(self.context))
        if len(products) < length:
            rows = rest.nonzero()[0]
            fit = 0.1 * self.context.trends.sales_rank(rows)
            fit += self.search.hits.coverage[rows] if self.search else 0
            fit += 0 if boosts is None else boosts[rows]
            order = np.lexsort((self.context.catalogue.keys[rows], -fit))
            products += rows[order[:MAX_TOTAL]].tolist()
        return (products + buried)[:total], total

    def _is_buried(self, product: int, ranked: dict[int, float]) -> bool:
        boosts = self.rules.boosts
        return boosts is not None and boosts[product] < BURIED / 2 and ranked[product] < 1

    def reasons(self, products: Sequence[int], named: Array) -> list[Because]:
        rows = np.array(products, np.intp)
        found = (
            explain_search(self.search, rows)
            if self.search
            else explain_personal(self.context, rows)
        )
        first = dict.fromkeys(self.rules.pinned.tolist(), "pinned") | dict.fromkeys(
            named.tolist(), "code"
        )
        return [
            Because(first[row], []) if row in first else it
            for row, it in zip(products, found, strict=True)
        ]

    def variants(self, products: Sequence[int], allowed: Allowed) -> list[int]:
        catalogue, own = self.context.catalogue, self.context.shopper.variant
        found: list[int] = best_variants(
            catalogue, np.array(products, np.intp), allowed, self.probe, own
        ).tolist()
        return found


def recommend(
    context: Context,
    query: str | None,
    k: int,
    filters: Filters | None = None,
    offset: int = 0,
    *,
    tapped: bool = False,
) -> Page:
    listing, catalogue = Listing(context, query, filters), context.catalogue
    allowed, named = listing.allowed, np.zeros(0, np.intp)
    if query and len(named := named_variants(catalogue, query)):
        named = named[allowed.variants[named]]
        allowed = _as_variants(allowed, catalogue, named)
    by_code = catalogue.variants.product[named]
    ranked = listing.ranked(listing.candidates, np.append(by_code, listing.rules.pinned))
    products, total = listing.continued(ranked, max(offset + k, TOP))
    if query and (tapped or _is_only_suggested(context, query)):
        products = behind_the_top(products, np.setdiff1d(viewed_now(context), listing.rules.pinned))
    products = products[offset : offset + k]
    shown = products, listing.variants(products, allowed), listing.reasons(products, by_code)
    items = [
        item_reply(catalogue, variant, ranked.get(product, 0), because=because)
        for product, variant, because in zip(*shown, strict=True)
    ]
    return Page(items, total, listing.probe.corrected if listing.probe and not len(named) else None)


def _is_only_suggested(context: Context, query: str) -> bool:
    """In a shop without searches of its own, a pool query comes from a card."""
    return context.pool.mapping.from_catalogue and context.pool.row(query_key(query)) > 0


def reorder(
    context: Context, query: str | None, item_ids: Sequence[str], filters: Filters | None = None
) -> Page:
    """Under the caller's own ids. Unknown items keep their order, after the known ones."""
    listing, catalogue = Listing(context, query, filters, given=True), context.catalogue
    ids = list(dict.fromkeys(item_ids))
    products, variants = catalogue.vocabulary[keys(ids)], catalogue.variants.vocabulary[keys(ids)]
    is_offered = listing.allowed.products[products] & (
        listing.allowed.variants[variants] | (variants == 0)
    )
    rows = np.unique(products[is_offered])
    candidates = (
        matched(listing.context, listing.search, rows)
        if listing.search
        else ItemCandidates(rows, context.artifacts.embeddings)
    )
    pinned = listing.rules.pinned
    ranked = listing.ranked(candidates, pinned[np.isin(pinned, rows)])
    allowed = _as_variants(listing.allowed, catalogue, variants[is_offered & (variants > 0)])
    shown = zip(listing.variants(list(ranked), allowed), ranked.items(), strict=True)
    groups = {products.item(n): ids[n] for n in np.flatnonzero(variants == 0).tolist()}
    items = [item_reply(catalogue, it, score, groups.get(row)) for it, (row, score) in shown]
    items += [
        Item(item_id, None, 0.0, None, None)
        for item_id, product in zip(ids, products.tolist(), strict=True)
        if not product and (not filters or passes_unknown(filters, item_id))
    ]
    return Page(items, len(items), listing.probe.corrected if listing.probe else None)


def _as_variants(allowed: Allowed, catalogue: Catalogue, variants: Array) -> Allowed:
    """The products of these variants may be shown as no others."""
    if len(catalogue.variants) == len(catalogue):
        return allowed
    owners = catalogue.variants.product
    shown = allowed.variants & ~np.isin(owners, owners[variants])
    shown[variants] = True
    return replace(allowed, variants=shown)


def finds_items(serving: ServingContext, query: str) -> bool:
    """Whether a search for it would list anything, whoever asks."""
    context = serving.with_shopper(load_history(serving.artifacts.shoppers, [], 0))
    return recommend(context, query, 1).total > 0


def item_reply(
    catalogue: Catalogue,
    variant: int,
    score: float,
    item_id: str | None = None,
    because: Because | None = None,
) -> Item:
    variants, about = catalogue.variants, catalogue.about
    details, product = variants.details(variant), variants.product.item(variant)
    price = variants.price.item(variant)

    def shown(name: str, of_products: Strings) -> str | None:
        return details.get(name) or of_products[product] or None

    return Item(
        item_id=item_id or variants.ids[variant],
        title=shown("title", about.titles),
        score=round(score, 6),
        price=None if price != price else price,
        image_url=shown("image_url", about.image_urls),
        group_id=details.get("group_id"),
        url=shown("url", about.urls),
        because=because,
    )
