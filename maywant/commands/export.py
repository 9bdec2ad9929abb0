"""`maywant export`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from maywant.models.core.errors import SettingsError
from maywant.models.migrations import open_home
from maywant.models.settings import Settings
from maywant.models.storage.files import replacing
from maywant.offline.execution.cpu import CORES
from maywant.offline.execution.progress import Progress
from maywant.offline.reading.id_lists import read_shopper_ids
from maywant.service.export import Export, Kind
from maywant.service.server import check_releases


def run(
    kind: Kind, output: Path, path: Path, settings: Settings, shoppers: Path | None, k: int | None
) -> None:
    if output.suffix.lower() not in (".csv", ".parquet") or not output.parent.is_dir():
        raise SettingsError(f"{output} must end in .csv or .parquet, in a folder that exists.")
    if shoppers and output.resolve() == shoppers.resolve():
        raise SettingsError(f"{output} is the file of shoppers. Name another.")
    check_releases(home := open_home(path, settings))
    progress, k = Progress(), k or (4 if kind == "cards" else 10)
    with TemporaryDirectory() as scratch:
        export = Export(replace(home), Path(scratch), tuple(settings.blocked_queries), kind, k)
        if shoppers and not export.is_for_shoppers:
            raise SettingsError("--shoppers is for cards and items.")
        encoding = str(settings.data.get("encoding", "utf-8"))
        ids = read_shopper_ids(shoppers, encoding) if shoppers else export.everyone()
        parts = [export.schema.to_frame()]
        with progress.stage("Exporting", len(ids)) as advance:
            for count, part in export.lists(ids, CORES):
                parts.append(part)
                for _ in range(count):
                    advance()
    _write(table := pl.concat(parts), output)
    answered = table.to_series().n_unique()
    progress.say(f"Wrote {len(table):,} rows to {output}: lists for {answered:,} of {len(ids):,}.")


def _write(table: pl.DataFrame, output: Path) -> None:
    with replacing(output, mode=0o600) as draft:
        if output.suffix.lower() == ".parquet":
            table.write_parquet(draft)
        else:
            # A spreadsheet would run such a cell as a formula, and misread UTF-8 without the mark.
            as_text = pl.col(pl.String).str.replace(r"^(\s*[=+@-]|[\t\r])", "'${1}")
            table.with_columns(as_text).write_csv(draft, include_bom=True)
