"""Least-cost alignments of hypotheses with references, and the words that they match."""

from dataclasses import dataclass

import numpy as np

from cemt.errors import InputError
from cemt.ops.edit_distance import shared_prefix
from cemt.ops.launch import in_parallel, inline, kernel, resolve_device
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of


@dataclass(frozen=True, eq=False)
class Alignments:
    """One entry for each pair of sentences."""

    distance: np.ndarray  # the edit distance
    matches: np.ndarray  # the most matches that an alignment of that cost has
    matched: Ragged  # 1 for each hypothesis word that is such a match, else 0


@inline
def align_pair(
    hypothesis: np.ndarray, reference: np.ndarray, table: np.ndarray, ready: int, matched: np.ndarray
) -> tuple[int, int]:
    """The distance and the matches of one pair, which are marked in `matched`. O(nm).

    A cell holds `edit * cost - matches`, and `edit` exceeds any number of matches, so its minimum is the
    least cost with the most matches. Row i depends on the first i hypothesis words alone; the caller
    says how many words' rows are `ready` from the last call. Ties are traced back from the end,
    preferring the diagonal, then skipping a hypothesis word.
    """
    width = edit = len(reference) + 1
    for j in range(width):
        table[j] = j * edit
    for i in range(ready, len(hypothesis)):
        above, row, word = i * width, (i + 1) * width, hypothesis[i]
        cell = table[row] = (i + 1) * edit
        for j in range(width - 1):
            diagonal = table[np.uint64(above + j)] + (-1 if word == reference[j] else edit)
            cell = min(min(diagonal, table[np.uint64(above + j + 1)] + edit), cell + edit)
            table[np.uint64(row + j + 1)] = cell
    i, j, matches = len(hypothesis), len(reference), 0
    best = table[i * width + j]
    while i > 0:
        here = i * width + j
        match = j > 0 and hypothesis[i - 1] == reference[j - 1]
        if j > 0 and table[here] == table[here - width - 1] + (-1 if match else edit):
            i, j, matches = i - 1, j - 1, matches + match
            matched[i] = match
        elif table[here] == table[here - width] + edit:
            i -= 1
            matched[i] = 0
        else:
            j -= 1
    return (best + matches) // edit, matches


@kernel
def _align(
    start: int,
    stop: int,
    hypotheses: Rows,
    references: Rows,
    pairs: np.ndarray,
    table: np.ndarray,
    scores: np.ndarray,
    matched: Rows,
) -> None:
    for n in range(start, stop):
        hypothesis, reference = row_of(hypotheses, pairs[0, n]), row_of(references, pairs[1, n])
        ready = 0
        if n > start and pairs[1, n] == pairs[1, n - 1]:
            ready = shared_prefix(hypothesis, row_of(hypotheses, pairs[0, n - 1]))
        scores[0, n], scores[1, n] = align_pair(hypothesis, reference, table, ready, row_of(matched, n))


def align(
    hypotheses: Ragged, references: Ragged, pairs: np.ndarray | None = None, device: str = "cpu"
) -> Alignments:
    """Align hypothesis `pairs[0, n]` with reference `pairs[1, n]`; by default, the n-th with the n-th.

    It is fastest when the pairs of one reference stand together.
    """
    pairs = (
        np.tile(np.arange(len(hypotheses)), (2, 1)) if pairs is None else np.array(pairs, np.int64, order="C")
    )
    if (
        pairs.ndim != 2
        or len(pairs) != 2
        or ((pairs < 0) | (pairs >= [[len(hypotheses)], [len(references)]])).any()
    ):
        raise InputError("Pairs must be two rows of indices: into the hypotheses, and into the references.")
    lengths = hypotheses.lengths[pairs[0]]
    cells = (lengths + 1) * (references.lengths[pairs[1]] + 1)
    table_size = int(cells.max(initial=1))
    offsets = offsets_of(lengths)
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        scores, marks = cuda.align(hypotheses, references, pairs, table_size, offsets)
    else:
        scores, marks = np.empty(pairs.shape, np.int32), np.empty(offsets[-1], np.int8)

        def part(start: int, stop: int) -> None:
            table = np.empty(table_size, np.int32)
            _align(start, stop, hypotheses.arrays, references.arrays, pairs, table, scores, (marks, offsets))

        in_parallel(part, cells)
    return Alignments(scores[0], scores[1], Ragged(marks, offsets))
