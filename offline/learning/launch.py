"""Fits a network in several processes, under torchrun."""

import subprocess
import sys

from maywant.models.core.errors import MaywantError
from maywant.offline.learning.jobs import FitJob


def torchrun_command(job: FitJob, processes: int) -> list[str]:
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return [*torchrun, *loopback, "-m", "maywant.offline.learning.fitting", job.model_dump_json()]


def fit_under_torchrun(job: FitJob, processes: int) -> None:
    done = subprocess.run(torchrun_command(job, processes), capture_output=True, text=True)
    if done.returncode:
        raise MaywantError(f"torchrun failed to train {job.task}:\n{done.stderr[-2_000:]}")
