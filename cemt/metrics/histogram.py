"""The distinct values of a stream and their counts, in bounded memory."""

from collections.abc import Callable, Iterable

import numpy as np

_FINE_BINS = 2**20  # more than there are probabilities of six decimals
_COARSE_BINS = 2**16


class Histogram:
    """Counts of each distinct value, by class, in at most `max_bins` bins.

    It is exact while the values fit. Beyond that, all values lose as many low bits as it takes to fit,
    which keeps their order but turns the closest into ties.
    """

    def __init__(self, classes: int = 1, max_bins: int = _FINE_BINS) -> None:
        self.max_bins = max_bins
        self.lost_bits = 0
        self.values = np.empty(0)  # one a bin, ascending
        self.counts = np.empty((classes, 0), np.int64)  # [classes, bins]

    @classmethod
    def of(cls, parts: Iterable[np.ndarray], max_bins: int = _COARSE_BINS) -> "Histogram":
        """Count a stream of arrays as one class."""
        histogram = cls(1, max_bins)
        for part in parts:
            histogram.add(part)
        return histogram

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        bits = np.asarray(values, np.float64).view(np.int64)
        return (bits >> self.lost_bits << self.lost_bits).view(np.float64)

    def add(self, values: np.ndarray, classes: np.ndarray | int = 0) -> None:
        """Count these values, each in its class."""
        distinct, inverse = np.unique(self._rounded(values), return_inverse=True)
        bins = self.values.searchsorted(distinct)
        is_new = bins == self.values.searchsorted(distinct, "right")
        self.values = np.insert(self.values, bins[is_new], distinct[is_new])
        self.counts = np.insert(self.counts, bins[is_new], 0, axis=1)
        class_count = len(self.counts)
        counts = np.bincount(inverse * class_count + classes, minlength=len(distinct) * class_count)
        self.counts[:, bins + is_new.cumsum() - is_new] += counts.reshape(-1, class_count).T
        while len(self.values) > self.max_bins:
            self._drop_a_bit()

    def _drop_a_bit(self) -> None:
        """Round off one more bit, and merge the bins that then have the same value."""
        self.lost_bits += 1
        values = self._rounded(self.values)
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        self.values = values[starts]
        self.counts = np.add.reduceat(self.counts, starts, axis=1)

    @property
    def total(self) -> int:
        """How many values were added."""
        return int(self.counts.sum())

    def mean(self, per_bin: np.ndarray) -> float:
        """Return the mean over the stream of a quantity that is given for each bin."""
        return float((self.counts.sum(0) * per_bin).sum() / self.total)

    def at(self, indices: np.ndarray | int) -> np.ndarray:
        """Return the values that would be at these indices if the stream were sorted."""
        return self.values[self.counts.sum(0).cumsum().searchsorted(indices, "right")]

    def ranks(self) -> np.ndarray:
        """Return the mean rank of each bin's values, centred on zero."""
        counts = self.counts.sum(0)
        return counts.cumsum() - (counts + self.total) / 2

    def bins_of(self, values: np.ndarray) -> np.ndarray:
        """Return the bin of each of these values, which must have been added."""
        return self.values.searchsorted(self._rounded(values))

    def exactly_at(self, index: int, parts: Callable[[], Iterable[np.ndarray]]) -> float:
        """Return the unrounded value at an index of the sorted stream. `parts` reads the stream again."""
        value = self.at(index)
        if not self.lost_bits:
            return float(value)

        def tied() -> Iterable[np.ndarray]:
            return (part[self._rounded(part) == value] for part in parts())

        below = int(self.counts[:, self.values < value].sum())
        return Histogram.of(tied(), self.max_bins).exactly_at(index - below, tied)
