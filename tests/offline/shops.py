"""Small shops written by hand."""

from datetime import UTC, datetime, timedelta

import polars as pl

from maywant.models.storage.event_log import ROWS
from maywant.offline.dataset.sources import gather
from maywant.offline.reading.schema import EVENTS, ITEMS, ShopData

START = datetime(2024, 3, 1, tzinfo=UTC)


def event(user, action, minute, item=None, query=None, **more):
    timestamp = START + timedelta(minutes=minute)
    row = {"user_id": user, "action": action, "timestamp": timestamp}
    return row | {"item_id": item, "query": query, **more}


def shop_data(items=(), events=()):
    users = pl.DataFrame(schema={"user_id": pl.String})
    return ShopData(pl.DataFrame(list(items), ITEMS), pl.DataFrame(list(events), EVENTS), users)


def sources_of(data, log=(), **controls):
    return gather(data, pl.DataFrame(list(log), ROWS), **controls)
