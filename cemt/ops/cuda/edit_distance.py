"""Edit distance within lists: a thread for each pair of hypotheses.

Neighbouring threads share their pattern, whose small hash table stays in the cache, and read the words of
neighbouring texts from one row of a transposed copy.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import cuda

from cemt.ops import centres, edit_distance, hashing
from cemt.ops.cuda.gpu import batches, device, kernel, launch, row_at, row_of, send, send_rows, threads_for
from cemt.ops.edit_distance import ALL, ONE, ZERO
from cemt.ops.ragged import Ragged, Rows, offsets_of

_SLOTS = 128  # for the 64 words of a block

advance = device(edit_distance.advance.py_func)
count_bits = device(edit_distance.count_bits.py_func)
argmin = device(centres.argmin.py_func)
probe = device(hashing.probe.py_func)


@kernel
def index_kernel(hypotheses: Rows, texts: np.ndarray, slots: np.ndarray, masks: np.ndarray) -> None:
    """Build a hash table for each 64-word block of each hypothesis, and the transposed copy `texts`.

    A slot leads from a word to its first position in the block. The mask there has a bit for all its
    positions.
    """
    for h in range(cuda.grid(1), len(slots), cuda.gridsize(1)):
        words = row_of(hypotheses, h)
        first = hypotheses[1][h]
        for top in range(0, len(words), 64):
            table = slots[h, top >> 6]
            block = words[top : top + 64]
            for slot in range(_SLOTS):
                table[slot] = -1
            for i in range(len(block)):
                slot = probe(table, block, block[i])
                if table[slot] < 0:
                    table[slot] = i
                    masks[first + top + i] = ZERO
                masks[first + top + np.int64(table[slot])] |= ONE << np.uint64(i)
                texts[top + i, h] = block[i]


@device
def _distance(
    pattern: np.ndarray, slots: np.ndarray, masks: np.ndarray, text: np.ndarray, carries: np.ndarray
) -> int:
    """Return the edit distance, block by block. `carries` holds the horizontal differences between blocks."""
    distance = len(text)
    for top in range(0, len(pattern), 64):
        table = slots[top >> 6]
        block = pattern[top : top + 64]
        up = ALL
        down = ZERO
        for j in range(len(text)):
            position = np.int64(table[probe(table, block, text[j])])
            equal = masks[top + position] if position >= 0 else ZERO
            carry = np.uint64(carries[j]) if top else ONE
            up, down, rise, fall = advance(equal, up, down, carry & ONE, carry >> ONE)
            if top + 64 < len(pattern):
                carries[j] = rise | fall << ONE
        mask = ALL >> np.uint64(64 - len(block))
        distance += count_bits(up & mask) - count_bits(down & mask)
    return distance


@kernel
def distances_kernel(
    hypotheses: Rows,
    texts: np.ndarray,
    slots: np.ndarray,
    masks: np.ndarray,
    lists: np.ndarray,
    carries: np.ndarray,
    matrices: Rows,
) -> None:
    """Compute each cell on or above a matrix's diagonal, and write its mirror image too."""
    out, cells = matrices
    offsets = hypotheses[1]
    for cell in range(cuda.grid(1), len(out), cuda.gridsize(1)):
        n = row_at(cells, cell)
        size = lists[n + 1] - lists[n]
        i, j = divmod(cell - cells[n], size)
        if i <= j:
            h, other = lists[n] + i, lists[n] + j
            text = texts[: offsets[other + 1] - offsets[other], other]
            out[cell] = out[cells[n] + j * size + i] = _distance(
                row_of(hypotheses, h), slots[h], masks[offsets[h] :], text, carries[:, cuda.grid(1)]
            )


@kernel
def totals_kernel(matrices: Rows, lists: np.ndarray, totals: np.ndarray) -> None:
    """Sum each hypothesis' distances. A matrix is symmetric, so each thread adds up a column."""
    for h in range(cuda.grid(1), len(totals), cuda.gridsize(1)):
        n = row_at(lists, h)
        matrix = row_of(matrices, n)
        size = lists[n + 1] - lists[n]
        total = np.int64(0)
        for i in range(size):
            total += np.int64(matrix[i * size + h - lists[n]])
        totals[h] = total


@kernel
def centres_kernel(matrices: Rows, lists: np.ndarray, totals: np.ndarray, out: np.ndarray) -> None:
    """Write each hypothesis' distance to its list's centre, and to its list's first hypothesis."""
    for h in range(cuda.grid(1), len(totals), cuda.gridsize(1)):
        n = row_at(lists, h)
        matrix = row_of(matrices, n)
        list_totals = totals[lists[n] : lists[n + 1]]
        out[0, h], out[1, h] = (
            matrix[argmin(list_totals) * len(list_totals) + h - lists[n]],
            matrix[h - lists[n]],
        )


def _matrices(hypotheses: Ragged, lists: np.ndarray) -> Iterator[tuple[int, int, Any, Any]]:
    """Yield for each batch its start and stop, and on the GPU its matrices and its lists' offsets."""
    sizes = np.diff(lists)
    longest = int(hypotheses.lengths.max(initial=1))
    blocks = -(-longest // 64)
    for start, stop in batches(sizes * (4 * sizes + 16 * longest + _SLOTS * blocks + 24)):
        if not (count := int(lists[stop] - lists[start])):
            continue
        sentences = send_rows(hypotheses, lists[start], lists[stop])
        cells = offsets_of(sizes[start:stop] ** 2)
        index = (
            cuda.device_array((longest, count), np.int32),
            cuda.device_array((count, blocks, _SLOTS), np.int8),
            cuda.device_array(len(sentences[0]), np.uint64),
        )
        launch(index_kernel, threads_for(count), sentences, *index)
        offsets, matrix_offsets = send(lists[start : stop + 1] - lists[start], cells)
        matrices = cuda.device_array(int(cells[-1]), np.int32), matrix_offsets
        threads = threads_for(cells[-1], longest)
        carries = cuda.device_array((longest, threads), np.uint8)
        launch(distances_kernel, threads, sentences, *index, offsets, carries, matrices)
        del sentences, index, carries
        yield start, stop, matrices, offsets


def list_edit_distances(hypotheses: Ragged, lists: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Compute the lists' flattened matrices of edit distances on the GPU. `cells` are their offsets."""
    distances = np.empty(cells[-1], np.int32)
    for start, stop, matrices, _ in _matrices(hypotheses, lists):
        matrices[0].copy_to_host(distances[cells[start] : cells[stop]])
    return distances


def centre_distances(hypotheses: Ragged, lists: np.ndarray) -> tuple[np.ndarray, ...]:
    """Compute on the GPU each hypothesis' distance summed over its list, to the centre, and to the first."""
    parts = [(np.empty(0, np.int64), *np.empty((2, 0), np.int32))]
    for start, stop, matrices, offsets in _matrices(hypotheses, lists):
        count = int(lists[stop] - lists[start])
        totals, out = cuda.device_array(count, np.int64), cuda.device_array((2, count), np.int32)
        launch(totals_kernel, threads_for(count), matrices, offsets, totals)
        launch(centres_kernel, threads_for(count), matrices, offsets, totals, out)
        parts.append((totals.copy_to_host(), *out.copy_to_host()))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
