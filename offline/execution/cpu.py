"""How the trainer shares the machine."""

from typing import Final

from joblib import cpu_count

CORES: Final[int] = min(cpu_count(), 16)  # which heeds affinity and a container's quota
# Two graphs are learned at once, and more threads than cores only spin.
HALF_THE_CORES: Final = max(CORES // 2, 1)
