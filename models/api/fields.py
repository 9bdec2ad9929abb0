"""Checked values, for everything that arrives over HTTP."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    model_validator,
)

from maywant.models.core.limits import (
    EARLIEST_TIME,
    FIRST_EPOCH,
    LATEST_TIME,
    MAX_ATTRIBUTES,
    MAX_ID_LENGTH,
    MAX_MARKUP_LENGTH,
    MAX_QUERY_LENGTH,
    MAX_TEXT_LENGTH,
)

_NUMBER = re.compile(r"[+-]?\d+\.?\d*")


def _digits(value: object) -> object:
    return str(value) if type(value) is int else value


def _number_as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [] if value is None else [value]


def _no_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _no_small_number(value: Any) -> object:
    """As seconds since 1970, a date such as 20270104 would pass for a time."""
    is_number = isinstance(value, int | float) or (
        isinstance(value, str) and _NUMBER.fullmatch(value)
    )
    if is_number and float(value) < FIRST_EPOCH:
        raise ValueError("a number must be an epoch time from 1980 on")
    return value


def _in_range(moment: datetime) -> datetime:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not EARLIEST_TIME <= aware < LATEST_TIME:
        raise ValueError(f"must lie between {EARLIEST_TIME.year} and {LATEST_TIME.year}")
    return aware


Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), BeforeValidator(_digits)]
Query = Annotated[str, Field(max_length=MAX_QUERY_LENGTH)]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Time = Annotated[datetime, BeforeValidator(_no_small_number), AfterValidator(_in_range)]
Number = BeforeValidator(_no_flag)
Amount = Annotated[float, Field(ge=-1e15, le=1e15, allow_inf_nan=False), Number]
Price = Annotated[float, Field(ge=0, le=1e15, allow_inf_nan=False), Number]
Label = Annotated[str, Field(max_length=MAX_ID_LENGTH), BeforeValidator(_number_as_text)]
Labels = Annotated[list[Label], Field(max_length=100, fail_fast=True)]
Attributes = Annotated[
    dict[Id, Annotated[Labels, BeforeValidator(_listed, json_schema_input_type=Label | Labels)]],
    Field(max_length=MAX_ATTRIBUTES),
]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _null_is_not_given(cls, values: Any) -> Any:
        if not isinstance(values, dict) or None not in values.values():
            return values
        known = cls.__pydantic_fields__
        return {name: it for name, it in values.items() if it is not None or name not in known}


class ItemUpdate(Request):
    """A row of the items table. Only the fields that are given change."""

    item_id: Id
    group_id: Id | None = None
    title: Text | None = None
    category: Text | None = None
    brand: Text | None = None
    price: Price | None = None
    in_stock: StrictBool | None = None
    image_url: Text | None = None
    url: Text | None = None
    barcode: Label | None = None
    description: str | None = Field(None, max_length=MAX_MARKUP_LENGTH, description="Text or HTML.")
    attributes: Attributes | None = Field(None, description="All of them, such as colour and size.")
