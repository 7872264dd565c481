"""Fitting work into the GPU's memory, and launching kernels."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import cuda

from cemt.ops import ragged
from cemt.ops.ragged import Ragged, offsets_of

BLOCK = 128
MAX_THREADS = 1 << 18  # about as many as an H100 holds at once
MAX_BYTES = 1 << 40
_SHARE = 0.4  # of the free memory for a batch, and as much for its scratch space

device = cuda.jit(device=True)
kernel = cuda.jit(cache=True)
row_of = cuda.jit(device=True, inline="always")(ragged.row_of.py_func)  # Only inlined code may return a view.


def memory_budget() -> int:
    """Return how many bytes of the GPU's free memory a batch, or its scratch space, may take."""
    return int(min(_SHARE * cuda.current_context().get_memory_info().free, MAX_BYTES))


def batches(sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield (start, stop) ranges of items that fit in memory together, given the bytes of each item.

    An item that is too large forms a batch alone.
    """
    ends = offsets_of(sizes)
    budget = memory_budget()
    start = 0
    while start < len(sizes):
        stop = max(int(ends.searchsorted(ends[start] + budget, "right")) - 1, start + 1)
        yield start, stop
        start = stop


def threads_for(items: int, scratch_bytes: int = 0) -> int:
    """Return how many threads to launch: one an item, as far as the scratch space that each needs allows."""
    limit = memory_budget() // int(scratch_bytes) if scratch_bytes else MAX_THREADS
    return max(1, min(int(items), MAX_THREADS, limit))


def launch(function: Any, threads: int, *arguments: Any) -> None:
    """Run a kernel on at most `threads` threads: full blocks, or one small block."""
    block = min(threads, BLOCK)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Grid size")  # Small inputs are ordinary.
        function[threads // block, block](*arguments)


def send(*arrays: np.ndarray) -> tuple[Any, ...]:
    """Copy arrays to the GPU."""
    return tuple(cuda.to_device(array) for array in arrays)


def send_rows(sentences: Ragged, start: int, stop: int) -> tuple[Any, ...]:
    """Copy the tokens and offsets of the sentences `start:stop` to the GPU."""
    offsets = sentences.offsets[start : stop + 1]
    return send(sentences.tokens[offsets[0] : offsets[-1]], offsets - offsets[0])


@kernel
def fill_kernel(array: np.ndarray, value: int) -> None:
    """Set every element to the value."""
    for i in range(cuda.grid(1), len(array), cuda.gridsize(1)):
        array[i] = value


def full(size: int, value: int, dtype: type) -> Any:
    """Allocate an array on the GPU that is filled with one value, like `np.full`."""
    array = cuda.device_array(size, dtype)
    launch(fill_kernel, threads_for(size), array, value)
    return array


def run_trial_kernel() -> None:
    """Compile a small kernel, run it and fetch its result. Raise whatever goes wrong.

    The cache is bypassed, as a cached kernel would hide a broken compiler.
    """

    @cuda.jit("void(int64[::1])")
    def trial_kernel(array: np.ndarray) -> None:
        array[cuda.grid(1)] = 1

    [array] = send(np.zeros(1, np.int64))
    launch(trial_kernel, 1, array)
    if array.copy_to_host()[0] != 1:
        raise RuntimeError("a trial kernel gave a wrong result")


@device
def row_at(offsets: np.ndarray, index: int) -> int:
    """Return the row that contains an index of the flat array, by binary search."""
    low = 0
    high = len(offsets) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if offsets[middle] <= index:
            low = middle
        else:
            high = middle
    return low
