"""Fitting work to the card, and launching it."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import cuda

from cemt.ops import ragged
from cemt.ops.ragged import Ragged, offsets_of

BLOCK = 128
MOST_THREADS = 1 << 18  # about as many as an H100 holds at once
MOST_BYTES = 1 << 40
_SHARE = 0.4  # of the free memory for a batch, and as much for its scratch space

device = cuda.jit(device=True)
kernel = cuda.jit(cache=True)
row_of = cuda.jit(device=True, inline="always")(ragged.row_of.py_func)  # Only inlined code may return a view.


def room() -> int:
    """The bytes that one use may take."""
    return int(min(_SHARE * cuda.current_context().get_memory_info().free, MOST_BYTES))


def batches(sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Runs of items that fit together, given the bytes of each. One that does not fit goes alone."""
    ends, most, start = offsets_of(sizes), room(), 0
    while start < len(sizes):
        stop = max(int(ends.searchsorted(ends[start] + most, "right")) - 1, start + 1)
        yield start, stop
        start = stop


def threads_for(items: int, scratch_bytes: int = 0) -> int:
    """Enough threads for the items, as far as the scratch space that each needs allows."""
    most = room() // int(scratch_bytes) if scratch_bytes else MOST_THREADS
    return max(1, min(int(items), MOST_THREADS, most))


def launch(function: Any, threads: int, *arguments: Any) -> None:
    """Run at most `threads` threads: whole blocks, or one small block."""
    block = min(threads, BLOCK)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Grid size")  # Small inputs are ordinary.
        function[threads // block, block](*arguments)


def send(*arrays: np.ndarray) -> tuple[Any, ...]:
    return tuple(cuda.to_device(array) for array in arrays)


def send_rows(sentences: Ragged, start: int, stop: int) -> tuple[Any, ...]:
    offsets = sentences.offsets[start : stop + 1]
    return send(sentences.tokens[offsets[0] : offsets[-1]], offsets - offsets[0])


@kernel
def fill_kernel(array: np.ndarray, value: int) -> None:
    for i in range(cuda.grid(1), len(array), cuda.gridsize(1)):
        array[i] = value


def full(size: int, value: int, kind: type) -> Any:
    array = cuda.device_array(size, kind)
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
def row_at(offsets: np.ndarray, place: int) -> int:
    """The row that holds a place of the flat array."""
    low, high = 0, len(offsets) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if offsets[middle] <= place:
            low = middle
        else:
            high = middle
    return low
