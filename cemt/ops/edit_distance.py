"""Edit distance between all hypotheses of an N-best list, by Myers' bit-vector algorithm (JACM 46(3), 1999).

One hypothesis is the pattern and the other the text. A column of the edit-distance table is kept as its
vertical differences, 64 rows to a block, so a pair takes O(n ⌈m / 64⌉) steps. Many patterns advance
together, one in each lane of the processor's vector registers, and twice as many where 32 rows are enough.
"""

import threading

import numpy as np
from numpy.typing import ArrayLike

from cemt.ops.hashing import distinct
from cemt.ops.launch import aligned_empty, in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

ZERO = np.uint64(0)
ONE = np.uint64(1)
ALL = ~np.uint64(0)
TOP = np.uint64(63)
_EVEN, _PAIRS, _NIBBLES, _BYTES = (ALL // np.uint64(n) for n in (3, 5, 17, 255))
_FEW_LANES, _LANES, _NARROW_LANES = 16, 64, 128  # two vector registers, eight, and eight of 32-bit lanes
_SPARSE = 1 << 16  # If the highest id exceeds the number of tokens by this much, ids are renumbered.
_TILE = 64  # rows and columns of a matrix that are mirrored at once, within the cache
_KEPT_IDS, _KEPT_CELLS = 1 << 19, 1 << 18  # the sizes of the scratch space that a thread keeps between calls
_MAX_SMALL_LIST = 10_000  # hypotheses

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
def _load_patterns(patterns: Rows, blocks: int, lanes: int, equal: np.ndarray, rows: np.ndarray) -> None:
    """Set a bit for each pattern word in `equal[word, block, lane]`, and in `rows[block, lane]`."""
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
def _read_word(equal: np.ndarray, column: np.ndarray, blocks: int, lanes: int, carry: np.ndarray) -> None:
    """Advance every lane past one word of the text.

    `column` starts with the current column, as [block, up or down, lane]. The new one is written after it.
    """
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
def _read_distances(
    column: np.ndarray, rows: np.ndarray, blocks: int, lanes: int, top: int, result: np.ndarray
) -> None:
    """Write each lane's distance: the value at the top of its column plus the vertical differences."""
    for i in range(len(result)):
        result[i] = top + count_bits(column[i] & rows[i]) - count_bits(column[lanes + i] & rows[i])
    for block in range(1, blocks):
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


@inline
def _bit_cells(types: int, longest: int) -> int:
    """Return how many 64-bit cells `_list_distances` needs for so many distinct words, and such a length."""
    return (longest // 64 + 1) * _LANES * (types + 2 * longest + 5)


@kernel
def _list_distances(
    hypotheses: Rows,
    types: int,
    blocks: int,
    lanes: int,
    tree: Scratch,
    bits: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Fill in one list's matrix: load a group of hypotheses as patterns, and read the later ones as texts.

    `columns` holds the lanes' columns after each word of the current text, so the next text resumes
    at the end of the prefix that the two share. The other half of the matrix is mirrored.
    Callers give `lanes` as a constant, so that Numba compiles loops of that length.
    """
    order, shared = tree
    size, width = len(order), blocks * 2 * lanes
    carry, rest = bits, bits[2 * lanes :]
    rows, equal, columns = rest, rest[blocks * lanes :], rest[(types + 1) * blocks * lanes :]
    for i in range(width):
        columns[i] = ZERO if i // lanes % 2 else ALL
    for first in range(0, size, lanes):
        stop = min(first + lanes, size)
        valid_depth = 0
        patterns = hypotheses[0], hypotheses[1][first : stop + 1]
        _load_patterns(patterns, blocks, lanes, equal[: types * blocks * lanes], rows)
        for h in order:
            valid_depth = min(valid_depth, shared[h])
            if h >= first:
                text = row_of(hypotheses, h)
                for depth in range(valid_depth, len(text)):
                    word = equal[np.uint64(text[depth] * blocks * lanes) :]
                    _read_word(word, columns[np.uint64(depth * width) :], blocks, lanes, carry)
                valid_depth = len(text)
                result = distances[h * size + first : h * size + stop]
                _read_distances(columns[valid_depth * width :], rows, blocks, lanes, valid_depth, result)
        _mirror(distances, size, first, stop)


@kernel
def _all_distances(
    hypotheses: Rows,
    lists: np.ndarray,
    distances: Rows,
    numbers: np.ndarray,
    cells: np.ndarray,
    bits: np.ndarray,
) -> bool:
    """Fill in each list's matrix, with the lanes that suit it. Return whether `bits` had room for all.

    `numbers` is as `_renumber` takes it, and ends in the next `first`. `cells` has `_integer_cells`.
    """
    for n in range(len(lists) - 1):
        size = lists[n + 1] - lists[n]
        if size:
            original = hypotheses[0], hypotheses[1][lists[n] : lists[n + 1] + 1]
            order, shared, offsets, words = (
                cells[:size],
                cells[size:],
                cells[2 * size :],
                cells[3 * size + 1 :],
            )
            trimmed, tree, matrix = (words, offsets[: size + 1]), (order, shared), row_of(distances, n)
            head, tail, longest = _shared_ends(original)
            types = _renumber(original, head, tail, numbers, numbers[-1] + 1, trimmed)
            numbers[-1] += types
            if _bit_cells(types, longest) > len(bits):
                return False
            _order_by_prefix(trimmed, order, shared, words[offsets[size] :])
            blocks = max((longest + 63) >> 6, 1)
            if size <= 2 * _FEW_LANES:
                _list_distances(trimmed, types, blocks, _FEW_LANES, tree, bits, matrix)
            elif longest <= 32 and size > _LANES:
                _list_distances(trimmed, types, 1, _NARROW_LANES, tree, bits.view(np.uint32), matrix)
            else:
                _list_distances(trimmed, types, blocks, _LANES, tree, bits, matrix)
    return True


@inline
def _integer_cells(size: int, words: int) -> int:
    """Return how many integers of scratch space a list of so many hypotheses and words needs."""
    return 4 * size + 2 * words + 1


@kernel
def _checked_distances(
    tokens: np.ndarray,
    offsets: np.ndarray,
    matrix: np.ndarray,
    numbers: np.ndarray,
    cells: np.ndarray,
    bits: np.ndarray,
) -> bool:
    """Fill in one list's matrix from a caller's int64 arrays. Return whether they are valid and fit."""
    size = len(offsets) - 1
    is_valid = offsets[0] >= 0 and offsets[size] <= len(tokens)
    for i in range(size):
        is_valid &= offsets[i] <= offsets[i + 1]
    if not is_valid or 4 + len(tokens) + _integer_cells(size, len(tokens)) > len(cells):
        return False
    lists, bounds, words = cells[:2], cells[2:4], cells[4 : 4 + len(tokens)].view(np.int32)
    lists[0], lists[1], bounds[0], bounds[1] = 0, size, 0, size * size
    all_bits = 0
    for i in range(len(tokens)):
        words[i] = tokens[i]
        all_bits |= tokens[i]
    scratch = cells[4 + len(tokens) :]
    fits = 0 <= all_bits < _KEPT_IDS
    return fits and _all_distances((words, offsets), lists, (matrix, bounds), numbers, scratch, bits)


class _KeptScratch(threading.local):
    """Each thread's scratch space for `small_list_distances`. Allocating it takes longer than a list does."""

    def __init__(self) -> None:
        self.arrays = (
            np.zeros(_KEPT_IDS + 1, np.int64),
            np.empty(_KEPT_CELLS, np.int64),
            aligned_empty(_KEPT_CELLS, np.uint64),
        )


_kept = _KeptScratch()


def small_list_distances(tokens: ArrayLike, offsets: ArrayLike) -> np.ndarray | None:
    """Return one list's matrix in a single call of a kernel, or None if the list is invalid or large."""
    tokens, offsets = np.asarray(tokens), np.asarray(offsets)
    size = offsets.size - 1
    is_plain = tokens.dtype.kind == offsets.dtype.kind == "i" and tokens.ndim == offsets.ndim == 1
    if not is_plain or not 0 <= size <= _MAX_SMALL_LIST:
        return None
    matrix = np.empty(size * size, np.int32)
    is_done = _checked_distances(tokens.astype(np.int64), offsets.astype(np.int64), matrix, *_kept.arrays)
    return matrix.reshape(size, size) if is_done else None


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
    max_words = int(np.diff(hypotheses.offsets[lists]).max(initial=0))
    integer_cells = _integer_cells.py_func(int(sizes.max(initial=0)), max_words)
    bit_cells = _bit_cells.py_func(min(id_count, max_words), int(hypotheses.lengths.max(initial=0)))

    def part(start: int, stop: int) -> None:
        scratch = (
            np.zeros(id_count + 1, np.int64),
            np.empty(integer_cells, np.int64),
            aligned_empty(bit_cells, np.uint64),
        )
        _all_distances(
            (words, hypotheses.offsets), lists[start : stop + 1], (distances, cells[start:]), *scratch
        )

    in_parallel(part, sizes * (sizes + 450))
    return distances
