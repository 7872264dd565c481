"""Finding a folder for compiled code, even if neither the package nor the user's home can be written."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir

import numba

from cemt.errors import InputError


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
