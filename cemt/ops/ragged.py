"""Rows of different lengths, as one flat array and its offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from cemt.errors import InputError
from cemt.ops.launch import inline, kernel, lazy

Rows = tuple[np.ndarray, np.ndarray]  # values and offsets, as kernels take them


@inline
def row_of(rows: Rows, index: int) -> np.ndarray:
    return rows[0][rows[1][index] : rows[1][index + 1]]


def offsets_of(lengths: ArrayLike) -> np.ndarray:
    """The N + 1 offsets of N rows."""
    lengths = np.asarray(lengths)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return np.add.accumulate(offsets, out=offsets)


def checked_offsets(offsets: ArrayLike, size: int) -> np.ndarray:
    """A caller's offsets into `size` values, made safe for kernels, which check no bounds."""
    offsets = np.asarray(offsets)
    if offsets.ndim != 1 or not len(offsets) or offsets.dtype.kind not in "iu":
        raise InputError("Offsets must be a flat array of N + 1 integers.")
    if offsets[0] < 0 or offsets[-1] > size or (offsets[1:] < offsets[:-1]).any():
        raise InputError(f"Offsets must never fall, and must lie between 0 and {size}.")
    return offsets.astype(np.int64)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    offsets = offsets_of(lengths)
    return (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])


@kernel
def _sum_rows(rows: Rows, sums: np.ndarray) -> None:
    for row in range(len(sums)):
        total = 0.0
        for value in row_of(rows, row):
            total += value
        sums[row] = total


@kernel
def _gather(tokens: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(tokens)):
        out[i] = values[np.uint32(tokens[i])]


@dataclass(frozen=True, eq=False)
class Ragged:
    """Sentences as token ids: sentence i is `tokens[offsets[i]:offsets[i + 1]]`."""

    tokens: np.ndarray  # int32
    offsets: np.ndarray  # int64, from 0 to len(tokens)

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        return cls(np.fromiter(chain.from_iterable(rows), np.int32), offsets_of([len(row) for row in rows]))

    @classmethod
    def numbering(cls, lengths: ArrayLike) -> "Ragged":
        """Rows of these lengths, whose tokens count up from 0."""
        offsets = offsets_of(lengths)
        return cls(np.arange(offsets[-1], dtype=np.int32), offsets)

    @classmethod
    def checked(cls, tokens: ArrayLike, offsets: ArrayLike) -> "Ragged":
        """From a caller's arrays, whatever their integer type."""
        given = np.asarray(tokens)
        if given.ndim != 1 or (len(given) and given.dtype.kind not in "iu"):
            raise InputError("Tokens must be a flat array of integer ids.")
        offsets = checked_offsets(offsets, len(given))
        given = given[offsets[0] : offsets[-1]]
        narrow = given.astype(np.int32)
        if given.dtype != np.int32 and (narrow != given).any():
            raise InputError("Token ids must fit in int32.")
        return cls(narrow, offsets - offsets[0])

    @classmethod
    def join(cls, parts: Sequence["Ragged"]) -> "Ragged":
        parts = parts or [cls.of([])]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.tokens for part in parts]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.tokens[self.offsets[row] : self.offsets[row + 1]]

    @property
    def arrays(self) -> Rows:
        return self.tokens, self.offsets

    @lazy
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @lazy
    def rows(self) -> np.ndarray:
        """Each token's sentence."""
        return self.spread(np.arange(len(self)))

    @lazy
    def positions(self) -> np.ndarray:
        """Each token's place in its sentence."""
        return np.arange(len(self.tokens)) - self.spread(self.offsets[:-1])

    @lazy
    def room(self) -> np.ndarray:
        """How many tokens there are from each to the end of its sentence."""
        return self.spread(self.offsets[1:]) - np.arange(len(self.tokens))

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Where the tokens of the given sentences stand in `tokens`."""
        return ranges(self.offsets[rows], self.lengths[rows])

    def take(self, rows: np.ndarray) -> "Ragged":
        return self.take_with_places(rows)[0]

    def take_with_places(self, rows: np.ndarray) -> tuple["Ragged", np.ndarray]:
        places = self.places(rows)
        return Ragged(self.tokens[places], offsets_of(self.lengths[rows])), places

    def filter(self, kept: np.ndarray) -> "Ragged":
        """The same sentences, with only the tokens of a mask."""
        return Ragged(self.tokens[kept], offsets_of(kept)[self.offsets])

    def renamed(self, ids: np.ndarray) -> "Ragged":
        """The same sentences with token t written as `ids[t]`."""
        return Ragged(ids.take(self.tokens), self.offsets)

    def each(self, values: np.ndarray) -> np.ndarray:
        """From a number for each id to a float32 for each token."""
        out = np.empty(len(self.tokens), np.float32)
        _gather(self.tokens, values.astype(np.float32), out)
        return out

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for each sentence, repeated for each of its tokens."""
        return values.repeat(self.lengths)

    def sum(self, values: np.ndarray) -> np.ndarray:
        sums, kind = np.empty(len(self.lengths)), np.promote_types(values.dtype, np.float32)
        _sum_rows((np.ascontiguousarray(values, kind), self.offsets), sums)
        return sums

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / self._divisors

    def spread_mean(self, values: np.ndarray) -> np.ndarray:
        """For each token, its sentence's mean, in float32."""
        return self.spread(self.mean(values).astype(np.float32))

    def min(self, values: np.ndarray) -> np.ndarray:
        return self._reduce(np.minimum, values)

    def max(self, values: np.ndarray) -> np.ndarray:
        return self._reduce(np.maximum, values)

    def previous(self, values: np.ndarray, edge: float) -> np.ndarray:
        """For each token, the value of the one before. A sentence's first gets `edge`."""
        shifted = np.empty_like(values)
        shifted[1:], shifted[self._firsts] = values[:-1], edge
        return shifted

    def next(self, values: np.ndarray, edge: float | np.ndarray) -> np.ndarray:
        """The value of the one after. A sentence's last gets `edge`, or its sentence's `edge`."""
        shifted = np.empty_like(values)
        shifted[:-1] = values[1:]
        shifted[self._lasts] = edge[self._filled] if isinstance(edge, np.ndarray) else edge
        return shifted

    def _reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """In float64, and 0 for an empty sentence."""
        result = np.zeros(len(self.lengths))
        result[self._filled] = operation.reduceat(values, self._firsts)
        return result

    @lazy
    def _divisors(self) -> np.ndarray:
        return np.maximum(self.lengths, 1.0)

    @lazy
    def _filled(self) -> np.ndarray:
        return self.lengths.nonzero()[0]

    @lazy
    def _firsts(self) -> np.ndarray:
        return self.offsets[self._filled]

    @lazy
    def _lasts(self) -> np.ndarray:
        return self.offsets[self._filled + 1] - 1
