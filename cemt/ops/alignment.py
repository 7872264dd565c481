"""Least-cost alignments of hypotheses with references, and the words that they match."""

from dataclasses import dataclass

import numpy as np

from cemt.errors import InputError
from cemt.ops.devices import resolve_device
from cemt.ops.edit_distance import Scratch, aligned
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

_LANES = 64  # pairs that advance together, in the processor's vector registers
_ROOM = 1 << 23  # cells of their tables together, unless one pair has more
MATCH, DIAGONAL, SKIP = 1, 2, 4


@dataclass(frozen=True, eq=False)
class Alignments:
    """One entry for each pair of sentences."""

    distance: np.ndarray  # the edit distance
    matches: np.ndarray  # the most matches that an alignment of that cost has
    matched: Ragged  # 1 for each hypothesis word that is such a match, else 0


@inline
def fill_cell(corner: int, above: int, left: int, left_way: int, match: bool, edit: int) -> tuple[int, int]:
    """A cell of the table from its neighbours, and the way back from it to the row above.

    A cell holds `edit * cost - matches`, and `edit` exceeds any number of matches, so its minimum is the
    least cost with the most matches. A way is a SKIP for each reference word that is passed, and then
    perhaps a DIAGONAL, which may be a MATCH. Ties prefer the diagonal, then skipping a hypothesis word.
    Numba widens each result to 64 bits, which would halve the lanes of a register.
    """
    diagonal = np.int32(corner + (-1 if match else edit))
    down, across = np.int32(above + edit), np.int32(left + edit)
    way = np.int32(DIAGONAL + match if diagonal <= down else 0)
    best = min(diagonal, down)
    return min(best, across), way if best <= across else np.int32(left_way + SKIP)  # type: ignore


@inline
def step_back(way: int, column: int, saved: int) -> tuple[int, int]:
    """The column in the row above, and the edits saved so far against deleting and inserting every word."""
    return column - ((way + DIAGONAL) >> 2), saved + (way >> 1 & 1) + (way & MATCH)


@inline
def _interleave(sentences: Rows, rows: np.ndarray, words: np.ndarray) -> None:
    """Write `words[position, lane]`. What lies beyond a sentence only reaches cells that nothing reads."""
    for lane in range(len(rows)):
        own = row_of(sentences, rows[lane])
        for i in range(len(own)):
            words[np.uint64(i * len(rows) + lane)] = own[i]


@kernel
def _fill_tables(height: int, width: int, lanes: int, scratch: Scratch) -> None:
    """Fill `ways[row, column, lane]`. A row of all the lanes is one loop, and two rows of cells are kept."""
    ours, theirs, words, old, new, ways = scratch
    size, edit, step = width * lanes, width + 1, np.uint64(lanes)
    for j in range(width + 1):
        old[j * lanes : (j + 1) * lanes] = j * edit
    for i in range(height):
        own = ways[i * (size + lanes) :]
        for lane in range(lanes):
            words[lane], new[lane], own[lane] = ours[np.uint64(i * lanes + lane)], (i + 1) * edit, 0
        for k in range(size):
            right, word = np.uint64(k) + step, words[k]
            cell, way = fill_cell(old[k], old[right], new[k], own[k], word == theirs[k], edit)
            words[right], new[right], own[right] = word, cell, way
        old, new = new, old


@kernel
def _trace_back(
    height: int, width: int, order: np.ndarray, scratch: Scratch, scores: np.ndarray, matched: Rows
) -> None:
    """All lanes take a step before any takes the next, so that none waits for memory.

    A lane's `column` comes as the length of its reference.
    """
    (_, _, column, saved, matches, ways), (marks, offsets), lanes = scratch, matched, len(order)
    for lane in range(lanes):
        saved[lane] = -column[lane] - len(row_of(matched, order[lane]))
        matches[lane] = 0
    for i in range(height - 1, -1, -1):
        for lane in range(lanes):
            n = np.uint64(order[lane])
            if offsets[n] + i < offsets[n + np.uint64(1)]:
                way = ways[np.uint64((i * (width + 1) + column[lane]) * lanes + lane)]
                column[lane], saved[lane] = step_back(way, column[lane], saved[lane])
                marks[np.uint64(offsets[n] + i)] = way & MATCH
                matches[lane] += way & MATCH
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
    """Take the pairs, which stand in this `order`, as many at a time as there are lanes and room for."""
    first, ways = 0, scratch[-1]
    while first < len(order):
        lanes = height = width = 0
        while lanes < min(_LANES, len(order) - first):
            higher = max(height, len(row_of(hypotheses, pairs[0][first + lanes])))
            wider = max(width, len(row_of(references, pairs[1][first + lanes])))
            if (lanes + 1) * (higher + 1) * (wider + 1) > len(ways):
                break
            lanes, height, width = lanes + 1, higher, wider
        _interleave(hypotheses, pairs[0][first : first + lanes], scratch[0])
        _interleave(references, pairs[1][first : first + lanes], scratch[1])
        _fill_tables(height, width, lanes, scratch)
        for lane in range(lanes):
            scratch[2][lane] = len(row_of(references, pairs[1][first + lane]))
        _trace_back(height, width, order[first : first + lanes], scratch, scores, matched)
        first += lanes


def align(
    hypotheses: Ragged, references: Ragged, pairs: np.ndarray | None = None, device: str = "cpu"
) -> Alignments:
    """Align hypothesis `pairs[0, n]` with reference `pairs[1, n]`; by default, the n-th with the n-th."""
    pairs = (
        np.tile(np.arange(len(hypotheses)), (2, 1)) if pairs is None else np.array(pairs, np.int64, order="C")
    )
    if (
        pairs.ndim != 2
        or len(pairs) != 2
        or ((pairs < 0) | (pairs >= [[len(hypotheses)], [len(references)]])).any()
    ):
        raise InputError("Pairs must be two rows of indices: into the hypotheses, and into the references.")
    heights, widths = hypotheses.lengths[pairs[0]], references.lengths[pairs[1]]
    offsets = offsets_of(heights)
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        scores, marks = cuda.align(hypotheses, references, pairs, offsets)
        return Alignments(scores[0], scores[1], Ragged(marks, offsets))
    scores, marks = np.empty(pairs.shape, np.int32), np.empty(offsets[-1], np.int8)
    cells = (heights + 1) * (widths + 1)
    order = np.argsort((heights + widths).astype(np.uint16), kind="stable")  # Lanes wait for the longest.
    longest = int(max(heights.max(initial=0), widths.max(initial=0))) + 1
    row, room = _LANES * longest, max(min(_ROOM, _LANES * longest**2), int(cells.max(initial=0)))

    def part(start: int, stop: int) -> None:
        own, scratch = order[start:stop], aligned((*[row] * 5, room), np.int32)
        chosen = pairs[0, own], pairs[1, own]
        _align(hypotheses.arrays, references.arrays, chosen, own, scratch, scores, (marks, offsets))

    in_parallel(part, cells[order] // 4)
    return Alignments(scores[0], scores[1], Ragged(marks, offsets))
