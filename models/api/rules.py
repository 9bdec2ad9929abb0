"""A block, pin or boost rule."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from maywant.models.api.fields import Id, Number, Query, Request, Time
from maywant.models.core.clock import micros


class Rule(Request):
    """With `item_id` the rule is about that item, in the results for `query` if one is given."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["block", "pin", "boost"]
    query: Query | None = None
    item_id: Id | None = None
    factor: Annotated[float, Field(ge=0.001, le=1_000), Number] = Field(
        2, description="Of a boost."
    )
    starts: Time | None = None
    ends: Time | None = None

    @model_validator(mode="after")
    def _is_about_something(self) -> Self:
        if not self.query and not self.item_id:
            raise ValueError("a rule needs a query, an item_id or both")
        if self.starts and self.ends and self.starts >= self.ends:
            raise ValueError("ends must be later than starts")
        return self

    def holds_at(self, now: int) -> bool:
        has_started = self.starts is None or micros(self.starts) <= now
        return has_started and (self.ends is None or now < micros(self.ends))
