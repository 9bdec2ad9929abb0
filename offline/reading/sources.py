"""A source's files, translated to our column names and stacked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final

import polars as pl

from maywant.models.core.errors import DataError
from maywant.offline.reading import platforms
from maywant.offline.reading.columns import our_columns, own_columns, without_stray_rows
from maywant.offline.reading.delimited import OVERFLOW
from maywant.offline.reading.discovery import name_of
from maywant.offline.reading.formats import merchant
from maywant.offline.reading.formats.ga4 import GA4
from maywant.offline.reading.formats.nested import Tracker
from maywant.offline.reading.formats.segment import SEGMENT
from maywant.offline.reading.formats.ubi import UBI
from maywant.offline.reading.import_report import ImportReport
from maywant.offline.reading.loading import File
from maywant.offline.reading.mapping import EventSource, ItemSource, Source
from maywant.offline.reading.platforms.sheet import Export, Sheet
from maywant.offline.reading.row_filters import wanted_rows

_TRACKERS: Final = {"ga4": GA4, "segment": SEGMENT, "ubi": UBI}
# Their specifications fix these, whatever the shop's other files use.
_TRACKER_SPELLING: Final = {"decimal": ".", "date_format": None, "timezone": "UTC"}


@dataclass(frozen=True)
class Batch:
    """Files whose columns have the same types. One's 13/04/2024 settles another's 03/04/2024."""

    frame: pl.DataFrame
    source: Source
    tracker: Tracker | None


def read_batches(
    folder: Path, source: Source, paths: list[Path], report: ImportReport
) -> list[Batch]:
    alike: dict[tuple[str | None, frozenset[object]], list[pl.DataFrame]] = {}
    for path in paths:
        file = File(path, name_of(path, folder), source)
        format = tracker_format(file)
        frame = _translated(file, format, report)
        if frame is not None:
            typed = frozenset(pair for pair in frame.schema.items() if pair[1] != pl.String)
            alike.setdefault((format, typed), []).append(frame)
    batches = []
    for (format, _), frames in alike.items():
        frame = pl.concat(frames, how="diagonal")
        if tracker := _TRACKERS.get(format or ""):
            spelled = source.model_copy(update=_TRACKER_SPELLING)
            batches.append(Batch(tracker.settle(frame, report), spelled, tracker))
        else:
            batches.append(Batch(frame, source, None))
    return batches


def tracker_format(file: File) -> str | None:
    source = file.source
    if not isinstance(source, EventSource) or source.format == "table":
        return None
    if source.format or source.columns or source.action:
        return source.format if source.format in _TRACKERS else None
    names = set(file.keys())
    if "action" in names:
        return None
    return next((name for name, tracker in _TRACKERS.items() if tracker.recognises(names)), None)


def _translated(file: File, format: str | None, report: ImportReport) -> pl.DataFrame | None:
    source, tracker = file.source, _TRACKERS[format] if format else None
    frame = report.enter(file.name, source.table, file.read(tracker.schema if tracker else None))
    if frame.is_empty() and (tracker or len(own_columns(frame)) == 0):
        return None
    frame = wanted_rows(frame, file, report)
    if tracker and isinstance(source, EventSource):
        if OVERFLOW in frame or not any(frame[n].count() for n in tracker.schema if n in frame):
            raise DataError(
                f"{file.name} is no JSON or Parquet in the {format} format (data.events.format)."
            )
        try:
            return tracker.translate(frame, source)
        except pl.exceptions.PolarsError as error:
            cause = repr(str(error).partition("\n")[0])
            raise DataError(f"{file.name} does not follow the {format} format: {cause}.") from None
    frame = without_stray_rows(frame, source, report)
    if export := _export(frame, file):
        translated = export.translate(sheet := Sheet(frame, source, report))
        report.unread_columns.setdefault(source.table, {}).update(dict.fromkeys(sheet.unread))
        return translated
    if isinstance(source, ItemSource):
        unsaid = source.format is None and not source.columns
        if source.format == "merchant" or (unsaid and merchant.is_feed(frame.columns)):
            frame = merchant.translate(frame)
    return our_columns(frame, file, report)


def _export(frame: pl.DataFrame, file: File) -> Export | None:
    """The platform's layout that the file has, unless the mapping says what its columns are."""
    source, format = file.source, getattr(file.source, "format", None)
    is_mapped = source.columns or getattr(source, "action", None)
    if format in ("table", "merchant") or (is_mapped and not format):
        return None
    export = platforms.recognised(frame.columns)
    if export and export.table == source.table and format in (None, export.format):
        return export
    if format:
        raise DataError(
            f"{file.name} lacks the columns of a {format} export of {source.table}. Export every "
            f"column, with English names, or leave out data.{source.table}.format."
        )
    return None
