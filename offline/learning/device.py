"""Where torch computes, and that it does so repeatably."""

import os

import torch


def warm_up() -> None:
    """The first optimiser imports much of torch, which takes seconds."""
    torch.optim.Adam([torch.zeros(1)]).step()


def prepare(seed: int, threads: int) -> torch.device:
    """A GPU if there is one (where several train together, one for each process), else the CPU."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.manual_seed(seed)
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
