"""Numba's disk cache of compiled kernels: where it is, and loading from it quickly."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from cemt.errors import InputError


class QuickCache(FunctionCache):
    """A kernel's cache that loads machine code without first setting up the compiler.

    Numba's own imports all that it could compile, and SciPy, which is a third of a short command's time. The
    compiler still does that for itself if a kernel is not in the cache.
    """

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        target_context.refresh = lambda: None  # Numba holds its compiler lock meanwhile.
        try:
            return super().load_overload(signature, target_context)
        finally:
            del target_context.refresh


def ensure_cache() -> None:
    """Make sure that Numba can cache compiled kernels, if need be in a private temporary folder."""
    with suppress(RuntimeError):
        numba.njit(cache=True)(ensure_cache)  # This finds Numba's own places, and compiles nothing.
        return
    folder = Path(gettempdir(), f"cemt-kernels-{os.getuid()}")
    with suppress(OSError):
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:  # Code runs from it.
            os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = str(folder)
            return
    raise InputError("There is no place for compiled code. Set NUMBA_CACHE_DIR to a folder of your own.")
