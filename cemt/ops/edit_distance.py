"""Edit distance between all hypotheses of an N-best list, by Myers' bit-vector algorithm (JACM 46(3), 1999).

One hypothesis is the pattern and the other the text. A column of the edit-distance table is kept as its
vertical differences, 64 rows to a block, so a pair takes O(n ⌈m / 64⌉) steps. Many patterns advance
together in the processor's vector registers, and twice as many where 32 rows are enough.
"""

from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from cemt.ops.devices import resolve_device
from cemt.ops.hashing import distinct
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, checked_offsets, offsets_of, row_of

ZERO, ONE, ALL, TOP = np.uint64(0), np.uint64(1), ~np.uint64(0), np.uint64(63)
_EVEN, _PAIRS, _NIBBLES, _BYTES = (ALL // np.uint64(n) for n in (3, 5, 17, 255))
LANE_BITS = 4096  # of all the patterns that advance together
_SPARSE = 1 << 16  # Ids that pass the number of tokens by this much are numbered anew.
_TILE = 64  # rows and columns of a matrix that are mirrored at once, within the cache

Bits = np.uint64
Scratch = tuple[np.ndarray, ...]


@inline
def advance(equal: Bits, up: Bits, down: Bits, rise: Bits, fall: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """Move one block of a column past one word of the text.

    `equal` marks the rows that hold that word, and `up` and `down` those that are one more or one less
    than the row above. `rise` and `fall` carry the horizontal difference in at the top and out at the bottom.
    """
    bits = type(up)  # Numba widens each result to 64 bits, and narrow lanes must stay narrow.
    vertical, equal = bits(equal | down), bits(equal | fall)
    horizontal = bits((((equal & up) + up) ^ up) | equal)
    rises, falls = bits(down | ~(horizontal | up)), bits(up & horizontal)
    rise, fall = bits(rises << ONE | rise), bits(falls << ONE | fall)
    return fall | ~(vertical | rise), rise & vertical, rises >> TOP, falls >> TOP


@inline
def count_bits(bits: Bits) -> np.int64:
    """LLVM knows this idiom, and emits one instruction for it."""
    bits = bits - (bits >> ONE & _EVEN)
    bits = (bits & _PAIRS) + (bits >> np.uint64(2) & _PAIRS)
    bits = (bits + (bits >> np.uint64(4))) & _NIBBLES
    return np.int64(bits * _BYTES >> np.uint64(56))


@inline
def _first_difference(a: np.ndarray, b: np.ndarray, start: int) -> int:
    most = min(len(a), len(b))
    while start < most and a[np.uint64(start)] == b[np.uint64(start)]:
        start += 1
    return start


@kernel
def _shared_ends(hypotheses: Rows) -> tuple[int, int, int]:
    """How many words all share at the start and at the end, which change no distance; the longest rest."""
    first = row_of(hypotheses, 0)
    head = tail = shortest = longest = len(first)
    for j in range(1, len(hypotheses[1]) - 1):
        other, same = row_of(hypotheses, j), 0
        head = _first_difference(first[:head], other, 0)
        shortest, longest = min(shortest, len(other)), max(longest, len(other))
        while same < min(tail, shortest) and first[-1 - same] == other[-1 - same]:
            same += 1
        tail = same
    tail = min(tail, shortest - head)
    return head, tail, longest - head - tail


@kernel
def _renumber(hypotheses: Rows, head: int, tail: int, numbers: np.ndarray, first: int, out: Rows) -> int:
    """Copy the words between the shared ends as numbers from 0, and give how many are different.

    `numbers` has an entry for each id. Those under `first` are left from earlier lists.
    """
    (words, offsets), count = out, first
    offsets[0] = 0
    for j in range(len(offsets) - 1):
        own = hypotheses[0][hypotheses[1][j] + head : hypotheses[1][j + 1] - tail]
        for i in range(len(own)):
            number = numbers[np.uint32(own[i])]
            if number < first:
                number = numbers[np.uint32(own[i])] = count
                count += 1
            words[np.uint64(offsets[j] + i)] = number - first
        offsets[j + 1] = offsets[j] + len(own)
    return count - first


@kernel
def _branch(hypotheses: Rows, order: np.ndarray, shared: np.ndarray, branches: np.ndarray) -> None:
    """An order in which equal prefixes stand together, and the prefix that each shares with the one before.

    A hypothesis follows the first until they differ, and then the one that branched off there, if any did.
    `branches` has a row for each, with room for its end. The order is that tree's, latest branch first.
    """
    offsets, size = hypotheses[1], len(order)
    branches[: offsets[size] + size] = 0
    shared[0] = 0
    for new in range(1, size):
        words, old, same = row_of(hypotheses, new), 0, 0
        while old != new:
            same = _first_difference(words, row_of(hypotheses, old), same)
            place = np.uint64(offsets[old] + old + same)
            old = branches[place] = branches[place] or new
        shared[new] = same
    top = size - 1  # The end of `order` is a stack of those that wait.
    order[top] = 0
    for done in range(size):
        h = order[done] = order[top]
        top += 1
        for at in range(offsets[h] + shared[h], offsets[h + 1] + 1):
            if top > done + 1:
                order[np.uint64(top - 1)] = branch = branches[np.uint64(at + h)]
                top -= branch > 0


@inline
def _lanes(bits: np.ndarray) -> int:
    """How many patterns advance together in bits of this type. To the compiler it is a constant."""
    return LANE_BITS // np.iinfo(bits.dtype).bits


@inline
def _load_patterns(patterns: Rows, blocks: int, equal: np.ndarray, rows: np.ndarray) -> None:
    """Set a bit for each pattern word in `equal[word, block, lane]`, and in `rows[block, lane]`."""
    lanes = _lanes(equal)
    for i in range(len(equal)):
        equal[i] = ZERO
    for i in range(blocks * lanes):
        rows[i] = ZERO
    for lane in range(len(patterns[1]) - 1):
        for block in range((len(row_of(patterns, lane)) + 63) >> 6):
            bit, own = ONE, equal[block * lanes + lane :]
            for word in row_of(patterns, lane)[64 * block : 64 * block + 64]:
                own[np.uint64(word * blocks * lanes)] |= bit
                bit <<= ONE
            rows[block * lanes + lane] = bit - ONE


@inline
def _read_word(equal: np.ndarray, column: np.ndarray, blocks: int, carry: np.ndarray) -> None:
    """Advance every lane past one word: `column[block, up or down, lane]` is followed by the new column."""
    lanes = _lanes(equal)
    if blocks == 1:
        for i in range(lanes):
            up, down, _, _ = advance(equal[i], column[i], column[lanes + i], ONE, ZERO)
            column[2 * lanes + i], column[3 * lanes + i] = up, down
        return
    for i in range(lanes):
        carry[i], carry[lanes + i] = ONE, ZERO
    for block in range(blocks):
        word, old = equal[block * lanes :], column[block * 2 * lanes :]
        new = column[(blocks + block) * 2 * lanes :]
        for i in range(lanes):
            new[i], new[lanes + i], carry[i], carry[lanes + i] = advance(
                word[i], old[i], old[lanes + i], carry[i], carry[lanes + i]
            )


@inline
def _read_distances(column: np.ndarray, rows: np.ndarray, blocks: int, top: int, result: np.ndarray) -> None:
    """The bottom of each lane's column is its top plus its differences."""
    lanes = _lanes(column)
    for i in range(len(result)):
        result[i] = top
    for block in range(blocks):
        mask, bits = rows[block * lanes :], column[block * 2 * lanes :]
        for i in range(len(result)):
            result[i] += count_bits(bits[i] & mask[i]) - count_bits(bits[lanes + i] & mask[i])


@inline
def _mirror(matrix: np.ndarray, size: int, first: int, stop: int) -> None:
    """Complete these rows from their columns."""
    for tile in range(stop, size, _TILE):
        for h in range(first, stop):
            for other in range(tile, min(tile + _TILE, size)):
                matrix[np.uint64(h * size + other)] = matrix[np.uint64(other * size + h)]


@kernel
def _one_list(
    hypotheses: Rows, types: int, blocks: int, tree: Scratch, scratch: Scratch, distances: np.ndarray
) -> None:
    """Take the hypotheses as patterns, a set of lanes at a time, and those from there on as texts.

    `columns` holds the lanes' columns after each word of the current text, so the next text resumes
    at the end of the prefix that the two share. The other half of the matrix is mirrored.
    """
    (order, shared), (equal, rows, columns, carry) = tree, scratch
    size, lanes = len(order), _lanes(equal)
    width = blocks * 2 * lanes
    for i in range(width):
        columns[i] = ZERO if i // lanes % 2 else ALL
    for first in range(0, size, lanes):
        stop, ready = min(first + lanes, size), 0
        patterns = hypotheses[0], hypotheses[1][first : stop + 1]
        _load_patterns(patterns, blocks, equal[: types * blocks * lanes], rows)
        for h in order:
            ready = min(ready, shared[h])
            if h >= first:
                text = row_of(hypotheses, h)
                for depth in range(ready, len(text)):
                    _read_word(equal[text[depth] * blocks * lanes :], columns[depth * width :], blocks, carry)
                ready, own = len(text), distances[h * size + first : h * size + stop]
                _read_distances(columns[ready * width :], rows, blocks, ready, own)
        _mirror(distances, size, first, stop)


@kernel
def _lists(
    hypotheses: Rows, lists: np.ndarray, distances: Rows, integers: Scratch, wide: Scratch, narrow: Scratch
) -> None:
    (numbers, words, offsets, order, shared, branches), numbered = integers, np.int64(1)
    for n in range(len(lists) - 1):
        size = lists[n + 1] - lists[n]
        if size:
            given = hypotheses[0], hypotheses[1][lists[n] : lists[n + 1] + 1]
            own, tree = (words, offsets[: size + 1]), (order[:size], shared)
            head, tail, longest = _shared_ends(given)
            types = _renumber(given, head, tail, numbers, numbered, own)
            numbered += types
            _branch(own, tree[0], shared, branches)
            if longest <= 32 and size > _lanes(wide[0]):
                _one_list(own, types, np.int64(1), tree, narrow, row_of(distances, n))
            else:
                _one_list(own, types, (longest + 63) >> 6, tree, wide, row_of(distances, n))


def aligned(sizes: tuple[int, ...], kind: type) -> Scratch:
    """Arrays of whole lanes that start on cache lines. A vector that straddles two is much slower."""
    room: np.ndarray = np.empty(sum(sizes) + 64, kind)
    starts = accumulate(sizes, initial=-room.ctypes.data % 64 // room.itemsize)
    return tuple(room[start:stop] for start, stop in pairwise(starts))


def list_edit_distances(hypotheses: Ragged, lists: ArrayLike, device: str = "cpu") -> Ragged:
    """Each list's N × N matrix of edit distances, flattened. `lists` holds offsets into the hypotheses."""
    lists = checked_offsets(lists, len(hypotheses))
    sizes = lists[1:] - lists[:-1]
    cells = offsets_of(sizes**2)
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        return Ragged(cuda.list_edit_distances(hypotheses, lists, cells), cells)
    words, distances = hypotheses.tokens, np.empty(cells[-1], np.int32)
    if (ids := int(words.max(initial=0)) + 1) > len(words) + _SPARSE or words.min(initial=0) < 0:
        words, ids = distinct(words)[0], len(words)
    longest, most = int(hypotheses.lengths.max(initial=0)), int(sizes.max(initial=0)) + 1
    lanes, tokens = (
        (longest // 64 + 1) * LANE_BITS // 64,
        int(np.diff(hypotheses.offsets[lists]).max(initial=0)),
    )
    bits = min(ids, tokens) * lanes, lanes, (longest + 1) * 2 * lanes, 2 * lanes

    def part(start: int, stop: int) -> None:
        lengths, wide = (tokens, most, most, most, most + tokens), aligned(bits, np.uint64)
        integers = np.zeros(ids, np.int64), *(np.empty(n, np.int64) for n in lengths)
        own = (words, hypotheses.offsets), lists[start : stop + 1], (distances, cells[start:])
        _lists(*own, integers, wide, tuple(room.view(np.uint32) for room in wide))

    in_parallel(part, 2 * sizes * (sizes + 400))
    return Ragged(distances, cells)


def pairwise_edit_distance(tokens: ArrayLike, offsets: ArrayLike, device: str = "cpu") -> np.ndarray:
    """The N × N int32 matrix of edit distances between N sentences, given as flat ids and N + 1 offsets."""
    sentences = Ragged.checked(tokens, offsets)
    size = len(sentences)
    return list_edit_distances(sentences, [0, size], device).tokens.reshape(size, size)
