"""Alignment: a thread for each pair of sentences."""

import numpy as np
from numba import cuda

from cemt.ops import alignment
from cemt.ops.alignment import MATCH
from cemt.ops.cuda.gpu import batches, device, kernel, launch, row_of, send, threads_for
from cemt.ops.ragged import Ragged, Rows

fill_cell = device(alignment.fill_cell.py_func)
step_back = device(alignment.step_back.py_func)


@device
def _fill_table(
    hypothesis: np.ndarray, reference: np.ndarray, cells: np.ndarray, pointers: np.ndarray
) -> None:
    """Fill in one pair's backpointers, keeping a single row of cells."""
    width = edit_cost = len(reference) + 1
    for j in range(width):
        cells[j] = j * edit_cost
    for i in range(len(hypothesis)):
        corner, cell, pointer = np.int32(i * edit_cost), np.int32((i + 1) * edit_cost), np.int32(0)
        pointers[i * width] = pointer
        for j in range(1, width):
            cell, pointer = fill_cell(
                corner, cells[j], cell, pointer, hypothesis[i] == reference[j - 1], edit_cost
            )
            corner, cells[j], pointers[i * width + j] = cells[j], cell, pointer


@kernel
def align_kernel(
    hypotheses: Rows,
    references: Rows,
    pairs: np.ndarray,
    cells: np.ndarray,
    tables: np.ndarray,
    scores: np.ndarray,
    matched: Rows,
) -> None:
    """Align each pair in its thread's column of the scratch space, then trace the backpointers."""
    for n in range(cuda.grid(1), pairs.shape[1], cuda.gridsize(1)):
        hypothesis, reference = row_of(hypotheses, pairs[0, n]), row_of(references, pairs[1, n])
        pointers = tables[:, cuda.grid(1)]
        marks = row_of(matched, n)
        _fill_table(hypothesis, reference, cells[:, cuda.grid(1)], pointers)
        column = len(reference)
        saved = 0
        matches = 0
        for i in range(len(hypothesis) - 1, -1, -1):
            pointer = pointers[i * (len(reference) + 1) + column]
            column, saved = step_back(pointer, column, saved)
            marks[i] = pointer & MATCH
            matches += pointer & MATCH
        scores[0, n] = len(hypothesis) + len(reference) - saved
        scores[1, n] = matches


def _align_batch(hypotheses: Ragged, references: Ragged, pairs: np.ndarray, offsets: np.ndarray) -> Rows:
    widths = references.lengths[pairs[1]] + 1
    width = int(widths.max())
    table = int((np.diff(offsets) * widths).max(initial=1))
    threads = threads_for(len(widths), 4 * (width + table))
    scratch = (cuda.device_array((size, threads), np.int32) for size in (width, table))
    scores, marks = cuda.device_array(pairs.shape, np.int32), cuda.device_array(int(offsets[-1]), np.int8)
    inputs = send(*hypotheses.arrays), send(*references.arrays), *send(pairs)
    launch(align_kernel, threads, *inputs, *scratch, scores, (marks, *send(offsets)))
    return scores.copy_to_host(), marks.copy_to_host()


def align(hypotheses: Ragged, references: Ragged, pairs: np.ndarray, offsets: np.ndarray) -> Rows:
    """Align pairs of sentences on the GPU, and return what `cemt.ops.alignment.align` does.

    If the pairs need several batches, each batch is sent with only the sentences that it uses.
    """
    ranges = list(batches(5 * np.diff(offsets) + 4 * references.lengths[pairs[1]] + 48))
    if len(ranges) == 1:
        return _align_batch(hypotheses, references, pairs, offsets)
    scores, marks = np.empty(pairs.shape, np.int32), np.empty(offsets[-1], np.int8)
    for start, stop in ranges:
        batch_hypotheses = hypotheses.take(pairs[0, start:stop])
        batch_references = references.take(pairs[1, start:stop])
        result = _align_batch(
            batch_hypotheses,
            batch_references,
            np.tile(np.arange(stop - start), (2, 1)),
            batch_hypotheses.offsets,
        )
        scores[:, start:stop], marks[offsets[start] : offsets[stop]] = result
    return scores, marks
