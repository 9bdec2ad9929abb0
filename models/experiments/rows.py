"""The log as the report counts it: each event once, under its shopper's account."""

from dataclasses import dataclass, replace

import polars as pl

from maywant.models.controls.identities import Identities, account, is_deleted
from maywant.models.storage.event_log import CARD, is_older


@dataclass(frozen=True)
class Rows:
    log: pl.LazyFrame
    identities: Identities

    def until(self, time: int) -> Rows:
        """As they were then: without what arrived, and who logged in, afterwards."""
        merges = self.identities.merges.filter(pl.col("time") <= time)
        return Rows(self.log.filter(is_older(time)), replace(self.identities, merges=merges))

    def events(self, since: int) -> pl.LazyFrame:
        """The store drops retries for a day only, so an `event_id` can be in the log twice."""
        events = self._kept().filter(pl.col("action") != CARD, pl.col("time") >= since)
        events = events.remove("unverified")
        # Only the hashes are held in memory; the events themselves stream.
        ids = events.select("row", pl.struct("event_id", "item_id").hash())
        repeats = ids.remove(pl.col("event_id").is_first_distinct()).collect()["row"]
        once = events.remove(pl.col("row").is_in(repeats.implode()))
        return once.with_columns(impressions=pl.col("item_ids").list.len())

    def cards(self) -> pl.LazyFrame:
        return self._kept().filter(pl.col("action") == CARD)

    def answered(self, cards: pl.LazyFrame) -> pl.LazyFrame:
        """With `shown` and `tapped`. A tapped card was shown, even if the shop did not say so."""
        answers = (
            self._kept()
            .filter(pl.col("action").is_in(["shown", "search"]), pl.col("request_id").is_not_null())
            .group_by("request_id")
            .agg(tapped=(pl.col("action") == "search").any())
        )
        return cards.join(answers, on="request_id", how="left").with_columns(
            pl.col("tapped").fill_null(False), shown=pl.col("tapped").is_not_null()
        )

    def _kept(self) -> pl.LazyFrame:
        kept = self.log.with_row_index("row").remove(is_deleted(self.identities.deletions))
        return kept.with_columns(account=account(self.identities.merges))
