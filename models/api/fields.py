"""Checked values, for everything that arrives over HTTP."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool

from maywant.models.core.limits import (
    EARLIEST_TIME,
    LATEST_TIME,
    MAX_ID_LENGTH,
    MAX_QUERY_LENGTH,
    MAX_TEXT_LENGTH,
)


def _digits(value: object) -> object:
    return str(value) if type(value) is int else value


def _in_range(moment: datetime) -> datetime:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not EARLIEST_TIME <= aware < LATEST_TIME:
        raise ValueError(f"must lie between {EARLIEST_TIME.year} and {LATEST_TIME.year}")
    return aware


Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), BeforeValidator(_digits)]
Query = Annotated[str, Field(max_length=MAX_QUERY_LENGTH)]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Time = Annotated[datetime, AfterValidator(_in_range)]
Money = Annotated[float, Field(ge=-1e15, le=1e15, allow_inf_nan=False)]


class ItemUpdate(BaseModel):
    """A row of the items table. Only the fields that are given change."""

    model_config = ConfigDict(extra="forbid")

    item_id: Id
    group_id: Id | None = None
    title: Text | None = None
    category: Text | None = None
    brand: Text | None = None
    price: Money | None = None
    in_stock: StrictBool | None = None
    image_url: Text | None = None
