"""Format 1 stored a shopper's id as it came, even an e-mail address."""

from pathlib import Path

import polars as pl

from maywant.models.core.arrays import Strings
from maywant.models.core.pseudonyms import ADDRESS, Pseudonyms
from maywant.models.migrations.staging import Staging
from maywant.models.storage import array_files
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.home import Home


class Addresses:
    """Replaces each with its hash. Its old key stays on the rows, and is merged with the new."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.hashes: dict[str, str] = {}

    def in_release(self, folder: Path) -> dict[str, Strings]:
        """The table that changes, if any, by its place."""
        place = "shoppers/ids"
        ids = pl.Series(array_files.load(Strings, folder / place).to_list(), dtype=pl.String)
        hashed = self._hashed(ids)
        return {} if hashed is None else {place: Strings.of(hashed)}

    def stage_log(self, staging: Staging) -> None:
        with EventLog(self._home).reading() as rows:
            if self._hashed(rows.select("user_id").unique().collect()["user_id"]) is None:
                return
        for name in EventLog(self._home).names():
            path = self._home.path / name
            part = pl.read_parquet(path, glob=False)
            part.with_columns(pl.col("user_id").replace(self.hashes)).write_parquet(
                staging.draft(path)
            )

    def _hashed(self, ids: pl.Series) -> pl.Series | None:
        if (addresses := ids.filter(ids.str.contains(ADDRESS))).is_empty():
            return None
        pseudonyms = Pseudonyms(self._home.secret)
        self.hashes |= {address: pseudonyms(address) for address in addresses}
        return ids.replace(self.hashes)
