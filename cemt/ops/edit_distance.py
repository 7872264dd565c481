"""Edit distance between all hypotheses of an N-best list, by Myers' bit-vector algorithm (JACM 46(3), 1999).

One hypothesis is the pattern and the other the text. A column of the edit-distance table is kept as its
vertical differences, 64 rows to a block, so a pair takes O(n ⌈m / 64⌉) steps.
"""

from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from cemt.ops.hashing import number
from cemt.ops.launch import in_parallel, inline, kernel, resolve_device
from cemt.ops.ragged import Ragged, Rows, checked_offsets, offsets_of, row_of

ZERO, ONE, ALL, TOP = np.uint64(0), np.uint64(1), ~np.uint64(0), np.uint64(63)
_EVEN, _PAIRS, _NIBBLES, _BYTES = (ALL // np.uint64(n) for n in (3, 5, 17, 255))
LANES = 64  # patterns that advance together, in the processor's vector registers

Bits = np.uint64


@inline
def advance(equal: Bits, up: Bits, down: Bits, rise: Bits, fall: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """Move one block of a column past one word of the text.

    `equal` marks the rows that hold that word, and `up` and `down` those that are one more or one less
    than the row above. `rise` and `fall` carry the horizontal difference in at the top and out at the bottom.
    """
    vertical = equal | down
    equal |= fall
    horizontal = (((equal & up) + up) ^ up) | equal
    rises = down | ~(horizontal | up)
    falls = up & horizontal
    rise, fall = rises << ONE | rise, falls << ONE | fall
    return fall | ~(vertical | rise), rise & vertical, rises >> TOP, falls >> TOP


@inline
def count_bits(bits: Bits) -> np.int64:
    """LLVM knows this idiom, and emits one instruction for it."""
    bits = bits - (bits >> ONE & _EVEN)
    bits = (bits & _PAIRS) + (bits >> np.uint64(2) & _PAIRS)
    bits = (bits + (bits >> np.uint64(4))) & _NIBBLES
    return np.int64(bits * _BYTES >> np.uint64(56))


@kernel
def shared_prefix(a: np.ndarray, b: np.ndarray) -> int:
    most = min(len(a), len(b))
    for i in range(most):
        if a[i] != b[i]:
            return i
    return most


@kernel
def _trim(hypotheses: Rows, offsets: np.ndarray) -> None:
    """Cut off the start and the end that all share, which change no distance.

    Words move within their array.
    """
    words, first = hypotheses[0], row_of(hypotheses, 0)
    head = tail = shortest = len(first)
    for j in range(1, len(offsets) - 1):
        other = row_of(hypotheses, j)
        head, shortest, same = shared_prefix(first[:head], other), min(shortest, len(other)), 0
        while same < min(tail, shortest) and first[-1 - same] == other[-1 - same]:
            same += 1
        tail = same
    tail = min(tail, shortest - head)
    offsets[0] = hypotheses[1][0]
    for j in range(len(offsets) - 1):
        start, length = hypotheses[1][j] + head, len(row_of(hypotheses, j)) - head - tail
        for i in range(length):
            words[np.uint64(offsets[j] + i)] = words[np.uint64(start + i)]
        offsets[j + 1] = offsets[j] + length


@kernel
def _sort(hypotheses: Rows, order: np.ndarray, shared: np.ndarray) -> None:
    """Dictionary order by binary insertion, and the prefix that each shares with the one before it.

    All between two bounds share with the new hypothesis what both bounds do, so comparing starts there.
    """
    for new in range(len(order)):
        words, low, high, with_low, with_high = row_of(hypotheses, new), 0, new, 0, 0
        while low < high:
            middle, i = (low + high) >> 1, min(with_low, with_high)
            other = row_of(hypotheses, order[middle])
            most = min(len(words), len(other))
            while i < most and words[np.uint64(i)] == other[np.uint64(i)]:
                i += 1
            if i == len(other) or (i < most and other[i] < words[i]):
                low, with_low = middle + 1, i
            else:
                high, with_high = middle, i
        for i in range(new - low):
            order[np.uint64(new - i)] = order[np.uint64(new - i - 1)]
            shared[np.uint64(new - i)] = shared[np.uint64(new - i - 1)]
        order[low], shared[low], shared[low + 1] = new, with_low, with_high


@inline
def _load_patterns(patterns: Rows, blocks: int, equal: np.ndarray, rows: np.ndarray) -> None:
    """Set a bit for each pattern word in `equal[word, block, lane]`, and in `rows[block, lane]`."""
    for i in range(len(equal)):
        equal[i] = ZERO
    for i in range(blocks * LANES):
        rows[i] = ZERO
    for lane in range(len(patterns[1]) - 1):
        words = row_of(patterns, lane)
        for i in range(len(words)):
            equal[np.uint64((words[i] * blocks + (i >> 6)) * LANES + lane)] |= ONE << np.uint64(i & 63)
        for block in range((len(words) + 63) >> 6):
            rows[block * LANES + lane] = ALL >> np.uint64(max(0, 64 * (block + 1) - len(words)))


@inline
def _read_word(equal: np.ndarray, column: np.ndarray, blocks: int, carry: np.ndarray) -> None:
    """Advance every lane past one word: `column[block, up or down, lane]` is followed by the new column."""
    if blocks == 1:
        for i in range(LANES):
            up, down, _, _ = advance(equal[i], column[i], column[LANES + i], ONE, ZERO)
            column[2 * LANES + i], column[3 * LANES + i] = up, down
        return
    for i in range(LANES):
        carry[i], carry[LANES + i] = ONE, ZERO
    for block in range(blocks):
        word, old, new = (
            equal[block * LANES :],
            column[block * 2 * LANES :],
            column[(blocks + block) * 2 * LANES :],
        )
        for i in range(LANES):
            new[i], new[LANES + i], carry[i], carry[LANES + i] = advance(
                word[i], old[i], old[LANES + i], carry[i], carry[LANES + i]
            )


@inline
def _read_distances(column: np.ndarray, rows: np.ndarray, blocks: int, top: int, result: np.ndarray) -> None:
    """The bottom of each lane's column is its top plus its differences."""
    for i in range(len(result)):
        result[i] = top
    for block in range(blocks):
        mask, bits = rows[block * LANES :], column[block * 2 * LANES :]
        for i in range(len(result)):
            result[i] += count_bits(bits[i] & mask[i]) - count_bits(bits[LANES + i] & mask[i])


@kernel
def _one_list(hypotheses: Rows, types: int, distances: np.ndarray, scratch: tuple[np.ndarray, ...]) -> None:
    """Take the hypotheses as patterns, LANES at a time, and those from there on as texts, in sorted order.

    `columns` holds the lanes' columns after each word of the current text, so the next text resumes
    at the end of the prefix that the two share. The other half of the matrix is mirrored.
    """
    order, shared, equal, rows, columns, carry = scratch
    size, blocks = len(hypotheses[1]) - 1, 1
    for j in range(size):
        blocks = max(blocks, (len(row_of(hypotheses, j)) + 63) >> 6)
    _sort(hypotheses, order[:size], shared)
    width = blocks * 2 * LANES
    for i in range(width):
        columns[i] = ZERO if i // LANES % 2 else ALL
    for first in range(0, size, LANES):
        lanes = min(LANES, size - first)
        _load_patterns(
            (hypotheses[0], hypotheses[1][first : first + lanes + 1]),
            blocks,
            equal[: types * blocks * LANES],
            rows,
        )
        ready = 0
        for j in range(size):
            ready, h = min(ready, shared[j]), order[j]
            if h >= first:
                text = row_of(hypotheses, h)
                for depth in range(ready, len(text)):
                    _read_word(equal[text[depth] * blocks * LANES :], columns[depth * width :], blocks, carry)
                ready = len(text)
                _read_distances(
                    columns[ready * width :], rows, blocks, ready, distances[h * size + first :][:lanes]
                )
        for h in range(first, first + lanes):
            for other in range(first + lanes, size):
                distances[np.uint64(h * size + other)] = distances[np.uint64(other * size + h)]


@kernel
def _lists(
    hypotheses: Rows, lists: np.ndarray, types: np.ndarray, distances: Rows, scratch: tuple[np.ndarray, ...]
) -> None:
    for n in range(len(types)):
        offsets = scratch[0][: lists[n + 1] - lists[n] + 1]
        if len(offsets) > 1:
            _trim((hypotheses[0], hypotheses[1][lists[n] :]), offsets)
            _one_list((hypotheses[0], offsets), types[n], row_of(distances, n), scratch[1:])


def _aligned(sizes: tuple[int, ...]) -> list[np.ndarray]:
    """Arrays of whole lanes that start on cache lines. A vector that straddles two is much slower."""
    room = np.empty(sum(sizes) + 8, np.uint64)
    starts = accumulate(sizes, initial=-room.ctypes.data // 8 % 8)
    return [room[start:stop] for start, stop in pairwise(starts)]


def list_edit_distances(hypotheses: Ragged, lists: ArrayLike, device: str = "cpu") -> Ragged:
    """Each list's N × N matrix of edit distances, flattened. `lists` holds offsets into the hypotheses."""
    lists = checked_offsets(lists, len(hypotheses))
    sizes = lists[1:] - lists[:-1]
    cells = offsets_of(sizes**2)
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        return Ragged(cuda.list_edit_distances(hypotheses, lists, cells), cells)
    words, types = number(hypotheses.tokens, hypotheses.offsets[lists])
    distances = np.empty(cells[-1], np.int32)
    longest = int(hypotheses.lengths.max(initial=0))
    lanes = (longest // 64 + 1) * LANES
    integers = [int(sizes.max(initial=0)) + 1] * 3
    bits = int(types.lengths.max(initial=0)) * lanes, lanes, (longest + 1) * 2 * lanes, 2 * LANES

    def part(start: int, stop: int) -> None:
        scratch = *(np.empty(n, np.int64) for n in integers), *_aligned(bits)
        own = lists[start:], types.lengths[start:stop], (distances, cells[start:])
        _lists((words, hypotheses.offsets), *own, scratch)

    in_parallel(part, 2 * sizes * (sizes + 400))
    return Ragged(distances, cells)


def pairwise_edit_distance(tokens: ArrayLike, offsets: ArrayLike, device: str = "cpu") -> np.ndarray:
    """The N × N int32 matrix of edit distances between N sentences, given as flat ids and N + 1 offsets."""
    sentences = Ragged.checked(tokens, offsets)
    size = len(sentences)
    return list_edit_distances(sentences, [0, size], device).tokens.reshape(size, size)
