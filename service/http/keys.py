"""The two bearer keys: from the settings, or generated at the first start."""

import secrets

from maywant.models.core.errors import SettingsError
from maywant.models.settings import Settings
from maywant.models.storage.documents import Document
from maywant.models.storage.home import Home


class Keys(Document):
    api: str
    admin: str


def load_keys(home: Home, settings: Settings) -> Keys:
    api, admin = (
        key.get_secret_value() if key else None for key in (settings.api_key, settings.admin_key)
    )
    if not (api and admin):
        if home.shares_no_folder:
            raise SettingsError(
                "With database_url and storage_url, set api_key and admin_key on every machine."
            )
        with home.lock("keys"):
            if not home.keys_file.exists():
                fresh = Keys(api=secrets.token_hex(24), admin=secrets.token_hex(24))
                fresh.write(home.keys_file, mode=0o600)
        stored = Keys.read(home.keys_file)
        api, admin = api or stored.api, admin or stored.admin
    if api == admin:
        raise SettingsError("api_key and admin_key must differ.")
    return Keys(api=api, admin=admin)
