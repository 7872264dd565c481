"""Tuning the interpreter and the memory allocator.

The settings hold for a whole process, so only the `cemt` program makes them. Any code may release memory.
"""

import ctypes
import gc
import os
import sys
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def tune_process() -> None:
    """Make the settings. Call it before Arrow is imported, and before threads start."""
    gc.set_threshold(100_000)  # The default spends much of the imports' time on collecting.
    sys.setswitchinterval(0.0002)  # A thread that comes back from a kernel waits this long for the GIL.
    if "MALLOC_ARENA_MAX" not in os.environ and (mallopt := _glibc("mallopt")):
        # All threads and libraries reuse each other's freed arrays. Fresh pages are slow to get.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def release_freed_memory() -> None:
    """Have glibc give back the holes that arrays of ever new sizes leave in its heap."""
    if trim := _glibc("malloc_trim"):
        trim(0)


def _glibc(function: str) -> Any:
    """Return a function of the C library, or None on a system that lacks it."""
    return getattr(ctypes.CDLL(None), function, None) if sys.platform == "linux" else None
