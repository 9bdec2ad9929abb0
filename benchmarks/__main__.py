"""Runs every speed benchmark, each in a process of its own, since torch and faiss cannot share."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.shops import SIZES

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("shops", nargs="*", default=list(SIZES), help="simulated sizes or DATA folders")
parser.add_argument("--work", type=Path, help="keep the data and the homes here")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as temporary:
    work = arguments.work or temporary
    runs = [["networks"]]
    runs += [[part, shop, work] for shop in arguments.shops for part in ("commands", "serving")]
    runs += [[part, arguments.shops[0], work] for part in ("controls", "stress")]
    if {"small", "large"} <= set(arguments.shops):
        runs.append(["scaling", "small", "large", work])
    for part, *rest in runs:
        subprocess.run([sys.executable, "-m", f"benchmarks.{part}", *rest], check=True)
