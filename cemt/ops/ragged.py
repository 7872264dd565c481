"""Rows of different lengths, as one flat array and its offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from cemt.errors import InputError
from cemt.ops.caching import cached_attribute
from cemt.ops.launch import inline, kernel

Rows = tuple[np.ndarray, np.ndarray]  # values and offsets, as kernels take them


@inline
def row_of(rows: Rows, index: int) -> np.ndarray:
    """Return one row as a view. This is how kernels index a `Ragged`."""
    return rows[0][rows[1][index] : rows[1][index + 1]]


def offsets_of(lengths: ArrayLike) -> np.ndarray:
    """Return the N + 1 offsets of N rows of these lengths."""
    lengths = np.asarray(lengths)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return np.add.accumulate(offsets, out=offsets)


def checked_offsets(offsets: ArrayLike, size: int) -> np.ndarray:
    """Validate a caller's offsets into `size` values and return them as int64. Kernels check no bounds."""
    offsets = np.asarray(offsets)
    if offsets.ndim != 1 or not len(offsets) or offsets.dtype.kind not in "iu":
        raise InputError("Offsets must be a flat array of N + 1 integers.")
    if offsets[0] < 0 or offsets[-1] > size or (offsets[1:] < offsets[:-1]).any():
        raise InputError(f"Offsets must never fall, and must lie between 0 and {size}.")
    return offsets.astype(np.int64)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `arange(start, start + length)` for each start and length."""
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


@kernel
def _count_groups(groups: np.ndarray, sizes: np.ndarray) -> None:
    for group in groups:
        if group >= 0:
            sizes[np.uint32(group)] += 1


@kernel
def _place_in_groups(groups: np.ndarray, items: np.ndarray, cursors: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(groups)):
        if groups[i] >= 0:
            group = np.uint32(groups[i])
            out[np.uint64(cursors[group])] = items[i]
            cursors[group] += 1


def group_sizes(groups: np.ndarray, count: int) -> np.ndarray:
    """Count each int32 id below `count`, as `np.bincount` does but in less memory. Skip negative ones."""
    sizes = np.zeros(count, np.int32)
    _count_groups(groups, sizes)
    return sizes


@dataclass(frozen=True, eq=False)
class Ragged:
    """Sentences as token ids: sentence i is `tokens[offsets[i]:offsets[i + 1]]`.

    It also holds other rows of different lengths, such as the hypotheses of each N-best list. A method that
    takes `values` wants a flat array parallel to `tokens`, unless it says otherwise.
    """

    tokens: np.ndarray  # int32
    offsets: np.ndarray  # int64, from 0 to len(tokens)

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        """Build one from Python lists of ids."""
        return cls(np.fromiter(chain.from_iterable(rows), np.int32), offsets_of([len(row) for row in rows]))

    @classmethod
    def numbering(cls, lengths: ArrayLike) -> "Ragged":
        """Build rows of these lengths, whose tokens count up from 0 across all the rows."""
        offsets = offsets_of(lengths)
        return cls(np.arange(offsets[-1], dtype=np.int32), offsets)

    @classmethod
    def grouping(cls, groups: np.ndarray, count: int, items: np.ndarray | None = None) -> "Ragged":
        """Build `count` rows by a stable counting sort: row g has the items whose int32 group is g.

        By default the items are their own indices. One with a negative group is left out.
        """
        items = np.arange(len(groups), dtype=np.int32) if items is None else items
        cursors = offsets_of(np.append(np.int32(0), group_sizes(groups, count)))
        tokens = np.empty(cursors[-1], np.int32)
        _place_in_groups(
            groups, items, cursors[1:], tokens
        )  # Each cursor moves from its row's start to its end.
        return cls(tokens, cursors[:-1])

    @classmethod
    def checked(cls, tokens: ArrayLike, offsets: ArrayLike) -> "Ragged":
        """Build one from a caller's arrays of any integer type. Invalid ones raise an InputError."""
        ids = np.asarray(tokens)
        if ids.ndim != 1 or (len(ids) and ids.dtype.kind not in "iu"):
            raise InputError("Tokens must be a flat array of integer ids.")
        offsets = checked_offsets(offsets, len(ids))
        ids = ids[offsets[0] : offsets[-1]]
        narrow = ids.astype(np.int32)
        if ids.dtype != np.int32 and (narrow != ids).any():
            raise InputError("Token ids must fit in int32.")
        return cls(narrow, offsets - offsets[0])

    @classmethod
    def join(cls, parts: Sequence["Ragged"]) -> "Ragged":
        """Concatenate the sentences of several."""
        parts = parts or [cls.of([])]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.tokens for part in parts]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.tokens[self.offsets[row] : self.offsets[row + 1]]

    @property
    def arrays(self) -> Rows:
        """The tokens and offsets as the tuple that kernels take."""
        return self.tokens, self.offsets

    @cached_attribute
    def lengths(self) -> np.ndarray:
        """The number of tokens in each sentence."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_attribute
    def rows(self) -> np.ndarray:
        """For each token, the index of its sentence."""
        return self.spread(np.arange(len(self)))

    @cached_attribute
    def positions(self) -> np.ndarray:
        """For each token, its position in its sentence, from 0."""
        return np.arange(len(self.tokens)) - self.spread(self.offsets[:-1])

    @cached_attribute
    def remaining(self) -> np.ndarray:
        """For each token, how many tokens remain in its sentence, counting itself."""
        return self.spread(self.offsets[1:]) - np.arange(len(self.tokens))

    def token_indices(self, rows: np.ndarray) -> np.ndarray:
        """Return the indices into `tokens` of all the tokens of these sentences."""
        return ranges(self.offsets[rows], self.lengths[rows])

    def take(self, rows: np.ndarray) -> "Ragged":
        """Return the sentences at these indices."""
        return self.take_with_indices(rows)[0]

    def take_with_indices(self, rows: np.ndarray) -> tuple["Ragged", np.ndarray]:
        """Return the sentences at these indices, and the indices into `tokens` that their tokens had."""
        indices = self.token_indices(rows)
        return Ragged(self.tokens[indices], offsets_of(self.lengths[rows])), indices

    def filter(self, mask: np.ndarray) -> "Ragged":
        """Return the same sentences with only the tokens for which the mask is true."""
        return Ragged(self.tokens[mask], offsets_of(mask)[self.offsets])

    def map_ids(self, ids: np.ndarray) -> "Ragged":
        """Return the same sentences with each token t replaced by `ids[t]`."""
        return Ragged(ids.take(self.tokens), self.offsets)

    def gather(self, values: np.ndarray) -> np.ndarray:
        """Look up each token in `values`, which has a number for each id, and return float32."""
        out = np.empty(len(self.tokens), np.float32)
        _gather(self.tokens, values.astype(np.float32), out)
        return out

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Given a value for each sentence, repeat it for each of the sentence's tokens."""
        return values.repeat(self.lengths)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Return each sentence's sum of its tokens' values, in float64."""
        sums = np.empty(len(self.lengths))
        dtype = np.promote_types(values.dtype, np.float32)
        _sum_rows((np.ascontiguousarray(values, dtype), self.offsets), sums)
        return sums

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return each sentence's mean of its tokens' values, or 0 for an empty sentence."""
        return self.sum(values) / self._divisors

    def spread_mean(self, values: np.ndarray) -> np.ndarray:
        """Return for each token the mean of its sentence's values, in float32."""
        return self.spread(self.mean(values).astype(np.float32))

    def min(self, values: np.ndarray) -> np.ndarray:
        """Return each sentence's lowest value, or 0 for an empty sentence."""
        return self._reduce(np.minimum, values)

    def max(self, values: np.ndarray) -> np.ndarray:
        """Return each sentence's highest value, or 0 for an empty sentence."""
        return self._reduce(np.maximum, values)

    def previous(self, values: np.ndarray, edge: float) -> np.ndarray:
        """Return for each token the previous token's value. A sentence's first token gets `edge`."""
        shifted = np.empty_like(values)
        shifted[1:] = values[:-1]
        shifted[self._first_indices] = edge
        return shifted

    def next(self, values: np.ndarray, edge: float | np.ndarray) -> np.ndarray:
        """Return for each token the next token's value.

        A sentence's last token gets `edge`, which is one number or an array with one for each sentence.
        """
        shifted = np.empty_like(values)
        shifted[:-1] = values[1:]
        shifted[self._last_indices] = edge[self._nonempty_rows] if isinstance(edge, np.ndarray) else edge
        return shifted

    def _reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Reduce each sentence's values to a float64, or to 0 for an empty sentence."""
        result = np.zeros(len(self.lengths))
        result[self._nonempty_rows] = operation.reduceat(values, self._first_indices)
        return result

    @cached_attribute
    def _divisors(self) -> np.ndarray:
        return np.maximum(self.lengths, 1.0)

    @cached_attribute
    def _nonempty_rows(self) -> np.ndarray:
        return self.lengths.nonzero()[0]

    @cached_attribute
    def _first_indices(self) -> np.ndarray:
        return self.offsets[self._nonempty_rows]

    @cached_attribute
    def _last_indices(self) -> np.ndarray:
        return self.offsets[self._nonempty_rows + 1] - 1
