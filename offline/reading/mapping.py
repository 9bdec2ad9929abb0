"""The `[data]` table of maywant.toml: which files hold which table, and how they spell it."""

import io
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Literal, Self

import polars as pl
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from maywant.models.core.actions import Action
from maywant.models.core.errors import SettingsError
from maywant.offline.reading.schema import EVENTS, ITEMS

Share = Annotated[float, Field(ge=0, le=1)]
# One value may stand for a list of one.
_Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_Values = dict[str, Annotated[list[str | int | bool], _Listed]]

UNSURE = "?"  # stands in a proposal for what only the shop can say
DESCRIPTIONS = ("title", "category", "brand", "price", "image_url")


class Spelling(BaseModel):
    """How files spell their values. Set under `[data]` for all files, or on one source."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    encoding: str = "utf-8"
    separator: Annotated[str, Field(pattern=r"^[\t -~]$")] | None = None
    quoted: bool = True  # false if a quotation mark is always part of the text
    decimal: Literal[".", ","] | None = None
    timezone: str = "UTC"  # of times that name none
    date_format: str | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=name)
        except LookupError:
            raise ValueError(f'{name!r} is no encoding; use a name such as "cp1252"') from None
        return name

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(name or "?")
        except pl.exceptions.PolarsError:
            raise ValueError(f'{name!r} is no zone; use a name such as "Europe/Berlin"') from None
        return name


class Source(Spelling):
    """A set of files that are spelled alike."""

    table: ClassVar[str]
    fields: ClassVar[tuple[str, ...]]

    files: Annotated[list[str], _Listed] = []  # glob patterns; by default the table's name
    columns: dict[str, str | int] = {}  # our name: the shop's name, or a position from 1
    header: bool | None = None  # by default true, unless `columns` has a position
    skip_rows: Annotated[int, Field(ge=0)] = 0
    sheet: str | None = None  # of a workbook
    keep: _Values = {}  # only the rows that have one of these values in each of these columns
    drop: _Values = {}  # and not those that have one of these

    @property
    def has_header(self) -> bool:
        by_position = any(isinstance(column, int) for column in self.columns.values())
        return not by_position if self.header is None else self.header

    @model_validator(mode="before")
    @classmethod
    def _is_answered(cls, given: Any) -> Any:
        for setting, value in given.items() if isinstance(given, dict) else ():
            for name, it in value.items() if isinstance(value, dict) else [("", value)]:
                if it == UNSURE and setting in ("columns", "action", "actions"):
                    place = f"{setting}.{name}".rstrip(".")
                    raise ValueError(f'{place} is still "{UNSURE}". Say what it is')
        return given

    @model_validator(mode="after")
    def _sound_columns_and_files(self) -> Self:
        for name, column in self.columns.items():
            if self.fields and name not in self.fields:
                raise ValueError(f"columns has {name!r}, which is not in {', '.join(self.fields)}")
            if isinstance(column, int) and column < 1:
                raise ValueError(f"columns.{name} is {column}, but positions start at 1")
        for pattern in map(PurePath, self.files):
            if pattern.is_absolute() or not pattern.parts:
                raise ValueError("files must be patterns relative to the data folder")
        return self


class ItemSource(Source):
    table = "items"
    fields = tuple(ITEMS)

    format: (
        Literal["table", "merchant", "shopify", "woocommerce", "magento", "prestashop"] | None
    ) = None
    attributes: Annotated[list[str], _Listed] = []  # further columns that each hold one


class EventSource(Source):
    table = "events"
    fields = (*EVENTS, "search_timestamp", "device_id", "quantity", *DESCRIPTIONS)

    format: (
        Literal["table", "ga4", "segment", "ubi", "shopify", "woocommerce", "snowplow"] | None
    ) = None
    action: Action | None = None  # of every row
    actions: dict[str, Literal[Action, "ignore"]] = {}  # the shop's name: ours

    @model_validator(mode="after")
    def _no_contradiction(self) -> Self:
        if self.action and (self.actions or "action" in self.columns):
            raise ValueError("action applies to every row, so no other action setting may be set")
        by_sku = self.format == "segment" and self.columns == {"item_id": "sku"}
        if self.format not in (None, "table") and (self.action or (self.columns and not by_sku)):
            raise ValueError(f"the {self.format} format fixes the columns and has its own actions")
        return self


class UserSource(Source):
    table = "users"
    fields = ()


class Mapping(Spelling):
    items: Annotated[list[ItemSource], _Listed] = [ItemSource()]
    events: Annotated[list[EventSource], _Listed] = [EventSource()]
    users: Annotated[list[UserSource], _Listed] = [UserSource()]
    max_bad_share: Share = 0.001  # of one file's rows
    max_anonymous_share: Share = 0.5  # of one action's rows

    def sources(self) -> list[Source]:
        """Every source, with the spellings under `[data]` filled in."""
        shared = {key: getattr(self, key) for key in Spelling.model_fields}
        return [
            source.model_copy(
                update={
                    key: shared[key]
                    for key in shared.keys() & self.model_fields_set - source.model_fields_set
                }
            )
            for source in (*self.items, *self.events, *self.users)
        ]


def parse_mapping(raw: dict[str, Any]) -> Mapping:
    try:
        return Mapping.model_validate(raw)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(part for part in problem["loc"] if isinstance(part, str))
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = "there is no such setting"
        raise SettingsError(f"data.{place}: {cause}") from None
