import os
import re
import subprocess
import sys
from pathlib import Path

WATCHED_IMPORT = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
import maywant.models.core.runtime
"""


def test_telemetry_is_off_before_onnx_runtime_loads():
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    printed = subprocess.check_output([sys.executable, "-c", WATCHED_IMPORT], env=environment)
    assert printed.strip() == b"1"


def test_no_other_module_imports_onnx_runtime():
    root = Path(__file__).parents[3]
    importers = [
        path.relative_to(root).as_posix()
        for package in ("models", "offline", "service", "maywant", "benchmarks")
        for path in (root / package).rglob("*.py")
        if re.search(r"^\s*(import|from) onnxruntime", path.read_text(), re.MULTILINE)
    ]
    assert importers == ["models/core/runtime.py"]
