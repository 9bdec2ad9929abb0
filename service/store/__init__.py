"""Live state and the journal, in Redis or in embedded SQLite."""

from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.service.store.embedded import EmbeddedStore
from maywant.service.store.interface import Store
from maywant.service.store.redis_store import RedisStore


def open_store(home: Home, settings: Settings) -> Store:
    if settings.redis_url:
        return RedisStore(settings.redis_url.get_secret_value(), settings.redis_prefix)
    return EmbeddedStore(home.store_file)
