"""Runs chores again and again, each on a thread of its own."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from threading import Event, Thread

from maywant.service.monitoring.logs import log, log_error

Chore = Callable[[], None]


@contextmanager
def repeating(chores: Mapping[Chore, float]) -> Iterator[None]:
    """Each chore with its pause in seconds, until the block ends."""
    stop = Event()
    threads = [Thread(target=_repeat, args=(*it, stop), daemon=True) for it in chores.items()]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def attempt(chore: Chore, *, failed_before: bool = False) -> bool:
    """Whether it failed. Only a change is logged."""
    name = chore.__name__.strip("_").replace("_", " ")
    try:
        chore()
    except Exception as error:
        if not failed_before:
            log_error(f"{name} failed", error)
        return True
    if failed_before:
        log(f"{name} works again")
    return False


def _repeat(chore: Chore, seconds: float, stop: Event) -> None:
    failing = False
    while not stop.wait(seconds):
        failing = attempt(chore, failed_before=failing)
