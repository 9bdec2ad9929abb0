"""What callers send. The service checks these, and the client builds them."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StrictBool, model_validator

from maywant.models.api.fields import (
    Amount,
    Attributes,
    Id,
    ItemUpdate,
    Number,
    Price,
    Query,
    Request,
    Text,
    Time,
)
from maywant.models.core.actions import Action
from maywant.models.core.limits import MAX_BATCH, MAX_K, MAX_TOTAL

Count = Annotated[int, Field(ge=1, le=MAX_K), Number]
ItemIds = Annotated[list[Id], Field(max_length=MAX_BATCH, fail_fast=True)]


class Filters(Request):
    categories: list[Text] = Field([], max_length=100, description="Paths, or their beginnings.")
    brands: list[Text] = Field([], max_length=100)
    min_price: Price | None = None
    max_price: Price | None = None
    attributes: Attributes = Field({}, description="For each name, a value or a list of them.")
    exclude: list[Id] = Field([], max_length=MAX_BATCH, fail_fast=True, description="Item ids.")
    exclude_purchased: StrictBool = Field(False, description="All that the shopper has bought.")


def _example(**values: object) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [values]})  # type: ignore[list-item]


class Event(Request):
    """A row of the events table. In an inline history it needs no `user_id`."""

    user_id: Id | None = None
    action: Action
    timestamp: Time | None = Field(None, description="By default, now. Without a zone, UTC.")
    item_id: Id | None = None
    query: Query | None = None
    event_id: Id | None = Field(None, description="Makes a retry safe for a day.")
    request_id: Id | None = Field(None, description="Of the card that was shown or tapped.")
    value: Amount | None = Field(None, description="A purchase line's revenue.")
    quantity: Amount | None = Field(None, description="Zero or less undoes a purchase or a cart.")
    item_ids: ItemIds | None = Field(None, description="The results that a search showed.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        needed = {"search": "query", "shown": "request_id"}.get(self.action, "item_id")
        if getattr(self, needed) is None:
            raise ValueError(f"a {self.action} event needs {needed}")
        return self


class StoredEvent(Event):
    @model_validator(mode="after")
    def _has_a_shopper(self) -> Self:
        if self.user_id is None and self.action != "shown":
            raise ValueError(f"a {self.action} event needs user_id")
        return self


class EventsRequest(Request):
    model_config = _example(events=[{"user_id": "ada", "action": "click", "item_id": "sku-1"}])

    events: list[StoredEvent] = Field(max_length=MAX_BATCH, fail_fast=True)


class Question(Request):
    user_id: Id | None = Field(None, description="Without it, nothing is stored.")
    history: list[Event] = Field(
        [], max_length=MAX_BATCH, fail_fast=True, description="Further events, oldest first."
    )
    at: Time | None = Field(None, description="The clock: only earlier events count.")


class SuggestionsRequest(Question):
    model_config = _example(user_id="ada", k=4)

    k: Count = Field(4, description="At most.")
    fill: StrictBool = Field(False, description="Fill the card up with less likely queries.")


class CompletionsRequest(Question):
    model_config = _example(prefix="sca", user_id="ada", k=8)

    prefix: Query = Field(description="What the shopper has typed so far.")
    k: Count = 8


class RecommendationsRequest(Question):
    model_config = _example(user_id="ada", query="scarf", k=20)

    query: Query | None = Field(None, description='Without it, a personal "for you" list.')
    k: Count = Field(20, description="With `item_ids`, all of them by default.")
    offset: Annotated[int, Field(ge=0, le=MAX_TOTAL), Number] = Field(0, description="To skip.")
    item_ids: ItemIds | None = Field(None, description="Your own results, to be reordered.")
    request_id: Id | None = Field(None, description="Of the tapped card. Records the tap.")
    filters: Filters | None = None


class RelatedRequest(Question):
    model_config = _example(item_ids=["sku-1"], kind="together", k=10)

    item_ids: ItemIds = Field(description="The product on the page, or the basket's.")
    kind: Literal["similar", "together"] = Field(description="Alternatives, or what goes with it.")
    k: Count = 10
    filters: Filters | None = None


class CvrRequest(Question):
    model_config = _example(user_id="ada", item_ids=["sku-1", "sku-2"])

    item_ids: ItemIds


class ItemsRequest(Request):
    model_config = _example(items=[{"item_id": "sku-1", "price": 19.9, "in_stock": False}])

    items: list[ItemUpdate] = Field(max_length=MAX_BATCH, fail_fast=True)


class MergeRequest(Request):
    model_config = _example(user_id="cookie-41", into="ada")

    user_id: Id = Field(description="The anonymous shopper.")
    into: Id = Field(description="Their account.")


class TokenRequest(Request):
    model_config = _example(user_id="ada")

    user_id: Id | None = Field(None, description="Without it, a new anonymous shopper.")
