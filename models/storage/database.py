"""The home's database. It holds the controls and the release registry."""

import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Final

import polars as pl
import sqlalchemy as sa
from filelock import FileLock

from maywant.models.core.errors import HomeError
from maywant.models.storage import schema
from maywant.models.storage.documents import check_format
from maywant.models.storage.files import replacing

# Not WAL, which needs shared memory: replicas may share the home over a network.
_OPTIONS = """
PRAGMA synchronous = EXTRA;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -500;
"""
_PATIENCE_SECONDS = 30
_PAGE = 2_000
MOST_VALUES: Final = 900  # in one statement: before SQLite 3.32 the limit is 999


class Database:
    """Every method raises HomeError if it cannot be read or written."""

    def __init__(self, path: Path, lock: Callable[[], FileLock]) -> None:
        """Writers take turns at `lock`, which a backup can hold too."""
        self._path, self._lock = path, lock
        if not path.exists():
            self._create()
        self._engine = _engine(path)
        self._compiled: dict[sa.Select[Any], sa.Compiled] = {}
        [(version, self.home_id)] = self.rows(sa.select(*schema.state.c["format", "home_id"]))
        check_format(version, schema.FORMAT, path)

    def _create(self) -> None:
        with self._lock(), self._failing_clearly():
            if not self._path.exists():
                with replacing(self._path) as draft, _engine(draft).begin() as connection:
                    schema.METADATA.create_all(connection)
                    first = {"format": schema.FORMAT, "home_id": secrets.token_hex(8)}
                    connection.execute(schema.state.insert(), first)

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            # Not SQLAlchemy's own message, which quotes the values.
            raise HomeError(f"{self._path}: {getattr(error, 'orig', error)}") from None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, which is on disk when the block ends."""
        with (
            self._lock().acquire(poll_interval=0.002),
            self._failing_clearly(),
            self._engine.begin() as connection,
        ):
            yield connection

    def rows(self, query: sa.Select[*tuple[Any, ...]]) -> Sequence[Any]:
        with self._failing_clearly(), self._engine.connect() as connection:
            return connection.execute(query).all()

    def pages(self, query: sa.Select[*tuple[Any, ...]]) -> Iterator[Sequence[Any]]:
        """In the order of the first column, which is unique. One long read would stall writers."""
        first = query.selected_columns[0]
        rest = query = query.order_by(first).limit(_PAGE)
        while page := self.rows(rest):
            yield page
            rest = query.where(first > page[-1][0])

    def look_up(self, query: sa.Select[*tuple[Any, ...]], **values: int) -> Sequence[Any]:
        """For a constant query of every request: in a third of the time of `rows`."""
        if not (compiled := self._compiled.get(query)):
            compiled = self._compiled[query] = query.compile(self._engine)
        with self._failing_clearly(), closing(self._engine.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute(compiled.string, compiled.construct_params(values) or {})
            return cursor.fetchall()


def next_revision(connection: sa.Connection, table: sa.Table, count: int = 1) -> int:
    """Counts `count` changes to the table, and returns the revision of the first."""
    revision = schema.state.c[table.name]
    connection.execute(schema.state.update().values({revision: revision + count}))
    return int(connection.execute(sa.select(revision)).scalar_one()) - count + 1


def _engine(path: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        # In this mode a file that has gone is an error, and not a new and empty database.
        address = f"{path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(
            address, timeout=_PATIENCE_SECONDS, check_same_thread=False, uri=True
        )
        connection.executescript(_OPTIONS)
        return connection

    return sa.create_engine(
        "sqlite://",
        creator=connect,
        paramstyle="named",
        poolclass=sa.QueuePool,
        max_overflow=-1,
        pool_use_lifo=True,
    )


def signed(key: int) -> int:
    """SQL's integers are signed."""
    return key - (key >> 63 << 64)


def unsigned(key: int) -> int:
    return key % 2**64


def frame_of(pages: Iterable[Sequence[Any]], columns: pl.Schema) -> pl.DataFrame:
    """Rows from the database, with their keys unsigned again."""
    keys = [name for name, kind in columns.items() if kind == pl.UInt64]
    stored = pl.Schema(columns | dict.fromkeys(keys, pl.Int64()))
    frames = [pl.DataFrame(list(map(tuple, page)), stored, orient="row") for page in pages]
    return pl.concat([stored.to_frame(), *frames]).with_columns(
        pl.col(keys).reinterpret(signed=False)
    )
