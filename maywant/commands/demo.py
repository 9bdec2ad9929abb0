"""`maywant demo`."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import orjson
import polars as pl

from maywant.commands import simulate, train
from maywant.models.core.errors import HomeError, MaywantError, SettingsError
from maywant.models.migrations import open_home
from maywant.models.settings import Settings
from maywant.models.storage.home import Home
from maywant.offline.simulator import MISSIONS
from maywant.offline.training.trainer import remembered_data
from maywant.service.http.keys import load_keys

_HOST = "127.0.0.1"
_DATA = "simulated-shop"
_EVENTS, _EFFORT = 15_000, 0.25  # enough for so simple a shop

Server = subprocess.Popen[bytes]


def run(path: Path | None, port: int) -> None:
    for wanted in (port, port + 1):
        _check_free(wanted)
    # A real shop's settings, above all its Redis, must not receive made-up events.
    for name in [name for name in os.environ if name.upper().startswith("MAYWANT_")]:
        del os.environ[name]
    # SIGINT too, since a script's background job starts with it ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        path = path or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="maywant-")))
        home = open_home(path.resolve())
        prepare(home)
        api_url, storefront_url = f"http://{_HOST}:{port}", f"http://{_HOST}:{port + 1}"
        servers = [
            stack.enter_context(_running(home, "serve", port)),
            stack.enter_context(_running(home, "storefront", port + 1, "--api-url", api_url)),
        ]
        while not (_answers(f"{api_url}/readyz") and _answers(f"{storefront_url}/healthz")):
            _watch(servers)
        print(welcome(home, api_url, storefront_url), flush=True)
        while True:
            _watch(servers)


def prepare(home: Home) -> None:
    """Simulate a shop inside `home` and train on it, unless an earlier demo has."""
    data = home.path.resolve() / _DATA
    is_ours = data.is_dir() and remembered_data(home) in (None, data)
    if not is_ours and any(home.path.glob("[!.]*")):
        raise HomeError(f"{home.path} holds other files. Give the demo a new or empty folder.")
    if not home.registry().active:
        home.path.mkdir(0o700, parents=True, exist_ok=True)
        shutil.rmtree(data, ignore_errors=True)
        simulate.run(data, events=_EVENTS)
        train.run(data, home.path, lambda _: Settings(effort=_EFFORT), full=True)


def welcome(home: Home, api_url: str, storefront_url: str) -> str:
    """The addresses, and requests to paste that follow one shopper on a mission."""
    keys = load_keys(home, Settings())
    events = pl.read_parquet(home.path / _DATA / "events.parquet")
    items = pl.read_parquet(home.path / _DATA / "items.parquet")
    product, query, *_ = MISSIONS[1]
    on_sale = items.filter("in_stock", pl.col("title").str.to_lowercase().str.ends_with(product))
    clicks = events.filter(action="click").join(on_sale, on="item_id").sort("timestamp")
    click = clicks.row(-1, named=True)
    shopper, item = click["user_id"], click["item_id"]

    def curl(path: str, **body: object) -> str:
        key = f"Authorization: Bearer {keys.api}"
        words = [f"{api_url}/v1/{path}", "-H", key, "-d", orjson.dumps(body).decode()]
        return shlex.join(["curl", *words])

    return f"""
The simulated shop is open. Ctrl-C closes it.

  Storefront  {storefront_url}
  Console     {api_url}/console
  Admin key   {keys.admin}

What may someone want who has just looked at the {click["title"]}?
{curl("suggestions", history=[{"action": "click", "item_id": item}])}

Items for "{query}", ranked for shopper {shopper}:
{curl("recommendations", user_id=shopper, query=query, k=3)}

The chance that this shopper buys the {product} after clicking it:
{curl("cvr", user_id=shopper, item_ids=[item])}
"""


def _check_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise SettingsError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. "
            "The demo needs two free ports in a row; choose the first with --port."
        ) from None


@contextmanager
def _running(home: Home, command: str, port: int, *options: str) -> Iterator[Server]:
    arguments = [command, "--home", str(home.path), "--port", str(port), *options]
    # It starts in the home, since the current folder may have a real shop's maywant.toml.
    with subprocess.Popen(
        [sys.executable, "-m", "maywant", *arguments], cwd=home.path, stdout=subprocess.DEVNULL
    ) as server:
        try:
            yield server
        finally:
            server.terminate()
            server.wait()


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def _watch(servers: list[Server]) -> None:
    time.sleep(0.2)
    if any(server.poll() is not None for server in servers):
        raise MaywantError("One of the demo's servers has stopped, so the demo ends.")
