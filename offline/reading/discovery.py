"""Which files of the data folder belong to which source."""

import re
from pathlib import Path
from typing import Final

from maywant.models.core.errors import DataError
from maywant.offline.reading.mapping import Source

PARQUET: Final = (".parquet", ".pq")
DELIMITED: Final = (".csv", ".tsv", ".tab", ".txt")
JSON: Final = (".jsonl", ".ndjson", ".json")
WORKBOOK: Final = ".xlsx"
_READABLE: Final = (*PARQUET, *DELIMITED, *JSON, ".xml", WORKBOOK)
_UNREADABLE: Final = (".xls", ".ods", ".zip", ".zst", ".bz2", ".avro", ".orc")
_GA4_DAY: Final = re.compile(r"events_(|fresh_|intraday_)(\d{8})")  # the most complete first
_NAMES: Final = {"items": "items", "events": "events|ubi_events|ubi_queries", "users": "users"}


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def name_of(path: Path, folder: Path) -> str:
    """The file's name in messages."""
    name = path.relative_to(folder).as_posix()
    return name if name.isprintable() else repr(name)


def find_files(folder: Path, sources: list[Source]) -> list[tuple[Source, list[Path]]]:
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder.")
    named = [_matching(folder, source) for source in sources]
    taken = {path for paths in named for path in paths}
    found = []
    for source, paths in zip(sources, named, strict=True):
        if not source.files:
            paths = [path for path in _by_table_name(folder, source.table) if path not in taken]
            if not paths and source.model_fields_set & {"columns", "format", "action", "actions"}:
                raise DataError(f"No file is named {source.table}. Set data.{source.table}.files.")
        _refuse_copies(folder, source, paths)
        found.append((source, _without_superseded_days(paths)))
    return found


def unread_files(folder: Path, read: set[Path]) -> list[Path]:
    """The files at the top, or in a table's folder, that look like data but are not read."""
    inside = (path for table in _NAMES for path in _inside(folder / table))
    visible = filter(_is_visible_file, [*sorted(folder.iterdir()), *inside])
    files = (it for it in visible if it not in read and not _GA4_DAY.match(it.name))
    return [path for path in files if is_readable(path) or suffix(path) in _UNREADABLE]


def is_readable(path: Path) -> bool:
    """Segment's archives are named like 1710408600.2a4f.gz."""
    is_an_archive = path.suffix.lower() == ".gz" and suffix(path) not in (
        *_UNREADABLE,
        ".tar",
        ".sql",
    )
    return suffix(path) in _READABLE or is_an_archive


def _stem(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).stem


def _is_visible_file(path: Path) -> bool:
    return path.is_file() and not path.name.startswith((".", "_", "~$"))


def _inside(path: Path) -> list[Path]:
    return sorted(path.rglob("*")) if path.is_dir() else [path]


def _matching(folder: Path, source: Source) -> list[Path]:
    others = _NAMES.keys() - {source.table}
    found: set[Path] = set()
    for pattern in source.files:
        try:
            paths = [path for match in folder.glob(pattern) for path in _inside(match)]
        except ValueError as error:
            raise DataError(f"data.{source.table}.files has {pattern!r}: {error}") from None
        if "*" in pattern:  # "*.csv" for the events does not mean items.csv
            paths = [path for path in paths if _stem(path) not in others and path.suffix != ".toml"]
        files = set(filter(_is_visible_file, paths))
        if not files:
            raise DataError(f"No file in {folder} matches {pattern!r} (data.{source.table}.files).")
        found |= files
    return sorted(found)


def _by_table_name(folder: Path, table: str) -> list[Path]:
    name = re.compile(rf"({_NAMES[table]})(?![a-z])", re.IGNORECASE)
    entries = (entry for entry in sorted(folder.iterdir()) if name.match(entry.name))
    paths = (path for entry in entries for path in _inside(entry))
    found = [path for path in paths if _is_visible_file(path) and is_readable(path)]
    # A workbook beside a file of its name is what that was saved from.
    saved = {it.parent / _stem(it) for it in found if suffix(it) != WORKBOOK}
    return [it for it in found if suffix(it) != WORKBOOK or it.parent / _stem(it) not in saved]


def _refuse_copies(folder: Path, source: Source, paths: list[Path]) -> None:
    seen: dict[Path, Path] = {}
    for path in (it for it in paths if suffix(it) in _READABLE):
        twin = seen.setdefault(path.parent / _stem(path), path)
        if twin != path:
            raise DataError(
                f"{name_of(twin, folder)} and {name_of(path, folder)} look like two copies of one "
                f"table. Remove one, or name the other in data.{source.table}.files."
            )


def _without_superseded_days(paths: list[Path]) -> list[Path]:
    """GA4 exports a day up to three times: as it streams, as a fresh table, and complete."""
    named = {path: found.groups() for path in paths if (found := _GA4_DAY.match(path.name))}
    best = {day: kind for kind, day in sorted(named.values(), reverse=True)}
    return [it for it in paths if it not in named or best[named[it][1]] == named[it][0]]
