"""Least-cost alignments of hypotheses with references, and the words that they match."""

from dataclasses import dataclass

import numpy as np

from cemt.ops.edit_distance import Scratch
from cemt.ops.launch import aligned_empty, in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, row_of

_LANES = 64  # pairs that are aligned in lockstep, one in each lane of the processor's vector registers
_MAX_CELLS = 1 << 23  # in the tables of all the lanes together, unless one pair has more
_SHORT = 127  # Sentences of up to so many words have tables of 16-bit integers.
MATCH, DIAGONAL, SKIP = 1, 2, 4  # the terms of a backpointer: see `fill_cell`


@dataclass(frozen=True, eq=False)
class Alignments:
    """The result of aligning pairs of sentences. Each field has an entry for each pair."""

    distance: np.ndarray  # the edit distance
    matches: np.ndarray  # the most matches that an alignment of that cost has
    matched: Ragged  # 1 for each hypothesis word that is such a match, else 0


@inline
def fill_cell(
    corner: int, above: int, left: int, left_pointer: int, match: bool, edit_cost: int
) -> tuple[int, int]:
    """Compute a cell of the edit-distance table from its neighbours, and its backpointer to the row above.

    A cell holds `edit_cost * edits - matches`, and `edit_cost` exceeds any number of matches, so the minimum
    has the fewest edits and then the most matches. A backpointer is a sum: a SKIP for each reference word
    that is passed, and then perhaps a DIAGONAL, which may be a MATCH. Ties prefer the diagonal, then skipping
    a hypothesis word.

    The casts stop Numba from widening each result to 64 bits, which would leave a register fewer lanes.
    """
    cell = type(above)
    diagonal = cell(corner + (-1 if match else edit_cost))
    down, across = cell(above + edit_cost), cell(left + edit_cost)
    pointer = cell(DIAGONAL + match if diagonal <= down else 0)
    best = min(diagonal, down)
    return min(best, across), pointer if best <= across else cell(left_pointer + SKIP)


@inline
def step_back(pointer: int, column: int, saved: int) -> tuple[int, int]:
    """Follow a backpointer, and return the column in the row above and the updated `saved`.

    `saved` counts the edits saved so far, compared with deleting and inserting every word.
    """
    return column - ((pointer + DIAGONAL) >> 2), saved + (pointer >> 1 & 1) + (pointer & MATCH)


@inline
def _interleave(sentences: Rows, rows: np.ndarray, words: np.ndarray) -> None:
    """Copy one sentence into each lane, as `words[position, lane]`.

    Lanes are not padded: stale words beyond a sentence's end only affect cells that are never read.
    """
    for lane in range(len(rows)):
        sentence = row_of(sentences, rows[lane])
        for i in range(len(sentence)):
            words[np.uint64(i * len(rows) + lane)] = sentence[i]


@kernel
def _fill_tables(height: int, width: int, lanes: int, scratch: Scratch) -> None:
    """Fill in the backpointers of all the lanes' tables, as `pointers[row, column, lane]`.

    One flat loop computes a row for all the lanes, so that it vectorises. Only two rows of cells are kept.
    """
    hypotheses, references, words, previous_row, row, pointers = scratch
    size = width * lanes
    edit_cost = width + 1
    step = np.uint64(lanes)
    for j in range(width + 1):
        previous_row[j * lanes : (j + 1) * lanes] = j * edit_cost
    for i in range(height):
        row_pointers = pointers[i * (size + lanes) :]
        for lane in range(lanes):
            words[lane] = hypotheses[np.uint64(i * lanes + lane)]
            row[lane], row_pointers[lane] = (i + 1) * edit_cost, 0
        for k in range(size):
            right = np.uint64(k) + step
            word = words[k]
            corner, above = previous_row[k], previous_row[right]
            is_match = word == references[k]
            cell, pointer = fill_cell(corner, above, row[k], row_pointers[k], is_match, edit_cost)
            words[right], row[right], row_pointers[right] = word, cell, pointer
        previous_row, row = row, previous_row


@kernel
def _trace_back(
    height: int, width: int, order: np.ndarray, scratch: Scratch, scores: np.ndarray, matched: Rows
) -> None:
    """Follow the backpointers up from the last row, and write each pair's distance and matches.

    All lanes take a step before any takes the next, so that their memory reads overlap. On entry, each lane's
    `column` is the length of its reference.
    """
    _, _, column, saved, matches, pointers = scratch
    marks, offsets = matched
    lanes = len(order)
    for lane in range(lanes):
        saved[lane] = -column[lane] - len(row_of(matched, order[lane]))
        matches[lane] = 0
    for i in range(height - 1, -1, -1):
        for lane in range(lanes):
            n = np.uint64(order[lane])
            if offsets[n] + i < offsets[n + np.uint64(1)]:
                pointer = pointers[np.uint64((i * (width + 1) + column[lane]) * lanes + lane)]
                column[lane], saved[lane] = step_back(pointer, column[lane], saved[lane])
                marks[np.uint64(offsets[n] + i)] = pointer & MATCH
                matches[lane] += pointer & MATCH
    for lane in range(lanes):
        scores[0, order[lane]], scores[1, order[lane]] = -saved[lane], matches[lane]


@kernel
def _align(
    hypotheses: Rows,
    references: Rows,
    pairs: Rows,
    order: np.ndarray,
    scratch: Scratch,
    scores: np.ndarray,
    matched: Rows,
) -> None:
    """Align the pairs in groups: as many at a time as there are lanes and scratch space for.

    The n-th pair's results are written at index `order[n]`.
    """
    first = 0
    pointers = scratch[-1]
    while first < len(order):
        lanes = height = width = 0
        while lanes < min(_LANES, len(order) - first):
            higher = max(height, len(row_of(hypotheses, pairs[0][first + lanes])))
            wider = max(width, len(row_of(references, pairs[1][first + lanes])))
            if (lanes + 1) * (higher + 1) * (wider + 1) > len(pointers):
                break
            lanes += 1
            height, width = higher, wider
        _interleave(hypotheses, pairs[0][first : first + lanes], scratch[0])
        _interleave(references, pairs[1][first : first + lanes], scratch[1])
        _fill_tables(height, width, lanes, scratch)
        for lane in range(lanes):
            scratch[2][lane] = len(row_of(references, pairs[1][first + lane]))
        _trace_back(height, width, order[first : first + lanes], scratch, scores, matched)
        first += lanes


def align(hypotheses: Ragged, references: Ragged, pairs: np.ndarray, offsets: np.ndarray) -> Rows:
    """Align pairs of sentences on the CPU, and return two arrays.

    The first is [2, pairs], with the distances and the numbers of matches. The second has 1 for each
    hypothesis word that is a match; `offsets` says where each pair's words start in it.
    """
    heights, widths = hypotheses.lengths[pairs[0]], references.lengths[pairs[1]]
    scores, marks = np.empty(pairs.shape, np.int32), np.empty(offsets[-1], np.int8)
    cells = (heights + 1) * (widths + 1)
    # Lanes wait for the longest pair. The last group has lanes to spare, so it gets the shortest.
    order = np.argsort(~(heights + widths).astype(np.uint16), kind="stable")
    longer_sides = np.maximum(heights, widths)
    has_small_ids = all(
        side.tokens.view(np.uint32).max(initial=0) < 1 << 15 for side in {hypotheses, references}
    )

    def part(start: int, stop: int) -> None:
        indices = order[start:stop]
        longest = int(longer_sides[indices].max(initial=0))
        row_size = _LANES * (longest + 1)
        table_size = max(min(_MAX_CELLS, row_size * (longest + 1)), int(cells[indices].max(initial=0)))
        space = aligned_empty(
            5 * row_size + table_size, np.int16 if has_small_ids and longest <= _SHORT else np.int32
        )
        scratch = *space[: 5 * row_size].reshape(5, -1), space[5 * row_size :]
        selected = pairs[0][indices], pairs[1][indices]
        _align(hypotheses.arrays, references.arrays, selected, indices, scratch, scores, (marks, offsets))

    in_parallel(part, cells[order] // 4)
    return scores, marks
