"""CUDA launchers for the inner functions that the CPU's kernels use.

Each thread takes one pair of sentences, or one target word, at a time and strides over the grid.
Scratch space has a column for each thread, so that neighbouring threads touch neighbouring memory.
"""

import warnings
from typing import Any

import numpy as np
from numba import cuda

from cemt.ops import alignment, edit_distance, hashing, model1, ragged
from cemt.ops.edit_distance import ALL, ONE, ZERO
from cemt.ops.ragged import Ragged, Rows

BLOCK = 128
MOST_THREADS = 1 << 18
_SCRATCH_BYTES = 1 << 30

_device = cuda.jit(device=True)
_kernel = cuda.jit(cache=True)

advance = _device(edit_distance.advance.py_func)
count_bits = _device(edit_distance.count_bits.py_func)
align_pair = _device(alignment.align_pair.py_func)
probe = _device(hashing.probe.py_func)
row_of = cuda.jit(device=True, inline="always")(ragged.row_of.py_func)  # Only inlined code may return a view.
share = _device(model1.share.py_func)


def _threads(items: int, scratch_bytes: int = 1) -> int:
    """Enough threads for the items, as far as the scratch space that each needs allows."""
    return max(1, min(int(items), MOST_THREADS, _SCRATCH_BYTES // max(int(scratch_bytes), 1)))


def _launch(kernel: Any, threads: int, *arguments: Any) -> None:
    """Run at most `threads` threads: whole blocks, or one small block."""
    block = min(threads, BLOCK)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Grid size")  # Small inputs are ordinary.
        kernel[threads // block, block](*arguments)


def _send(*arrays: np.ndarray) -> tuple[Any, ...]:
    return tuple(cuda.to_device(array) for array in arrays)


@_device
def _row_at(offsets: np.ndarray, place: int) -> int:
    """The row that holds a place of the flat array."""
    low, high = 0, len(offsets) - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if offsets[middle] <= place:
            low = middle
        else:
            high = middle
    return low


@_device
def _distance(pattern: np.ndarray, text: np.ndarray, carries: np.ndarray) -> int:
    """Block by block, with the horizontal differences between blocks kept in `carries`."""
    distance = len(text)
    for top in range(0, len(pattern), 64):
        height, up, down = min(64, len(pattern) - top), ALL, ZERO
        for j in range(len(text)):
            equal, word = ZERO, text[j]
            for i in range(height):
                equal |= np.uint64(pattern[top + i] == word) << np.uint64(i)
            carry = np.uint64(carries[j]) if top else ONE
            up, down, rise, fall = advance(equal, up, down, carry & ONE, carry >> ONE)
            if top + 64 < len(pattern):
                carries[j] = rise | fall << ONE
        mask = ALL >> np.uint64(64 - height)
        distance += count_bits(up & mask) - count_bits(down & mask)
    return distance


@_kernel
def distances_kernel(
    hypotheses: Rows, lists: np.ndarray, cells: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    for cell in range(cuda.grid(1), len(out), cuda.gridsize(1)):
        n = _row_at(cells, cell)
        size = lists[n + 1] - lists[n]
        i, j = divmod(cell - cells[n], size)
        if i <= j:
            pattern, text = row_of(hypotheses, lists[n] + i), row_of(hypotheses, lists[n] + j)
            out[cell] = out[cells[n] + j * size + i] = _distance(pattern, text, scratch[:, cuda.grid(1)])


def list_edit_distances(hypotheses: Ragged, lists: np.ndarray, cells: np.ndarray) -> np.ndarray:
    longest = int(hypotheses.lengths.max(initial=1))
    threads = _threads(cells[-1], longest)
    scratch, out = (
        cuda.device_array((longest, threads), np.uint8),
        cuda.device_array(int(cells[-1]), np.int32),
    )
    _launch(distances_kernel, threads, _send(*hypotheses.arrays), *_send(lists, cells), scratch, out)
    return out.copy_to_host()


@_kernel
def align_kernel(
    hypotheses: Rows,
    references: Rows,
    pairs: np.ndarray,
    scratch: np.ndarray,
    scores: np.ndarray,
    matched: Rows,
) -> None:
    for n in range(cuda.grid(1), pairs.shape[1], cuda.gridsize(1)):
        hypothesis, reference = row_of(hypotheses, pairs[0, n]), row_of(references, pairs[1, n])
        scores[0, n], scores[1, n] = align_pair(
            hypothesis, reference, scratch[:, cuda.grid(1)], 0, row_of(matched, n)
        )


def align(
    hypotheses: Ragged, references: Ragged, pairs: np.ndarray, table_size: int, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    threads = _threads(pairs.shape[1], 4 * table_size)
    scratch = cuda.device_array((table_size, threads), np.int32)
    scores, marks = cuda.device_array(pairs.shape, np.int32), cuda.device_array(int(offsets[-1]), np.int8)
    sentences = _send(*hypotheses.arrays), _send(*references.arrays)
    _launch(align_kernel, threads, *sentences, *_send(pairs), scratch, scores, (marks, *_send(offsets)))
    return scores.copy_to_host(), marks.copy_to_host()


@_kernel
def expect_kernel(
    source: Rows,
    target: Rows,
    slots: np.ndarray,
    keys: np.ndarray,
    table: np.ndarray,
    shares: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for place in range(cuda.grid(1), len(target[0]), cuda.gridsize(1)):
        words = row_of(source, _row_at(target[1], place))
        cells = scratch[: len(words), cuda.grid(1)]
        for i in range(len(words)):
            cells[i] = slots[probe(slots, keys, np.int64(target[0][place]) << 32 | words[i])]
        part = share(table, cells)
        for i in range(len(words)):
            cuda.atomic.add(shares, cells[i], part)


@_kernel
def count_kernel(sources: np.ndarray, table: np.ndarray, shares: np.ndarray, totals: np.ndarray) -> None:
    for cell in range(cuda.grid(1), len(table), cuda.gridsize(1)):
        table[cell] *= shares[cell]
        cuda.atomic.add(totals, sources[cell], table[cell])


@_kernel
def normalise_kernel(sources: np.ndarray, table: np.ndarray, shares: np.ndarray, totals: np.ndarray) -> None:
    for cell in range(cuda.grid(1), len(table), cuda.gridsize(1)):
        table[cell] /= totals[sources[cell]]
        shares[cell] = 0.0


def train_model1(
    source: Ragged, target: Ragged, table: model1.TranslationTable, words: int, iterations: int
) -> None:
    """Improve the table's probabilities in place. They stay on the device between iterations."""
    if not len(table.probabilities):
        return
    longest = int(source.lengths.max())
    threads = _threads(len(target.tokens), 4 * longest)
    scratch = cuda.device_array((longest, threads), np.int32)
    corpus = _send(*source.arrays), _send(*target.arrays), *_send(table.index.slots, table.index.keys)
    sources, probabilities, shares = _send(
        table.cells.tokens, table.probabilities, np.zeros_like(table.probabilities)
    )
    for _ in range(iterations):
        _launch(expect_kernel, threads, *corpus, probabilities, shares, scratch)
        totals = cuda.to_device(np.zeros(words))
        for step in count_kernel, normalise_kernel:
            _launch(step, _threads(len(table.probabilities)), sources, probabilities, shares, totals)
    probabilities.copy_to_host(table.probabilities)
