"""Choosing between the CPU and a CUDA GPU for the kernels."""

import ctypes
import logging
import os
import warnings
from functools import cache
from importlib.util import find_spec

import numba
import numpy as np

from cemt.errors import InputError

NO_GPU = "no CUDA GPU was found. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
_NOT_INSTALLED = "numba-cuda is not installed. Run `pip install '.[cuda]'` in cemt's folder"

log = logging.getLogger("cemt")


@cache
def resolve_device(device: str) -> str:
    """Return `cpu` or `cuda`. `auto` takes a GPU that can run the kernels; `cuda` without one is an error."""
    check_device_name(device)
    if device == "cpu" or (device == "auto" and not _has_driver()):
        return "cpu"
    problem = _cuda_problem()
    return choose_device(device, problem, warn=problem not in (NO_GPU, _NOT_INSTALLED))


def check_device_name(device: str) -> None:
    """Raise an InputError unless the device is `auto`, `cpu` or `cuda`."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"The device must be auto, cpu or cuda, not {device!r}.")


def choose_device(device: str, problem: str | None, *, warn: bool) -> str:
    """Return `cuda` if there is no problem. Otherwise `auto` gives `cpu`, and `cuda` is an error.

    Args:
        problem: why the GPU cannot be used and what to do about it, without a final full stop.
        warn: whether `auto` reports the problem.
    """
    if problem is None:
        return "cuda"
    if device == "cuda":
        raise InputError(f"The device is cuda, but {problem}, or choose the device cpu.")
    if warn:
        log.warning(f"The CPU is used, because {problem}, or choose the device cpu.")
    return "cpu"


def first_sentence(message: object) -> str:
    """Shorten a library's error or warning, to quote it within a sentence."""
    line = str(message).strip().partition("\n")[0]
    return line.partition(". ")[0].rstrip(".: ") or type(message).__name__


def _has_driver() -> bool:
    """Look for the driver's library. Importing Numba's CUDA target takes a quarter of a short command."""
    try:
        return bool(
            numba.config.ENABLE_CUDASIM or ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
        )
    except OSError:
        return False


@cache
def _cuda_problem() -> str | None:
    """Return why the kernels cannot run on a GPU and what to do about it, or None if they can.

    `cuda.is_available()` says only that the driver starts. Whether the GPU, the driver, CUDA's libraries,
    Numba and NumPy work together shows when a kernel is compiled and run, so that is tried.
    """
    if find_spec("numba_cuda") is None:
        return _NOT_INSTALLED
    try:
        with warnings.catch_warnings(action="ignore"):
            from numba import cuda

            if not cuda.is_available() and (failure := cuda.cuda_error()):
                if not _has_driver() or "NO_DEVICE" in failure or "NUMBA_DISABLE_CUDA" in failure:
                    return NO_GPU
                return f"the CUDA driver does not start: {first_sentence(failure)}. Check `nvidia-smi`"
            from cemt.ops.cuda.gpu import run_trial_kernel

            run_trial_kernel()
    except Exception as error:  # Each of those libraries has its own types.
        return f"numba-cuda cannot run a kernel: {first_sentence(error)}. {_remedy(error)}"
    return None


def _remedy(error: Exception) -> str:
    if "compute capability" in str(error):
        return "Use a newer GPU, or the builds of numba-cuda and torch for an older CUDA (`numba-cuda[cu12]`)"
    from_driver = type(error).__name__ == "CudaSupportError"  # It too is an ImportError.
    if isinstance(error, AttributeError | ImportError) and not from_driver:
        return (
            f"Beside Numba {numba.__version__} and NumPy {np.__version__} it is broken or incomplete. "
            "Run `pip install '.[cuda]'` in cemt's folder for versions that work together"
        )
    return (
        "Check with `nvidia-smi` that the GPU has free memory and that the driver supports numba-cuda's "
        "version of CUDA (13 for the cuda extra)"
    )
