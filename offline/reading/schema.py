"""The three tables, as every reader delivers them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Final

import polars as pl

from maywant.models.core.actions import ACTIONS
from maywant.models.core.limits import EARLIEST_TIME
from maywant.models.text.times import TIME

ITEMS: Final = pl.Schema(
    {
        "item_id": pl.String(),
        "group_id": pl.String(),
        "title": pl.String(),
        "category": pl.String(),
        "brand": pl.String(),
        "price": pl.Float64(),
        "in_stock": pl.Boolean(),
        "image_url": pl.String(),
        "url": pl.String(),
        "barcode": pl.String(),
        "description": pl.String(),
        "attributes": pl.String(),  # JSON: each name with a list of values
    }
)

EVENTS: Final = pl.Schema(
    {
        "user_id": pl.String(),
        "action": pl.Enum(ACTIONS),
        "timestamp": TIME,
        "item_id": pl.String(),
        "query": pl.String(),
        "event_id": pl.String(),
        "request_id": pl.String(),
        "value": pl.Float64(),
        "item_ids": pl.List(pl.String),
    }
)


@dataclass(frozen=True)
class ShopData:
    """A shop's checked tables. Every column is present, and null where the shop has no value."""

    items: pl.DataFrame  # ITEMS, one row per item_id; empty if the shop gave no catalogue
    events: pl.DataFrame  # EVENTS, in any order
    users: pl.DataFrame  # user_id, then a String or Float64 column per profile feature
    items_changed_at: datetime = EARLIEST_TIME  # the newest items file's mtime
