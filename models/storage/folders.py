"""Where a home's shared files are: in its own folder, or in object storage."""

import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol

from maywant.models.core.errors import SettingsError, UnreachableError
from maywant.models.storage.files import replacing

_CHUNK = 16 * 2**20
_AT_ONCE = 8
_RETRIES, _RETRY_TIME = 2, timedelta(seconds=5)


class Files(Protocol):
    """Names are relative to the home, and a write is whole or undone."""

    def sizes(self, folder: str) -> dict[str, int]: ...
    def read(self, name: str) -> bytes | None: ...
    def write(self, name: str, data: bytes) -> None: ...
    def delete(self, name: str) -> None: ...
    def address(self, name: str) -> str:
        """As Polars reads it."""
        ...


@dataclass(frozen=True)
class Folder:
    path: Path

    def sizes(self, folder: str) -> dict[str, int]:
        found = {}
        for path in (self.path / folder).glob("*"):
            with suppress(FileNotFoundError):  # another worker has just merged it
                found[f"{folder}/{path.name}"] = path.stat().st_size
        return found

    def read(self, name: str) -> bytes | None:
        return path.read_bytes() if (path := self.path / name).exists() else None

    def write(self, name: str, data: bytes) -> None:
        with replacing(self.path / name) as draft:
            draft.write_bytes(data)

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def address(self, name: str) -> str:
        return str((self.path / name).absolute())


class Bucket:
    """Every method raises UnreachableError if the storage fails."""

    def __init__(self, url: str) -> None:
        try:
            from obstore.exceptions import BaseError
            from obstore.store import from_url
        except ImportError:
            raise SettingsError('storage_url needs the extra: pip install ".[cluster]"') from None
        self._url, self._errors = url.rstrip("/"), (BaseError, FileNotFoundError)
        retries: Any = {"max_retries": _RETRIES, "retry_timeout": _RETRY_TIME}
        with self._failing_clearly():
            self._store = from_url(self._url, retry_config=retries)

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            raise UnreachableError(f"The storage: {str(error).partition('\n')[0]}") from None

    def sizes(self, folder: str) -> dict[str, int]:
        """With those in the folders below it."""
        with self._failing_clearly():
            return {it["path"]: it["size"] for it in self._store.list(folder).collect()}

    def read(self, name: str) -> bytes | None:
        with self._failing_clearly(), suppress(FileNotFoundError):
            return self._store.get(name).bytes().to_bytes()
        return None

    def write(self, name: str, data: bytes | Path) -> None:
        with self._failing_clearly():
            self._store.put(name, data)

    def delete(self, name: str) -> None:
        with self._failing_clearly():
            self._store.delete(name)

    def address(self, name: str) -> str:
        return f"{self._url}/{name}"

    def upload(self, source: Path, folder: str, but: Collection[str] = ()) -> None:
        paths = {f"{folder}/{it.relative_to(source)}": it for it in source.rglob("*")}
        names = [name for name, path in paths.items() if path.is_file() and name not in but]
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            list(threads.map(self.write, names, map(paths.get, names)))

    def download(self, folder: str, target: Path) -> None:
        """`target` is emptied first, and is not created for a folder without files."""

        def fetch(name: str, size: int) -> None:
            (path := target / Path(name).relative_to(folder)).parent.mkdir(
                parents=True, exist_ok=True
            )
            with path.open("wb") as file, self._failing_clearly():
                for start in range(0, size, _CHUNK):
                    file.write(self._store.get_range(name, start=start, length=_CHUNK))

        shutil.rmtree(target, ignore_errors=True)
        sizes = self.sizes(folder)
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            list(threads.map(fetch, sizes, sizes.values()))
