"""A merchandising rule."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from maywant.models.api.fields import Id, Label, Number, Query, Request, Text, Time
from maywant.models.core.clock import micros


class Rule(Request):
    """With `item_id`, `brand` or `category` it is about items, for `query` if one is given."""

    model_config = ConfigDict(
        frozen=True,
        json_schema_extra={"examples": [{"kind": "boost", "query": "gloves", "factor": 3}]},
    )

    kind: Literal["block", "pin", "boost", "bury", "synonyms"]
    query: Query | None = None
    item_id: Id | None = None
    brand: Text | None = None
    category: Text | None = None
    synonyms: list[Label] | None = Field(
        None, max_length=20, description="Each finds the others; with `query`, that finds them."
    )
    after_item_id: Id | None = Field(None, description="Ties a pinned query to this product.")
    after_category: Text | None = Field(None, description="Ties a pinned query to this category.")
    factor: Annotated[float, Field(ge=0.001, le=1_000), Number] = Field(
        2, description="Of a boost."
    )
    starts: Time | None = None
    ends: Time | None = None

    @property
    def is_about_items(self) -> bool:
        return bool(self.item_id or self.brand or self.category)

    @model_validator(mode="after")
    def _is_about_something(self) -> Self:
        if self.kind == "synonyms":
            phrases = [it for it in (self.query, *(self.synonyms or ())) if it and it.strip()]
            if len(phrases) < 2 or self.is_about_items:
                raise ValueError("a synonyms rule needs two phrases or more, and no items")
        elif self.synonyms:
            raise ValueError("only a rule of the kind synonyms has synonyms")
        elif not self.query and not self.is_about_items:
            raise ValueError("a rule needs a query, an item_id, a brand or a category")
        if self.kind == "pin" and (self.brand or self.category):
            raise ValueError("a brand or category is boosted, not pinned; see also after_category")
        is_tied = self.after_item_id or self.after_category
        if is_tied and (self.kind != "pin" or self.is_about_items):
            raise ValueError("only a pinned query has after_item_id or after_category")
        if self.starts and self.ends and self.starts >= self.ends:
            raise ValueError("ends must be later than starts")
        return self

    def holds_at(self, now: int) -> bool:
        has_started = self.starts is None or micros(self.starts) <= now
        return has_started and (self.ends is None or now < micros(self.ends))
