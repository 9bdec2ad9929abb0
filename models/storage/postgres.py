"""A PostgreSQL server: the database of a home on many machines, and its leases."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final

import sqlalchemy as sa
from filelock import Timeout

from maywant.models.core.errors import SettingsError
from maywant.models.core.keys import key
from maywant.models.storage.database import failing_clearly, signed

NAME: Final = "The database"
# So that each end notices within about ten seconds that the other's machine has gone.
_CLIENT = {
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}
_HOLDER = sa.text("""
    SELECT set_config('idle_in_transaction_session_timeout', '0', true),
           set_config('tcp_keepalives_idle', '5', true),
           set_config('tcp_keepalives_interval', '2', true),
           set_config('tcp_keepalives_count', '3', true)
""")


def engine_for(url: str) -> sa.Engine:
    try:
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
        options = {name: it for name, it in _CLIENT.items() if name not in address.query}
        return sa.create_engine(
            address, connect_args=options, pool_pre_ping=True, pool_size=3, max_overflow=-1
        )
    except ImportError:
        raise SettingsError('database_url needs the extra: pip install ".[cluster]"') from None
    except sa.exc.ArgumentError, ValueError:
        raise SettingsError(
            "database_url must be like postgresql://USER:PASSWORD@HOST/NAME."
        ) from None


@contextmanager
def lease(engine: sa.Engine, name: str, *, wait: bool) -> Iterator[None]:
    """An advisory lock, which ends with its connection. Without `wait`, it may raise Timeout."""
    take = sa.func.pg_advisory_xact_lock if wait else sa.func.pg_try_advisory_xact_lock
    with failing_clearly(NAME):
        connection = engine.connect()
    try:
        with failing_clearly(NAME):
            connection.execute(_HOLDER)
            if connection.scalar(sa.select(take(signed(key(f"maywant {name}"))))) is False:
                raise Timeout(name)
        yield
    finally:
        with suppress(sa.exc.DBAPIError):
            connection.close()
