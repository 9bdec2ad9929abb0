"""The trainer's other processes. torch gets its own, since it crashes beside faiss on macOS."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import threadpool_limits

from maywant.models.core.errors import SettingsError
from maywant.offline.execution.cpu import CORES

_MOST_LOCAL = 8


@dataclass(frozen=True)
class Workers:
    data: Executor
    torch: Executor

    def map[Result](
        self, stage: Callable[..., Result], jobs: Sequence[tuple[Any, ...]]
    ) -> list[Result]:
        return [future.result() for future in [self.submit(stage, *job) for job in jobs]]

    def submit[Result](self, stage: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self.data.submit(_on_one_thread, stage, *arguments)

    def with_torch(self, function: str, *arguments: Any) -> Future[Any]:
        """Run `module:name`, which is given as text so that this process never imports it."""
        return self.torch.submit(call, function, *arguments)


@contextmanager
def started(dask_address: str | None = None) -> Iterator[Workers]:
    with ExitStack() as stack:
        local = min(CORES, _MOST_LOCAL)
        data = stack.enter_context(_on_dask(dask_address) if dask_address else processes(local))
        # torch takes seconds to import. A fork server, as on Linux, does that once for all.
        multiprocessing.set_forkserver_preload(["torch", "torch._dynamo"])
        workers = Workers(data, stack.enter_context(processes(2, method=None)))
        warming = stack.enter_context(ThreadPoolExecutor(1))  # while the data is read
        for _ in range(2):
            warming.submit(workers.with_torch, "maywant.offline.learning.device:warm_up")
        yield workers


class _Pool(ProcessPoolExecutor):
    def submit(self, /, *arguments: Any, **named: Any) -> Future[Any]:
        """A process that this starts inherits the mask, so Ctrl-C cannot break into its start."""
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return super().submit(*arguments, **named)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def processes(count: int, method: str | None = "spawn") -> Iterator[Executor]:
    context = multiprocessing.get_context(method)
    lifeline, held = context.Pipe(duplex=False)
    pool = _Pool(count, context, _live_while_open, (lifeline,))
    try:
        yield pool
        pool.shutdown(cancel_futures=True)
    finally:
        held.close()


@contextmanager
def _on_dask(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client

        client = Client(address, set_as_default=False)
    except ImportError:
        raise SettingsError('dask_address needs the extra: pip install ".[dask]"') from None
    except OSError as error:
        raise SettingsError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)


def _live_while_open(lifeline: Connection) -> None:
    """End with the trainer, however it ends, and leave Ctrl-C to it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        lifeline.poll(None)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _on_one_thread[Result](stage: Callable[..., Result], *arguments: Any) -> Result:
    with threadpool_limits(1):
        return stage(*arguments)


def call(function: str, *arguments: Any) -> Any:
    module, name = function.split(":")
    return getattr(import_module(module), name)(*arguments)
