"""Has freed memory given back. Left alone, glibc lets each thread keep what it once needed."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_KEPT_BYTES = 4 * 2**20  # more than a request needs


def keep_heaps_small() -> None:
    """From now on large blocks, and free space at a heap's end, go back at once."""
    if _GLIBC:
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            _GLIBC.mallopt(option, _KEPT_BYTES)


def trim_heaps() -> None:
    """Give back the gaps inside the heaps."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
