"""From a data folder to the three tables."""

import glob
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

from maywant.models.core.errors import DataError
from maywant.offline.reading import platforms
from maywant.offline.reading.catalogue import check_items
from maywant.offline.reading.columns import own_columns
from maywant.offline.reading.discovery import find_files, is_readable, name_of, suffix, unread_files
from maywant.offline.reading.events import check_events
from maywant.offline.reading.formats import merchant
from maywant.offline.reading.import_report import ImportReport
from maywant.offline.reading.joining import OTHER_IDS, with_catalogue_ids
from maywant.offline.reading.loading import File
from maywant.offline.reading.mapping import EventSource, Mapping, Source, parse_mapping
from maywant.offline.reading.proposal import guess_table, propose, propose_files
from maywant.offline.reading.schema import ShopData
from maywant.offline.reading.sources import Batch, read_batches, tracker_format
from maywant.offline.reading.summary import Summary, summarise
from maywant.offline.reading.users import check_users

_Files = list[tuple[Source, list[Path]]]
_MAX_SHOWN: Final = 5
_MAX_BYTES_BESIDE_DATA: Final = 50 * 2**20


def read_data(folder: Path, mapping: dict[str, Any]) -> tuple[ShopData, Summary]:
    """`mapping` is the `[data]` table of maywant.toml.

    Raises SettingsError for a wrong mapping, and DataError for files that cannot be trusted.
    """
    settings = parse_mapping(mapping)
    report = ImportReport(settings.max_bad_share)
    found = _with_exports(folder, find_files(folder, settings.sources()))
    _note_unread(folder, _paths(found), settings, report)

    def batches(table: str) -> list[Batch]:
        own = ((source, paths) for source, paths in found if source.table == table)
        return [batch for pair in own for batch in read_batches(folder, *pair, report)]

    items = check_items(batches("items"), report)
    events, described = check_events(batches("events"), settings.max_anonymous_share, report)
    events = with_catalogue_ids(events, items, described, report)
    items = items.drop(OTHER_IDS, strict=False)
    users = check_users(batches("users"), report)
    if items.is_empty() and events.is_empty():
        cause = f"{folder} has no items or events. Name the files so, or map them in maywant.toml."
        raise DataError("\n\n".join([" ".join([cause, *report.warnings]), *report.proposals]))

    changed = [
        p.stat().st_mtime for source, paths in found if source.table == "items" for p in paths
    ]
    if items.is_empty():
        items, changed = described, []
        origin = "the items are described by the events" if items.height else "items are bare ids"
        report.warnings.append(f"There is no catalogue, so {origin}.")
    data = ShopData(items, events, users, datetime.fromtimestamp(max(changed, default=0), UTC))
    return data, summarise(data, report)


def _with_exports(folder: Path, found: _Files) -> _Files:
    """A platform's export needs no name of ours, unless the mapping or another catalogue says."""
    unread, extended = unread_files(folder, _paths(found)), []
    for source, paths in found:
        is_settled = source.files or source.columns or source.table == "users"
        if not (is_settled or (paths and source.table == "items")):
            own = [it for it in unread if _is_an_export(File(it, it.name, source))]
            unread = [it for it in unread if it not in own]
            paths = paths + sorted(own, key=lambda it: it.stat().st_mtime)
        extended.append((source, paths))
    return extended


def _is_an_export(file: File) -> bool:
    try:
        export = platforms.recognised(file.header()) if is_readable(file.path) else None
    except DataError:
        return False  # it stays unread, and is reported with its cause
    return export is not None and export.table == file.source.table


def _paths(found: _Files) -> set[Path]:
    return {path for _, paths in found for path in paths}


def _note_unread(folder: Path, read: set[Path], settings: Mapping, report: ImportReport) -> None:
    unread = unread_files(folder, read)
    if not unread:
        return
    names = [name_of(path, folder) for path in unread]
    more = f" and {len(names) - _MAX_SHOWN:,} more" if len(names) > _MAX_SHOWN else ""
    report.warnings.append(f"Not read: {', '.join(names[:_MAX_SHOWN])}{more}.")
    if not all(map(is_readable, unread)):
        report.warnings.append("Unpack archives, and save other formats as CSV, XLSX or Parquet.")
    # Files that differ only in their digits are the days or shards of one table.
    families: dict[str, list[Path]] = {}
    for path in filter(is_readable, unread):
        families.setdefault(re.sub(r"\d", "", path.name), []).append(path)
    for paths in list(families.values())[:_MAX_SHOWN]:
        if not read or paths[0].stat().st_size < _MAX_BYTES_BESIDE_DATA:
            try:
                report.proposals += _propose_for(paths, folder, settings)
            except DataError as error:  # which must not stop us: it may be no data at all
                report.warnings.append(str(error))


def _propose_for(paths: list[Path], folder: Path, settings: Mapping) -> list[str]:
    first = paths[0]
    pattern = glob.escape(first.name)
    if len(paths) > 1:
        pattern = re.sub(r"\d[\d_-]*", "[0-9]*", pattern)
    pattern = (first.parent.relative_to(folder) / pattern).as_posix()
    file = File(first, name_of(first, folder), EventSource(encoding=settings.encoding), False)
    if format := tracker_format(file):
        return [propose_files("events", [pattern]) + f'\nformat = "{format}"']
    frame = file.read()
    if export := platforms.recognised(frame.columns):
        return [propose_files(export.table, [pattern]) + f'\nformat = "{export.format}"']
    if merchant.is_feed(frame.columns) or (suffix(first) == ".xml" and len(frame)):
        return [propose_files("items", [pattern]) + '\nformat = "merchant"']
    if len(own_columns(frame)) < 2:
        return []
    return [propose(guess_table(frame), frame, {}, [pattern], file.name)]
