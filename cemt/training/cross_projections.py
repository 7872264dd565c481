"""Projections of vector features, cross-fitted so that no training row has seen its own label."""

from dataclasses import dataclass

import numpy as np

from cemt.models.projection import Projection
from cemt.training.ridge import ridge

_BLOCKS = 5
_PENALTIES = 1, 3, 10, 30, 100  # times the number of dimensions, which are standardised


class Products:
    """For each block, the weighted products of a constant, the target and the vector's numbers."""

    def __init__(self) -> None:
        self._sums = np.zeros((0, 0, 0), np.float32)

    def add(self, vectors: np.ndarray, targets: np.ndarray, weights: np.ndarray, blocks: np.ndarray) -> None:
        """Add weighted rows, each to the sums of its block."""
        if not self._sums.size:  # Sums are taken from near the mean, which keeps them exact enough.
            self._shift = vectors.mean(0, dtype=np.float32)
            self._sums = np.zeros((_BLOCKS, *[2 + vectors.shape[1]] * 2), np.float32)
        rows = np.column_stack([np.ones(len(targets)), targets, vectors - self._shift]).astype(np.float32)
        rows *= np.sqrt(weights, dtype=np.float32)[:, None]
        for block in np.unique(blocks % _BLOCKS):
            in_block = rows[blocks % _BLOCKS == block]
            self._sums[block] += in_block.T @ in_block

    def solve(self) -> "CrossProjection":
        """Fit the ridge regressions: one on all blocks, and one without each."""
        total = self._sums.sum(0)
        means = total[0] / total[0, 0]
        variances = np.maximum(np.diag(total) / total[0, 0] - means**2, 1e-8)[2:]

        def centred(sums: np.ndarray) -> np.ndarray:
            rows = sums - np.outer(means, sums[0])
            return (rows - np.outer(rows[:, 0], means))[1:, 1:]

        penalties = [penalty * len(variances) * variances for penalty in _PENALTIES]
        of_all, without_each = ridge(list(map(centred, self._sums)), penalties)
        origin = self._shift + means[2:]
        return CrossProjection(
            Projection(origin, of_all), [Projection(origin, weights) for weights in without_each]
        )


@dataclass(frozen=True, eq=False)
class CrossProjection:
    """A projection from all training rows, and one that has not seen each block."""

    of_all: Projection
    without_each: list[Projection]

    def __call__(self, vectors: np.ndarray, blocks: np.ndarray, trained: np.ndarray) -> np.ndarray:
        """Return the two inputs of each row, as [2, rows]. Rows that are not `trained` on get `of_all`."""
        inputs, which = np.empty((2, len(vectors)), np.float32), np.where(trained, blocks % _BLOCKS, _BLOCKS)
        for block in np.unique(which):
            inputs[:, which == block] = [*self.without_each, self.of_all][block](vectors[which == block])
        return inputs
