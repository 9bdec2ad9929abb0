"""Keeps one kind of product, or one just seen, from taking the top of a list."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from maywant.models.context import Context
from maywant.models.core.arrays import Array

TOP = 10
_FEWEST_OF_A_KIND = 3


def most_of_a_kind(context: Context) -> int:
    """More in a shop whose shoppers tend to stay with one kind."""
    if not (links := context.artifacts.item_links):
        return TOP
    return max(round(TOP * float(links.same_kind)), _FEWEST_OF_A_KIND)


def varied(products: Sequence[int], kinds: Iterable[Hashable], most: int) -> list[int]:
    """Those over `most` of a kind wait until the top is full. A kind of 0 is unknown."""
    top, later, seen = list[int](), list[int](), Counter[Hashable]()
    for product, kind in zip(products, kinds, strict=True):
        if len(top) == TOP:
            break
        seen[kind] += 1
        (top if seen[kind] <= most or kind == 0 else later).append(product)
    return [*top, *later, *products[len(top) + len(later) :]]


def behind_the_top(products: list[int], seen: Array) -> list[int]:
    """Those that the shopper has just `seen` go to the end of the top."""
    is_seen = set(seen.tolist()).__contains__
    return [*sorted(products[:TOP], key=is_seen), *products[TOP:]]
