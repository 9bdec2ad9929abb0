"""The home's database, in SQLite or PostgreSQL. It holds the controls and the release registry."""

import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Final

import polars as pl
import sqlalchemy as sa

from maywant.models.core.errors import HomeError, UnreachableError
from maywant.models.storage import schema
from maywant.models.storage.documents import check_format
from maywant.models.storage.files import replacing

Lock = Callable[[], AbstractContextManager[object]]

# Not WAL, which needs shared memory: replicas may share the home over a network.
_DURABLE = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;"
_ALWAYS = "PRAGMA secure_delete = ON; PRAGMA cache_size = -500;"
_PATIENCE_SECONDS = 30
_PAGE, _STREAMED = 2_000, 300
MOST_VALUES: Final = 900  # in one statement: before SQLite 3.32 the limit is 999


class Database:
    """Every method raises HomeError if it cannot be read or written."""

    def __init__(self, engine: sa.Engine, name: str, lock: Lock) -> None:
        """Writers take turns at `lock`, which a backup can hold too."""
        self._engine, self._name, self._lock = engine, name, lock
        self._compiled: dict[sa.Select[Any], sa.Compiled] = {}

    @property
    def source(self) -> Database:
        """The one that has every table, and is written to."""
        return self

    def catch_up(self) -> None:
        """See every change that has been acknowledged. Only a mirror can be behind."""

    @cached_property
    def home_id(self) -> str:
        return str(self.state().home_id)

    def state(self) -> Any:
        [(version,)] = self.rows(sa.select(schema.state.c.format))
        check_format(version, schema.FORMAT, self._name)
        return self.rows(schema.state.select())[0]

    def create_if_empty(self) -> None:
        with self.writing() as connection:
            if not sa.inspect(connection).has_table(schema.state.name):
                _create(connection)

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._lock(), failing_clearly(self._name), self._engine.begin() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Of a server: reads that all see one instant, a few rows at a time."""
        with failing_clearly(self._name), self._engine.connect() as connection:
            yield connection.execution_options(
                isolation_level="REPEATABLE READ", yield_per=_STREAMED
            )

    def rows(self, query: sa.Select[*tuple[Any, ...]]) -> Sequence[Any]:
        with failing_clearly(self._name), self._engine.connect() as connection:
            return connection.execute(query).all()

    def pages(self, query: sa.Select[*tuple[Any, ...]]) -> Iterator[Sequence[Any]]:
        """In the order of the first column, which is unique. One long read would stall writers."""
        first = query.selected_columns[0]
        rest = query = query.order_by(first).limit(_PAGE)
        while page := self.rows(rest):
            yield page
            rest = query.where(first > page[-1][0])

    def all_rows(self, table: sa.Table) -> Iterator[Sequence[Any]]:
        """In one long read, for when nothing else runs."""
        with failing_clearly(self._name), self._engine.connect() as connection:
            yield from connection.execute(table.select()).partitions(_PAGE)

    def look_up(self, query: sa.Select[*tuple[Any, ...]], **values: int) -> Sequence[Any]:
        """For a constant query of every request: in a third of the time of `rows`."""
        if not (compiled := self._compiled.get(query)):
            compiled = self._compiled[query] = query.compile(self._engine)
        with failing_clearly(self._name), closing(self._engine.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute(compiled.string, compiled.construct_params(values) or {})
            return cursor.fetchall()


@contextmanager
def failing_clearly(name: str) -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        kind = HomeError if isinstance(cause, sqlite3.Error) else UnreachableError
        # Neither SQLAlchemy's own message nor a server's details, which quote the values.
        raise kind(f"{name}: {str(cause).partition('\n')[0]}") from None


def in_file(path: Path, lock: Lock, options: str = _DURABLE) -> Database:
    """It is created if it is not there."""
    if not path.exists():
        with lock(), failing_clearly(str(path)):
            if not path.exists():
                with replacing(path) as draft, _engine(draft, _DURABLE).begin() as connection:
                    _create(connection)
    database = Database(_engine(path, options), str(path), lock)
    database.state()
    return database


def _create(connection: sa.Connection) -> None:
    schema.METADATA.create_all(connection)
    first = {"format": schema.FORMAT, "home_id": secrets.token_hex(8)}
    connection.execute(schema.state.insert(), first)


def next_revision(connection: sa.Connection, table: sa.Table, count: int = 1) -> int:
    """Counts `count` changes to the table, and returns the revision of the first."""
    revision = schema.state.c[table.name]
    connection.execute(schema.state.update().values({revision: revision + count}))
    return int(connection.execute(sa.select(revision)).scalar_one()) - count + 1


def _engine(path: Path, options: str) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        # In this mode a file that has gone is an error, and not a new and empty database.
        address = f"{path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(
            address, timeout=_PATIENCE_SECONDS, check_same_thread=False, uri=True
        )
        connection.executescript(_ALWAYS + options)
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
