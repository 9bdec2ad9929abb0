"""How the trainer shares the machine."""

import os
from typing import Final

CORES: Final = min(os.cpu_count() or 1, 16)
# Two graphs are learned at once, and more threads than cores only spin.
HALF_THE_CORES: Final = max(CORES // 2, 1)
