import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="only Linux has affinity")
def test_the_core_count_heeds_affinity():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from maywant.offline.execution.cpu import CORES; print(CORES)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
