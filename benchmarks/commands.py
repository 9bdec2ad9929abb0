"""Times each command on one shop, and leaves a trained home for the serving benchmark."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import polars as pl
import psutil

from benchmarks.shops import SIZES, folder_of
from benchmarks.timing import say


def timed(what: str, *arguments: object) -> float:
    """Prints seconds, and the peak memory of the command with all its processes."""
    command = [sys.executable, "-m", "maywant", *map(str, arguments)]
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while True:
        with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            if process.wait(0.5):
                raise SystemExit(f"{what} failed")
            break
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(it.memory_full_info().pss for it in family))
    seconds = time.perf_counter() - began
    say(what, f"{seconds:.2f} s" + (f", {peak / 1e9:.1f} GB" if peak else ""))
    return seconds


def main(shop: str, work: str) -> None:
    folder = folder_of(shop, work)
    data, home = folder / "data", folder / "home"
    shutil.rmtree(folder, ignore_errors=True)
    print(f"Commands, {shop}")
    timed("--help", "--help")
    if shop in SIZES:
        sizes = (f"--{name}={size}" for name, size in SIZES[shop].items())
        timed("simulate", "simulate", data, *sizes)
    else:
        shutil.copytree(Path(shop), data, copy_function=shutil.copyfile).chmod(0o700)
    timed("check", "check", data)

    events_file, whole = data / "events.parquet", folder / "events.parquet"
    events = pl.scan_parquet(events_file.rename(whole))
    yesterday = pl.col("timestamp").max() - timedelta(days=1)
    events.filter(pl.col("timestamp") < yesterday).sink_parquet(events_file)
    full = timed("train", "train", data, "--home", home)
    whole.replace(events_file)
    daily = timed("train again, with one more day", "train", "--home", home)
    say("  as a share of a full training", f"{daily / full:.2f}")
    timed("topics", "topics", "--home", home)
    timed("releases", "releases", "--home", home)
    timed("report", "report", "--home", home)
    for kind in ("cards", "items", "similar"):
        timed(f"export {kind}", "export", kind, folder / "export.parquet", "--home", home)
    if shop == "small":  # it is another training, so its cost at any size is known
        timed("evaluate", "evaluate", data, "--output", folder / "evaluation")


if __name__ == "__main__":
    main(*sys.argv[1:])
