"""Spans of texts, counted in code points as a result's `start` and `end` are."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cemt.files.strings import bytes_of, strings_of
from cemt.ops.ragged import offsets_of, ranges


class Spans(NamedTuple):
    """Spans of texts, as three arrays. Each span is `texts[row][start:end]`."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def take(self, selection: np.ndarray) -> "Spans":
        """Only the spans of a mask, or at some indices."""
        return Spans(self.rows[selection], self.starts[selection], self.ends[selection])

    def read(self, texts: pa.Array) -> pa.Array:
        """The text of each span."""
        data, _ = bytes_of(texts)
        starts, ends = self._in_bytes(texts)
        return strings_of(data[ranges(starts, ends - starts)], offsets_of(ends - starts))

    def replace(self, texts: pa.Array, new: pa.Array) -> pa.Array:
        """The texts with a new string for each span. The spans are in order, and do not overlap."""
        data, offsets = bytes_of(texts)
        added, added_offsets = bytes_of(new)
        starts, ends = self._in_bytes(texts)
        # The result is runs of old bytes, with a new string between each two.
        between = np.arange(1, len(starts) + 1)
        firsts = np.insert(np.append(0, ends), between, len(data) + added_offsets[:-1])
        lasts = np.insert(np.append(starts, len(data)), between, len(data) + added_offsets[1:])
        grown = np.bincount(self.rows, np.diff(added_offsets) - (ends - starts), len(texts)).astype(np.int64)
        return strings_of(np.append(data, added)[ranges(firsts, lasts - firsts)], offsets + offsets_of(grown))

    def _in_bytes(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        data, offsets = bytes_of(texts)
        characters = np.append(np.flatnonzero(data >> 6 != 0b10), len(data))
        before = characters.searchsorted(offsets)[self.rows]
        return characters[before + self.starts], characters[before + self.ends]
