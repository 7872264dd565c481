"""Edit distance with shifts of phrases (Snover et al., 2006), by the greedy search and limits of sacrebleu.

The search measures within a beam about the diagonal. The exact distance is never more than that, and is
far cheaper as bit vectors, so it rules out most shifts first.
A shifted hypothesis is an `order`: the original position of each of its words.
"""

import math

import numpy as np

from cemt.ops.edit_distance import ALL, ONE, ZERO, advance, count_bits
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, row_of

_BEAM, _MAX_PHRASE, _MAX_SHIFT, _MAX_TRIALS = 25, 10, 50, 1000
_OUTSIDE = 1 << 30  # the cost of a cell beyond the beam
_BOTH, _WORD, _REFERENCE = range(3)  # what a step of an alignment moves past

Pair = tuple[np.ndarray, np.ndarray]  # a hypothesis and a reference
Scratch = tuple[np.ndarray, ...]


@inline
def _beam(pair: Pair) -> tuple[float, int]:
    """Return the diagonal's slope, and a half-width of the beam at which neighbouring rows overlap."""
    slope = len(pair[1]) / len(pair[0])
    return slope, math.ceil(slope / 2 + _BEAM) if slope / 2 > _BEAM else _BEAM


@kernel
def _beam_distance(pair: Pair, order: np.ndarray, row: np.ndarray, steps: np.ndarray) -> int:
    """Return the edit distance within the beam, and record the backpointers.

    The step into cell (i + 1, j) is left at `steps[2 * beam * i + j]`, where no two rows' beams overlap.
    """
    words, reference = pair
    slope, beam = _beam(pair)
    low = 0
    high = len(reference) + 1
    for j in range(high):
        row[j] = j
    for i in range(len(order)):
        word = words[order[i]]
        middle = int((i + 1) * slope)
        row_steps = steps[2 * beam * i :]
        start = max(0, middle - beam)
        stop = min(len(reference) + 1, middle + beam)
        row[high:stop] = _OUTSIDE
        corner = row[start - 1] if start > low else _OUTSIDE
        left = _OUTSIDE
        for j in range(start, stop):
            above = row[np.uint64(j)]
            both = corner + (word != reference[np.uint64(max(j - 1, 0))])
            left = min(min(both, above + 1), left + 1)
            row_steps[np.uint64(j)] = _BOTH if left == both else _WORD if left == above + 1 else _REFERENCE
            row[np.uint64(j)], corner = left, above
        low, high = start, stop
    return row[len(reference)]


@inline
def _read_alignment(pair: Pair, order: np.ndarray, steps: np.ndarray, alignment: Scratch) -> None:
    """Trace the alignment back, marking the `wrong` hypothesis words and the `missed` reference words.

    `reached[j]` gets the number of hypothesis words that are aligned with the first j of the reference.
    """
    words, reference = pair
    wrong, missed, reached = alignment
    i = len(words)
    j = len(reference)
    width = 2 * _beam(pair)[1]
    reached[0] = 0
    while i or j:
        step = steps[width * (i - 1) + j] if i else _REFERENCE
        error = step != _BOTH or words[order[i - 1]] != reference[j - 1]
        if step != _WORD:
            reached[j] = i
            missed[j - 1] = error
            j -= 1
        if step != _REFERENCE:
            wrong[i - 1] = error
            i -= 1


@inline
def _mark_equal(pair: Pair, equal: np.ndarray) -> None:
    """Set a bit in `equal[block, word]` for each position in that block of the reference with the word."""
    words, reference = pair
    for block in range((len(reference) + 63) >> 6):
        block_words = reference[64 * block :][:64]
        for i in range(len(words)):
            bits = ZERO
            for j in range(len(block_words)):
                bits |= np.uint64(block_words[j] == words[i]) << np.uint64(j)
            equal[block * len(words) + i] = bits


@kernel
def _exact_distance(order: np.ndarray, length: int, bits: Scratch) -> int:
    """Return the exact edit distance to the reference, of this length, that `_mark_equal` was given."""
    equal, rise, fall = bits
    distance = len(order)
    for block in range((length + 63) >> 6):
        block_equal = equal[block * len(order) :]
        up = ALL
        down = ZERO
        for i in range(len(order)):
            carry = (rise[i], fall[i]) if block else (ONE, ZERO)
            up, down, rise[i], fall[i] = advance(
                block_equal[np.uint64(order[i])], up, down, carry[0], carry[1]
            )
        rows = ALL >> np.uint64(max(0, 64 * (block + 1) - length))
        distance += count_bits(up & rows) - count_bits(down & rows)
    return distance


@kernel
def _shift(order: np.ndarray, start: int, length: int, target: int, shifted: np.ndarray) -> None:
    """Write to `shifted` the order with a phrase moved to before the word at `target`.

    If `target` is inside the phrase or just after it, the phrase will start at `target`.
    """
    new_start = target - length if target > start + length else min(target, len(order) - length)
    for i in range(len(order)):
        shifted[i] = order[i]
    for i in range(new_start, start):
        shifted[np.uint64(i + length)] = order[np.uint64(i)]
    for i in range(start, new_start):
        shifted[np.uint64(i)] = order[np.uint64(i + length)]
    for i in range(length):
        shifted[new_start + i] = order[start + i]


@kernel
def _propose(pair: Pair, order: np.ndarray, alignment: Scratch, shifts: np.ndarray) -> int:
    """Write candidate shifts as (start, length, target) until `shifts` is full, and return their number.

    A phrase may move to where the reference has it, if it holds an error in both places.
    """
    words, reference = pair
    wrong, missed, reached = alignment
    count = 0
    for i in range(len(words)):
        word = words[order[i]]
        for j in range(max(0, i - _MAX_SHIFT), min(len(reference), i + _MAX_SHIFT + 1)):
            if reference[np.uint64(j)] != word:
                continue
            has_wrong = has_missed = 0
            for last in range(min(_MAX_PHRASE, len(words) - i, len(reference) - j)):
                if words[order[i + last]] != reference[j + last] or i < reached[j + 1] <= i + last + 1:
                    break
                has_wrong, has_missed = has_wrong | wrong[i + last], has_missed | missed[j + last]
                for k in range(j, j + last + 2 if has_wrong and has_missed else j):
                    if k == j or reached[k] != reached[k - 1]:
                        shifts[count, 0], shifts[count, 1], shifts[count, 2] = i, last + 1, reached[k]
                        count += 1
                        if count == len(shifts):
                            return count
    return count


@kernel
def _edits(pair: Pair, integers: Scratch, bits: Scratch, steps: np.ndarray, shifts: np.ndarray) -> int:
    """Return one pair's number of edits, greedily making the best shift while one lowers the distance.

    Ties go to the longest phrase, then to the earliest.
    """
    size, length = len(pair[0]), len(pair[1])
    if not size or not length:
        return size + length
    order, shifted = integers[0][:size], integers[1][:size]
    row = integers[2]
    alignment = integers[3:]
    for i in range(size):
        order[i] = i
    _mark_equal(pair, bits[0])
    shift_count = 0
    trials = _MAX_TRIALS
    while True:
        distance = _beam_distance(pair, order, row, steps)
        _read_alignment(pair, order, steps, alignment)
        count = _propose(pair, order, alignment, shifts[:trials])
        trials -= count
        best = (distance, -_MAX_PHRASE - 1, 0, 0)
        for n in range(count if trials else 0):
            start, span, target = shifts[n, 0], shifts[n, 1], shifts[n, 2]
            _shift(order, start, span, target, shifted)
            if (_exact_distance(shifted, length, bits), -span, start, target) < best:
                rank = _beam_distance(pair, shifted, row, steps), -span, start, target
                best = rank if rank < best else best
        if best[0] == distance:
            return shift_count + distance
        _shift(order, best[2], -best[1], best[3], shifted)
        order, shifted = shifted, order
        shift_count += 1


@kernel
def _all_edits(
    hypotheses: Rows,
    references: Rows,
    choice: np.ndarray,
    integers: Scratch,
    bits: Scratch,
    steps: np.ndarray,
    shifts: np.ndarray,
    out: np.ndarray,
) -> None:
    for h in range(len(out)):
        out[h] = _edits((row_of(hypotheses, h), row_of(references, choice[h])), integers, bits, steps, shifts)


def edits_with_shifts(hypotheses: Ragged, references: Ragged, choice: np.ndarray) -> np.ndarray:
    """Count the edits, shifts included, that turn each hypothesis h into reference `choice[h]`."""
    longest = int(max(hypotheses.lengths.max(), references.lengths.max())) + 1
    out = np.empty(len(hypotheses), np.int64)

    def part(start: int, stop: int) -> None:
        integers = tuple(np.empty((6, longest), np.int64))
        bits = tuple(np.empty(longest * blocks, np.uint64) for blocks in (longest // 64 + 1, 1, 1))
        steps = np.empty((2 * _BEAM + 4) * longest, np.int8)
        shifts = np.empty((_MAX_TRIALS, 3), np.int64)
        rows = hypotheses.tokens, hypotheses.offsets[start:]
        _all_edits(rows, references.arrays, choice[start:], integers, bits, steps, shifts, out[start:stop])

    in_parallel(part, 40 * hypotheses.lengths * references.lengths[choice])
    return out
