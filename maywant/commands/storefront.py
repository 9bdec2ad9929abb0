"""`maywant storefront`."""

from pathlib import Path

import uvicorn

from maywant.models.migrations import home_at
from maywant.models.settings import Settings
from maywant.service.http.keys import load_keys
from maywant.storefront.app import create_app


def run(path: Path, settings: Settings, *, api_url: str, host: str, port: int) -> None:
    # Given its own key, the storefront needs no access to the home or to the admin key.
    given = settings.api_key
    key = given.get_secret_value() if given else load_keys(home_at(path, settings), settings).api
    print(f"The storefront is on http://{host}:{port}", flush=True)
    uvicorn.run(
        create_app(api_url, key),
        host=host,
        port=port,
        access_log=False,  # addresses hold what shoppers typed
        log_level="warning",
        server_header=False,
        ws="none",
    )
