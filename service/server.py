"""Runs the app under uvicorn, in one process or several."""

import gc
import multiprocessing
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Thread
from typing import Any

import orjson
import uvicorn
from pydantic import SecretStr
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from maywant.models.controls.in_force import Controls
from maywant.models.core.errors import HomeError, SettingsError, StoreError, UnreachableError
from maywant.models.core.limits import MAX_HEAD_BYTES
from maywant.models.migrations import home_at
from maywant.models.releases.manifest import verified_folder
from maywant.models.settings import Settings
from maywant.models.storage.event_log import EventLog
from maywant.models.storage.home import Home
from maywant.service.monitoring.logs import log
from maywant.service.store import open_store
from maywant.service.worker.memory import keep_heaps_small

_HANDOVER = "_MAYWANT_WORKER"


class BoundedHead(HttpToolsProtocol):
    """uvicorn's own would buffer a request line or a header of any length, with no key needed."""

    _buffered = 0

    def on_headers_complete(self) -> None:
        self._buffered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._buffered = 0
        super().on_body(body)

    def data_received(self, data: bytes | memoryview) -> None:
        self._buffered += len(data)
        super().data_received(data)
        if self._buffered > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are larger than {MAX_HEAD_BYTES:,} bytes.")


def serve(home: Home, settings: Settings) -> None:
    # Workers are new processes, which start from this.
    os.environ[_HANDOVER] = orjson.dumps([str(home.path), dict(settings)], _revealed).decode()
    with ExitStack() as stack:
        if settings.workers > 1:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="maywant-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            "maywant.service.server:worker",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            access_log=False,  # paths hold shoppers' ids
            log_level="warning",
            server_header=False,
            proxy_headers=False,
            ws="none",
            # By name: a worker that imported this first would miss the supervisor's 5 s check.
            http="maywant.service.server:BoundedHead",
            timeout_graceful_shutdown=30,
        )


def worker() -> Any:
    from threadpoolctl import threadpool_limits

    from maywant.service.app import create_app

    path, values = orjson.loads(os.environ[_HANDOVER])
    settings = Settings.model_validate(values)
    app = create_app(home_at(Path(path), settings), settings)
    threadpool_limits(1)
    keep_heaps_small()
    # A request that gives up the GIL for a moment must not then wait 5 ms behind a chore.
    sys.setswitchinterval(0.00003)
    # Otherwise each full collection walks every imported object, in the middle of some request.
    gc.freeze()
    if supervisor := multiprocessing.parent_process():
        Thread(target=_end_after, args=[supervisor], daemon=True).start()
    return app


def _end_after(supervisor: multiprocessing.process.BaseProcess) -> None:
    """Workers that outlived a killed supervisor would keep its successor from the port."""
    supervisor.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _revealed(secret: SecretStr) -> str:
    return secret.get_secret_value()


def check_servable(home: Home, settings: Settings) -> None:
    """Say in one line what each worker would otherwise die of."""
    if home.shares_no_folder and not settings.redis_url:
        raise SettingsError("With database_url and storage_url, replicas also need one redis_url.")
    check_releases(home)
    Controls(home).current()
    with suppress(UnreachableError):
        EventLog(home).position()
    with closing(open_store(home, settings)) as store:
        try:
            store.state()
            if not store.claim(home.database.home_id):
                raise SettingsError(
                    f"The Redis keys under {settings.redis_prefix!r} belong to another home. "
                    "Set another redis_prefix, or delete them if that home is gone."
                )
            for risk in store.risks():
                log("store at risk", advice=risk)
        except StoreError as error:
            log("starting without the store", error=str(error))


def check_releases(home: Home) -> None:
    problems = []
    for release in reversed(home.registry().activations):
        try:
            verified_folder(home, release)
            return
        except HomeError as error:
            problems.append(str(error))
    raise HomeError(
        " ".join(problems) or f"{home.path} has no release. Run `maywant train DATA` first."
    )
