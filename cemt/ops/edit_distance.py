"""Edit distance between all hypotheses of an N-best list, by Myers' bit-vector algorithm (JACM 46(3), 1999).

One hypothesis is the pattern and the other the text. A column of the edit-distance table is kept as its
vertical differences, 64 rows to a block, so a pair takes O(n ⌈m / 64⌉) steps. Many patterns advance
together, one in each lane of the processor's vector registers, and twice as many where 32 rows are enough.
"""

from itertools import accumulate, pairwise

import numpy as np

from cemt.ops.hashing import distinct
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

ZERO = np.uint64(0)
ONE = np.uint64(1)
ALL = ~np.uint64(0)
TOP = np.uint64(63)
_EVEN, _PAIRS, _NIBBLES, _BYTES = (ALL // np.uint64(n) for n in (3, 5, 17, 255))
LANE_BITS = 4096  # of all the patterns that advance together
_SPARSE = 1 << 16  # If the highest id exceeds the number of tokens by this much, ids are renumbered.
_TILE = 64  # rows and columns of a matrix that are mirrored at once, within the cache

Bits = np.uint64
Scratch = tuple[np.ndarray, ...]


@inline
def advance(equal: Bits, up: Bits, down: Bits, rise: Bits, fall: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """Update one block of a column for the next word of the text, and return `up, down, rise, fall`.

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
    """Count the set bits. LLVM recognises this idiom, and emits one instruction for it."""
    bits = bits - (bits >> ONE & _EVEN)
    bits = (bits & _PAIRS) + (bits >> np.uint64(2) & _PAIRS)
    bits = (bits + (bits >> np.uint64(4))) & _NIBBLES
    return np.int64(bits * _BYTES >> np.uint64(56))


@inline
def _first_difference(a: np.ndarray, b: np.ndarray, start: int) -> int:
    limit = min(len(a), len(b))
    while start < limit and a[np.uint64(start)] == b[np.uint64(start)]:
        start += 1
    return start


@kernel
def _shared_ends(hypotheses: Rows) -> tuple[int, int, int]:
    """Return the lengths of the prefix and suffix that all hypotheses share, and of the longest remainder.

    A shared prefix or suffix changes no distance, so it can be cut off.
    """
    first = row_of(hypotheses, 0)
    head = tail = shortest = longest = len(first)
    for j in range(1, len(hypotheses[1]) - 1):
        other = row_of(hypotheses, j)
        same = 0
        head = _first_difference(first[:head], other, 0)
        shortest = min(shortest, len(other))
        longest = max(longest, len(other))
        while same < min(tail, shortest) and first[-1 - same] == other[-1 - same]:
            same += 1
        tail = same
    tail = min(tail, shortest - head)
    return head, tail, longest - head - tail


@kernel
def _renumber(hypotheses: Rows, head: int, tail: int, numbers: np.ndarray, first: int, out: Rows) -> int:
    """Copy the words between the shared ends to `out` as dense ids from 0, and return how many there are.

    `numbers` maps each original id to `first` plus its new id. Entries under `first` are left over from
    earlier lists and count as unset, so the array is never cleared.
    """
    words, offsets = out
    count = first
    offsets[0] = 0
    for j in range(len(offsets) - 1):
        middle = hypotheses[0][hypotheses[1][j] + head : hypotheses[1][j + 1] - tail]
        for i in range(len(middle)):
            number = numbers[np.uint32(middle[i])]
            if number < first:
                number = numbers[np.uint32(middle[i])] = count
                count += 1
            words[np.uint64(offsets[j] + i)] = number - first
        offsets[j + 1] = offsets[j] + len(middle)
    return count - first


@kernel
def _order_by_prefix(hypotheses: Rows, order: np.ndarray, shared: np.ndarray, branches: np.ndarray) -> None:
    """Order the hypotheses so that those with a common prefix are adjacent.

    `shared[h]` gets the length of the prefix that h shares with the hypothesis before it in `order`. The
    hypotheses form a tree: each follows the first until they differ, and then the one that branched off
    there, if any did. `branches` has an entry for each word and end of each hypothesis. The order is that
    tree's depth-first order, latest branch first.
    """
    offsets = hypotheses[1]
    size = len(order)
    branches[: offsets[size] + size] = 0
    shared[0] = 0
    for new in range(1, size):
        words = row_of(hypotheses, new)
        old = 0
        same = 0
        while old != new:
            same = _first_difference(words, row_of(hypotheses, old), same)
            fork = np.uint64(offsets[old] + old + same)
            old = branches[fork] = branches[fork] or new
        shared[new] = same
    top = size - 1  # The end of `order` is the stack of the depth-first search.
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
    """Return how many patterns advance together for this integer type. To the compiler it is a constant."""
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
            bit = ONE
            lane_bits = equal[block * lanes + lane :]
            for word in row_of(patterns, lane)[64 * block : 64 * block + 64]:
                lane_bits[np.uint64(word * blocks * lanes)] |= bit
                bit <<= ONE
            rows[block * lanes + lane] = bit - ONE


@inline
def _read_word(equal: np.ndarray, column: np.ndarray, blocks: int, carry: np.ndarray) -> None:
    """Advance every lane past one word of the text.

    `column` starts with the current column, as [block, up or down, lane]. The new one is written after it.
    """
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
    """Write each lane's distance: the value at the top of its column plus the vertical differences."""
    lanes = _lanes(column)
    for i in range(len(result)):
        result[i] = top
    for block in range(blocks):
        mask, bits = rows[block * lanes :], column[block * 2 * lanes :]
        for i in range(len(result)):
            result[i] += count_bits(bits[i] & mask[i]) - count_bits(bits[lanes + i] & mask[i])


@inline
def _mirror(matrix: np.ndarray, size: int, first: int, stop: int) -> None:
    """Fill in the rest of rows `first:stop` of a symmetric matrix from the columns of the same numbers."""
    for tile in range(stop, size, _TILE):
        for h in range(first, stop):
            for other in range(tile, min(tile + _TILE, size)):
                matrix[np.uint64(h * size + other)] = matrix[np.uint64(other * size + h)]


@kernel
def _list_distances(
    hypotheses: Rows, types: int, blocks: int, tree: Scratch, scratch: Scratch, distances: np.ndarray
) -> None:
    """Fill in one list's matrix: load a group of hypotheses as patterns, and read the later ones as texts.

    `columns` holds the lanes' columns after each word of the current text, so the next text resumes
    at the end of the prefix that the two share. The other half of the matrix is mirrored.
    """
    order, shared = tree
    equal, rows, columns, carry = scratch
    size = len(order)
    lanes = _lanes(equal)
    width = blocks * 2 * lanes
    for i in range(width):
        columns[i] = ZERO if i // lanes % 2 else ALL
    for first in range(0, size, lanes):
        stop = min(first + lanes, size)
        valid_depth = 0
        patterns = hypotheses[0], hypotheses[1][first : stop + 1]
        _load_patterns(patterns, blocks, equal[: types * blocks * lanes], rows)
        for h in order:
            valid_depth = min(valid_depth, shared[h])
            if h >= first:
                text = row_of(hypotheses, h)
                for depth in range(valid_depth, len(text)):
                    _read_word(equal[text[depth] * blocks * lanes :], columns[depth * width :], blocks, carry)
                valid_depth = len(text)
                result = distances[h * size + first : h * size + stop]
                _read_distances(columns[valid_depth * width :], rows, blocks, valid_depth, result)
        _mirror(distances, size, first, stop)


@kernel
def _all_distances(
    hypotheses: Rows, lists: np.ndarray, distances: Rows, integers: Scratch, wide: Scratch, narrow: Scratch
) -> None:
    """Fill in each list's matrix, with 32-bit lanes if its hypotheses are short and many."""
    numbers, words, offsets, order, shared, branches = integers
    next_number = np.int64(1)
    for n in range(len(lists) - 1):
        size = lists[n + 1] - lists[n]
        if size:
            original = hypotheses[0], hypotheses[1][lists[n] : lists[n + 1] + 1]
            trimmed = words, offsets[: size + 1]
            tree = order[:size], shared
            head, tail, longest = _shared_ends(original)
            types = _renumber(original, head, tail, numbers, next_number, trimmed)
            next_number += types
            _order_by_prefix(trimmed, tree[0], shared, branches)
            if longest <= 32 and size > _lanes(wide[0]):
                _list_distances(trimmed, types, np.int64(1), tree, narrow, row_of(distances, n))
            else:
                _list_distances(trimmed, types, (longest + 63) >> 6, tree, wide, row_of(distances, n))


def aligned_arrays(sizes: tuple[int, ...], dtype: type) -> Scratch:
    """Allocate arrays that start on cache lines, given sizes that are whole numbers of cache lines.

    A vector that straddles two lines is much slower to load.
    """
    buffer: np.ndarray = np.empty(sum(sizes) + 64, dtype)
    starts = accumulate(sizes, initial=-buffer.ctypes.data % 64 // buffer.itemsize)
    return tuple(buffer[start:stop] for start, stop in pairwise(starts))


def matrix_offsets(lists: np.ndarray) -> np.ndarray:
    """Return where each list's N × N matrix starts when they are all flattened and concatenated."""
    return offsets_of((lists[1:] - lists[:-1]) ** 2)


def list_edit_distances(hypotheses: Ragged, lists: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Compute the lists' flattened matrices of edit distances on the CPU. `cells` are `matrix_offsets`."""
    sizes = lists[1:] - lists[:-1]
    words = hypotheses.tokens
    distances = np.empty(cells[-1], np.int32)
    if (id_count := int(words.max(initial=0)) + 1) > len(words) + _SPARSE or words.min(initial=0) < 0:
        id_count = len(words)
        words = distinct(words)[0]
    longest = int(hypotheses.lengths.max(initial=0))
    max_size = int(sizes.max(initial=0)) + 1
    lanes = (longest // 64 + 1) * LANE_BITS // 64
    max_list_words = int(np.diff(hypotheses.offsets[lists]).max(initial=0))
    bit_sizes = min(id_count, max_list_words) * lanes, lanes, (longest + 1) * 2 * lanes, 2 * lanes

    def part(start: int, stop: int) -> None:
        lengths = max_list_words, max_size, max_size, max_size, max_size + max_list_words
        wide = aligned_arrays(bit_sizes, np.uint64)
        integers = np.zeros(id_count, np.int64), *(np.empty(n, np.int64) for n in lengths)
        inputs = (words, hypotheses.offsets), lists[start : stop + 1], (distances, cells[start:])
        _all_distances(*inputs, integers, wide, tuple(array.view(np.uint32) for array in wide))

    in_parallel(part, 2 * sizes * (sizes + 400))
    return distances
