"""What the flows answer, in the shape that the HTTP API returns."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from maywant.models.core.tasks import Part, Task

# "popular" owes nothing to this shopper's own actions.
Source = Literal["personal", "popular", "pinned"]


@dataclass(slots=True)
class Step:
    """One of the shopper's own actions."""

    action: str
    timestamp: datetime
    item_id: str | None
    title: str | None
    query: str | None


@dataclass(slots=True)
class Because:
    path: str
    actions: list[Step]


@dataclass(slots=True)
class Suggestion:
    query: str
    question: str
    score: float
    source: Source
    because: Because


@dataclass(slots=True)
class Completion:
    query: str
    score: float


@dataclass(slots=True)
class Item:
    item_id: str
    title: str | None
    score: float
    price: float | None
    image_url: str | None
    group_id: str | None = None
    url: str | None = None
    because: Because | None = None


@dataclass(slots=True)
class Facet:
    name: str
    products: int


@dataclass(slots=True)
class CatalogueItem:
    item_id: str
    group_id: str | None
    title: str | None
    category: str | None
    brand: str | None
    price: float | None
    in_stock: bool
    image_url: str | None
    url: str | None
    barcode: str | None
    description: str | None
    attributes: dict[str, list[str]]


@dataclass(slots=True)
class WaitingPhrase:
    query: str
    shoppers: int
    established: int  # those of them whom the shop had known for a week
    days: int  # on which the others searched it


@dataclass(slots=True)
class TopSearch:
    query: str
    shoppers: int
    choosers: int  # those of them who went on to an item
    results: int  # that it has now


@dataclass(slots=True)
class Phrases:
    waiting: list[WaitingPhrase]  # the most searched first
    approved: list[str]


@dataclass(slots=True)
class Conversion:
    item_id: str
    cvr: float
    ctr: float | None
    known: bool


@dataclass(slots=True)
class Topic:
    id: int
    label: str
    size: int
    children: list[Topic]


@dataclass(slots=True)
class TopicDetail(Topic):
    parent: int | None
    queries: list[str]
    items: list[Item]


@dataclass(slots=True)
class SuggestionsReply:
    request_id: str
    release: str
    show: bool
    suggestions: list[Suggestion]
    reason: str | None  # why `show` is false
    arm: str | None
    degraded: bool  # the store was down, so the newest events are not in this answer


@dataclass(slots=True)
class CompletionsReply:
    release: str
    suggestions: list[Completion]
    degraded: bool


@dataclass(slots=True)
class ItemsReply:
    release: str
    items: list[Item]
    total: int  # on all pages
    corrected_query: str | None  # what was searched for, if not the query as typed
    source: Source
    degraded: bool


@dataclass(slots=True)
class CvrReply:
    release: str
    scores: list[Conversion]
    degraded: bool


@dataclass(slots=True)
class TopicsReply:
    release: str
    topics: list[Topic]


@dataclass(slots=True)
class EventsReply:
    stored: int
    duplicates: int


@dataclass(slots=True)
class TokenReply:
    token: str
    user_id: str  # as it is stored
    expires_at: datetime


@dataclass(slots=True)
class ShopperExport:
    user_id: str
    events: list[dict[str, Any]]  # as the log has them
    cards: list[dict[str, Any]]
    trained_on: list[Step]  # what the active release holds, from the shop's files too


@dataclass(frozen=True)
class ReleaseInfo:
    id: str
    active: bool
    trained_at: datetime
    verdict: str
    parent: str | None = None
    metrics: dict[str, dict[str, float]] | None = None
    lacking: dict[Part, str] | None = None
    features: dict[Task, list[str]] | None = None
    outdated: dict[Task, str] | None = None
