"""Which of shoppers' searches may join the pool. Training and serving both decide here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Final, NamedTuple, Self

import numpy as np
import regex

from maywant.models.catalogue.products import Catalogue
from maywant.models.core.arrays import Array, Ragged, Strings
from maywant.models.core.clock import DAY
from maywant.models.queries.descriptions import found_by_title
from maywant.models.queries.pool import MIN_SHOPPERS
from maywant.models.text.normalization import query_key, search_words
from maywant.models.text.query_reading import MOST_QUERY_WORDS
from maywant.models.text.safety import BlockList, is_safe

ESTABLISHED_AFTER: Final = 7 * DAY  # from a shopper's first event
_MIN_CHOOSING = 0.2  # of a query's shoppers, for their clicks to say what it means
_SYMBOL = regex.compile(r"\p{So}(?<![®™©°])")


class Usage(NamedTuple):
    shoppers: int
    established: int  # those of them whom the shop had long known
    days: int  # on which the others first searched it

    @property
    def votes(self) -> int:
        """New ids cost nothing, so all those of one day have one vote between them."""
        return self.established + self.days


class Standing(Enum):
    JOINS, WAITS, REFUSED = range(3)


@dataclass(frozen=True)
class Policy:
    """What the shop has said."""

    blocked: frozenset[str] = frozenset()
    approved: frozenset[int] = frozenset()  # keys

    @cached_property
    def _block_list(self) -> BlockList:
        return BlockList(self.blocked)

    def allows(self, text: str) -> bool:
        return is_safe(text) and not self._block_list.blocks(text)


@dataclass(frozen=True)
class Applicant:
    key: int
    text: str
    usage: Usage
    products: Array  # in stock, that shoppers chose under it; or else that hold its words


def standing(
    applicant: Applicant, catalogue: Catalogue, policy: Policy
) -> tuple[Standing, Applicant]:
    """With the products that hold its words, if nobody has chosen any."""
    text, usage = applicant.text, applicant.usage
    if usage.shoppers < MIN_SHOPPERS or not policy.allows(text):
        return Standing.REFUSED, applicant
    is_vouched_for = usage.votes >= MIN_SHOPPERS or applicant.key in policy.approved
    if is_vouched_for and len(applicant.products):
        return Standing.JOINS, applicant
    named = found_by_title(catalogue, text)
    if not len(applicant.products):
        applicant = replace(applicant, products=named)
    if not len(applicant.products):
        return Standing.REFUSED, applicant
    is_native = (
        len(named) and len(search_words(text)) <= MOST_QUERY_WORDS and not _SYMBOL.search(text)
    )
    return Standing.JOINS if is_vouched_for or is_native else Standing.WAITS, applicant


def means_one_product(choosing_it: Array, choices: Array | int, shoppers: Array) -> Array:
    """Whether a query's likeliest product gets most of its clicks, and those are not just a few."""
    meant: Array = (2 * choosing_it > choices) & (choosing_it >= _MIN_CHOOSING * shoppers)
    return meant


@dataclass(frozen=True)
class WaitingQueries:
    """The applicants that a training left waiting."""

    texts: Strings
    usage: Array  # (queries, 3)
    products: Ragged

    @classmethod
    def of(cls, applicants: Sequence[Applicant]) -> Self:
        products = [np.zeros(0, np.int32), *(it.products for it in applicants)]
        return cls(
            Strings.of(it.text for it in applicants),
            np.array([it.usage for it in applicants], np.int64).reshape(-1, 3),
            Ragged(np.cumsum(list(map(len, products))), np.concatenate(products)),
        )

    def applicants(self) -> Iterator[Applicant]:
        for row, text in enumerate(self.texts.to_list()):
            yield Applicant(
                query_key(text), text, Usage(*self.usage[row].tolist()), self.products[row]
            )
