"""Shows what the trainer is doing: bars on a terminal, a line for each stage in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console


class Progress:
    def __init__(self, *, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False)

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)

    @contextmanager
    def stage(self, title: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
        began = time.perf_counter()
        columns = (*progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn())
        is_log = not self._console.is_terminal
        with progress.Progress(
            *columns, console=self._console, transient=True, disable=is_log
        ) as bars:
            bar = bars.add_task(title, total=steps)
            yield lambda: bars.advance(bar)
        self.say(f"{title}: {time.perf_counter() - began:.1f} s")
