"""Alignment: a thread for each pair of sentences."""

import numpy as np
from numba import cuda

from cemt.ops import alignment
from cemt.ops.alignment import MATCH
from cemt.ops.cuda.card import batches, device, kernel, launch, row_of, send, threads_for
from cemt.ops.ragged import Ragged, Rows

fill_cell = device(alignment.fill_cell.py_func)
step_back = device(alignment.step_back.py_func)


@device
def _fill_table(hypothesis: np.ndarray, reference: np.ndarray, cells: np.ndarray, ways: np.ndarray) -> None:
    width = edit = len(reference) + 1
    for j in range(width):
        cells[j] = j * edit
    for i in range(len(hypothesis)):
        corner, cell, way = np.int32(i * edit), np.int32((i + 1) * edit), np.int32(0)
        ways[i * width] = way
        for j in range(1, width):
            cell, way = fill_cell(corner, cells[j], cell, way, hypothesis[i] == reference[j - 1], edit)
            corner, cells[j], ways[i * width + j] = cells[j], cell, way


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
    for n in range(cuda.grid(1), pairs.shape[1], cuda.gridsize(1)):
        hypothesis, reference = row_of(hypotheses, pairs[0, n]), row_of(references, pairs[1, n])
        ways, marks = tables[:, cuda.grid(1)], row_of(matched, n)
        _fill_table(hypothesis, reference, cells[:, cuda.grid(1)], ways)
        column, saved, matches = len(reference), 0, 0
        for i in range(len(hypothesis) - 1, -1, -1):
            way = ways[i * (len(reference) + 1) + column]
            column, saved = step_back(way, column, saved)
            marks[i], matches = way & MATCH, matches + (way & MATCH)
        scores[0, n], scores[1, n] = len(hypothesis) + len(reference) - saved, matches


def _batch(hypotheses: Ragged, references: Ragged, pairs: np.ndarray, offsets: np.ndarray) -> Rows:
    widths = references.lengths[pairs[1]] + 1
    width, table = int(widths.max()), int((np.diff(offsets) * widths).max(initial=1))
    threads = threads_for(len(widths), 4 * (width + table))
    scratch = (cuda.device_array((size, threads), np.int32) for size in (width, table))
    scores, marks = cuda.device_array(pairs.shape, np.int32), cuda.device_array(int(offsets[-1]), np.int8)
    given = send(*hypotheses.arrays), send(*references.arrays), *send(pairs)
    launch(align_kernel, threads, *given, *scratch, scores, (marks, *send(offsets)))
    return scores.copy_to_host(), marks.copy_to_host()


def align(hypotheses: Ragged, references: Ragged, pairs: np.ndarray, offsets: np.ndarray) -> Rows:
    """Pairs that need several batches take along only their own sentences."""
    runs = list(batches(5 * np.diff(offsets) + 4 * references.lengths[pairs[1]] + 48))
    if len(runs) == 1:
        return _batch(hypotheses, references, pairs, offsets)
    scores, marks = np.empty(pairs.shape, np.int32), np.empty(offsets[-1], np.int8)
    for start, stop in runs:
        ours, theirs = hypotheses.take(pairs[0, start:stop]), references.take(pairs[1, start:stop])
        found = _batch(ours, theirs, np.tile(np.arange(stop - start), (2, 1)), ours.offsets)
        scores[:, start:stop], marks[offsets[start] : offsets[stop]] = found
    return scores, marks
