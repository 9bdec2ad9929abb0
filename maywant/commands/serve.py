"""`maywant serve`."""

from pathlib import Path

from maywant.models.migrations import open_home
from maywant.models.settings import Settings
from maywant.service.http.keys import load_keys
from maywant.service.server import check_servable, serve


def run(path: Path, settings: Settings) -> None:
    home = open_home(path, settings)
    check_servable(home, settings)
    load_keys(home, settings)
    print(f"Serving on http://{settings.host}:{settings.port}", flush=True)
    if not (settings.api_key and settings.admin_key):
        print(f"The generated keys are in {home.keys_file}", flush=True)
    serve(home, settings)
