"""Fits a network in several processes."""

from concurrent.futures import as_completed
from pathlib import Path
from tempfile import TemporaryDirectory

from maywant.offline.execution.workers import call, processes
from maywant.offline.learning.jobs import FitJob


def fit_in_processes(job: FitJob, count: int) -> None:
    """They meet through a file: torchrun's store would listen on every interface."""
    with TemporaryDirectory() as folder, processes(count) as pool:
        function, meeting = (
            "maywant.offline.learning.fitting:fit_as_one_of",
            Path(folder) / "meeting",
        )
        ranks = [pool.submit(call, function, job, rank, count, meeting) for rank in range(count)]
        for rank in as_completed(ranks):
            rank.result()
