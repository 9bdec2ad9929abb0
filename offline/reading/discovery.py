"""Which files of the data folder belong to which source."""

import re
from pathlib import Path
from typing import Final

from maywant.models.core.errors import DataError
from maywant.offline.reading.mapping import Source

PARQUET: Final = (".parquet", ".pq")
DELIMITED: Final = (".csv", ".tsv", ".tab", ".txt")
JSON: Final = (".jsonl", ".ndjson", ".json")
_READABLE: Final = (*PARQUET, *DELIMITED, *JSON, ".xml")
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
    """The files at the top of the folder that look like data but belong to no source."""
    kinds = (*_READABLE, ".xlsx", ".xls", ".zip", ".zst", ".bz2", ".avro")
    files = (path for path in sorted(folder.iterdir()) if _is_visible_file(path))
    return [path for path in files if path not in read and suffix(path) in kinds]


def is_readable(path: Path) -> bool:
    return suffix(path) in _READABLE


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
    return [path for path in paths if _is_visible_file(path) and is_readable(path)]


def _refuse_copies(folder: Path, source: Source, paths: list[Path]) -> None:
    seen: dict[Path, Path] = {}
    for path in filter(is_readable, paths):
        twin = seen.setdefault(path.parent / _stem(path), path)
        if twin != path:
            raise DataError(
                f"{name_of(twin, folder)} and {name_of(path, folder)} look like two copies of one "
                f"table. Remove one, or name the other in data.{source.table}.files."
            )


def _without_superseded_days(paths: list[Path]) -> list[Path]:
    """GA4 repeats a day's streamed table in its daily one."""
    days = {day for path in paths for day in re.findall(r"^events_(\d{8})", path.name)}
    superseded = tuple(f"events_intraday_{day}" for day in days)
    return [path for path in paths if not path.name.startswith(superseded)]
