"""What shoppers have been typing, as far as staff may see it."""

import polars as pl

from maywant.models.controls.in_force import Controls
from maywant.models.core import clock
from maywant.models.core.actions import ACTIONS, ITEM_ACTIONS
from maywant.models.experiments.rows import Rows
from maywant.models.experiments.traffic import DAYS
from maywant.models.queries.pool import MIN_SHOPPERS
from maywant.models.storage.event_log import EventLog

_MOST = 200


def top_searches(log: EventLog, controls: Controls) -> list[tuple[str, int, int]]:
    """Each with its shoppers, and those whose next action was on an item. Taps do not count."""
    since, identities = clock.now() - DAYS * clock.DAY, controls.identities.everyone()
    following = pl.col("account", "action", "time").shift(-1).name.prefix("next_")
    has_chosen = (
        (pl.col("next_account") == pl.col("account"))
        & pl.col("next_action").is_in(ACTIONS[:ITEM_ACTIONS])
        & (pl.col("next_time") - pl.col("time") <= clock.VISIT)
    )
    text = pl.col("query").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    with log.reading(since) as scan:
        return (
            Rows(scan, identities)
            .events(since)
            .remove(action="shown")
            .sort("account", "time", "row")
            .with_columns(following)
            .filter(pl.col("request_id").is_null(), action="search")
            .group_by(text)
            .agg(
                shoppers=pl.col("account").n_unique(),
                choosers=pl.col("account").filter(has_chosen).n_unique(),
            )
            .filter(pl.col("shoppers") >= MIN_SHOPPERS, pl.col("query") != "")
            .sort("shoppers", "query", descending=[True, False])
            .head(_MOST)
            .collect()
            .rows()
        )
