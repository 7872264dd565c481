"""Splitting UTF-8 text and numbering its distinct pieces, in place and eight bytes at a time."""

from typing import NamedTuple

import numpy as np

from cemt.ops.hashing import GOLDEN, empty_slots, probe
from cemt.ops.launch import inline, kernel
from cemt.ops.ragged import Rows, offsets_of

SLACK = 9  # bytes after a text: eight that kernels may touch, and one so that `windows` always has one type
_NEGATIVE = -(1 << 63)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)


def windows(data: np.ndarray) -> np.ndarray:
    """Return a view whose element i is the eight bytes from byte i on, as one uint64."""
    return np.ndarray(len(data) - 7, np.uint64, data, strides=(1,))


class Spans(NamedTuple):
    """Strings as byte ranges of one text."""

    text: np.ndarray  # as `windows` gives it
    starts: np.ndarray
    ends: np.ndarray

    def take(self, indices: np.ndarray) -> "Spans":
        """Return the strings at these indices, without copying the text."""
        return Spans(self.text, self.starts[indices], self.ends[indices])


@inline
def copy(spans: Spans, i: int, out: np.ndarray, offset: int) -> int:
    """Copy string i into `out`, a `windows` view, and return the offset after it.

    Up to seven bytes beyond the string are overwritten too.
    """
    start = spans.starts[i]
    size = spans.ends[i] - spans.starts[i]
    for done in range(0, size, 8):
        out[np.uint64(offset + done)] = spans.text[np.uint64(start + done)]
    return offset + size


@kernel
def _join(spans: Spans, out: np.ndarray) -> None:
    offset = 0
    for i in range(len(spans.starts)):
        offset = copy(spans, i, out, offset)


def join(spans: Spans) -> Rows:
    """Concatenate the strings, and return their bytes and offsets."""
    offsets = offsets_of(spans.ends - spans.starts)
    data = np.empty(offsets[-1] + SLACK, np.uint8)
    _join(spans, windows(data))
    return data, offsets


def row_spans(texts: Rows) -> Spans:
    """Return each text as one span, in a copy of the bytes that is padded for the kernels."""
    data, offsets = texts
    padded = np.concatenate([data, np.zeros(SLACK, np.uint8)])
    return Spans(windows(padded), offsets[:-1].astype(np.int32), offsets[1:].astype(np.int32))


@kernel
def _split(rows: Spans, separators: np.ndarray, ends: np.ndarray, offsets: np.ndarray) -> None:
    """Write where each piece ends. Every byte is written as an end, and only a separator moves on."""
    piece = np.uint64(0)
    for row in range(len(rows.starts)):
        for i in range(rows.starts[row], rows.ends[row]):
            ends[piece] = i
            piece += np.uint64(separators[np.uint64(i)])
        ends[piece] = rows.ends[row]
        piece += np.uint64(1)
        offsets[row + 1] = piece


def split(texts: Rows, separators: np.ndarray) -> tuple[Spans, np.ndarray]:
    """Split each text at the bytes of a mask. Return the pieces, empty ones too, and each text's offset."""
    rows = row_spans(texts)
    starts, ends = np.empty((2, np.count_nonzero(separators) + len(rows.starts)), np.int32)
    offsets = np.zeros(len(rows.starts) + 1, np.int64)
    _split(rows, separators, ends, offsets)
    np.add(ends[:-1], 1, out=starts[1:])
    starts[offsets[:-1]] = rows.starts
    return Spans(rows.text, starts, ends), offsets


@inline
def _first_eight_bytes(text: np.ndarray, start: int, end: int) -> np.uint64:
    """Return the first eight bytes of a range as one number, with zeros beyond its end."""
    return text[np.uint64(start)] & _MASKS[np.uint64(min(end - start, 8))]


@inline
def _key(text: np.ndarray, start: int, end: int) -> np.int64:
    """Return a string's key: unique and not negative if it is under eight bytes, or else a negative hash."""
    key = _first_eight_bytes(text, start, end)
    if end - start < 8:
        key = key << np.uint64(3) | np.uint64(end - start)
        return np.int64(key ^ key >> np.uint64(29))
    while (start := start + 8) < end:
        key *= GOLDEN
        key = (key ^ key >> np.uint64(32)) + _first_eight_bytes(text, start, end)
    return np.int64(key ^ key >> np.uint64(29)) | _NEGATIVE


@inline
def _same(a: Spans, i: int, b: Spans, j: int) -> bool:
    size = a.ends[i] - a.starts[i]
    same = size == b.ends[j] - b.starts[j]
    done = 0
    while same and done < size:
        same = _first_eight_bytes(a.text, a.starts[i] + done, a.ends[i]) == _first_eight_bytes(
            b.text, b.starts[j] + done, b.ends[j]
        )
        done += 8
    return same


class StringTable(NamedTuple):
    """Distinct strings, numbered from 0."""

    strings: Spans
    slots: np.ndarray
    keys: np.ndarray


@inline
def _seek(table: StringTable, spans: Spans, i: int) -> tuple[np.uint64, np.int64]:
    """Return the string's slot, or a free one, and its key. If its hash is taken, the next key is tried."""
    key = _key(spans.text, spans.starts[i], spans.ends[i])
    while True:
        slot = np.uint64(probe(table.slots, table.keys, key))
        if key >= 0 or table.slots[slot] < 0 or _same(spans, i, table.strings, table.slots[slot]):
            return slot, key
        key = key + 1 | _NEGATIVE


@kernel
def _number(table: StringTable, spans: Spans, ids: np.ndarray) -> int:
    """Number the strings, and return how many are distinct, or -1 if the table is too small for them."""
    (_, starts, ends), slots, keys = table
    count = 0
    for i in range(len(ids)):
        slot, key = _seek(table, spans, i)
        if slots[slot] < 0:
            if count == len(keys):
                return -1
            slots[slot], keys[count], starts[count], ends[count] = count, key, spans.starts[i], spans.ends[i]
            count += 1
        ids[i] = slots[slot]
    return count


def number_strings(spans: Spans) -> tuple[np.ndarray, StringTable]:
    """Number the distinct strings as they appear, and return each string's number and the table.

    Text repeats itself, so a small table is tried first.
    """
    ids = np.empty(len(spans.starts), np.int32)
    for capacity in len(ids) // 6, len(ids):
        strings = Spans(spans.text, *np.empty((2, capacity), np.int32))
        table = StringTable(strings, empty_slots(capacity), np.empty(capacity, np.int64))
        if (count := _number(table, spans, ids)) >= 0:
            break
    return ids, table._replace(strings=strings.take(np.arange(count)))


@kernel
def _find(table: StringTable, spans: Spans, ids: np.ndarray) -> None:
    for i in range(len(ids)):
        ids[i] = table.slots[_seek(table, spans, i)[0]]


def find_strings(table: StringTable, spans: Spans) -> np.ndarray:
    """Return each string's number in the table, or -1."""
    ids = np.empty(len(spans.starts), np.int32)
    _find(table, spans, ids)
    return ids


def rows_containing(texts: Rows, needle: bytes) -> np.ndarray:
    """Return a mask of the rows in which the needle starts. It is quick if its first byte is rare."""
    data, offsets = texts
    starts = np.flatnonzero(data[: max(len(data) - len(needle) + 1, 0)] == needle[0])
    for step, byte in enumerate(needle[1:], 1):
        starts = starts[data[starts + step] == byte]
    mask = np.zeros(len(offsets) - 1, bool)
    mask[offsets.searchsorted(starts, "right") - 1] = True
    return mask
