"""Standardising a network's inputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cemt.ops.launch import kernel

LIMIT = 5.0  # Inputs are clipped at this many standard deviations.


@dataclass(frozen=True, eq=False)
class Scaler:
    """The mean and standard deviation of each feature in training."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, parts: Iterable[Sequence[np.ndarray]], features: int) -> "Scaler":
        """Measure the features in one pass. Each part has a column for each feature.

        Values are measured from those of the first row, so that a constant has a deviation of exactly 0.
        """
        origin, sums, squares = np.zeros((3, features))
        rows = 0
        for columns in parts:
            for feature, column in enumerate(columns):
                if not rows and len(column):
                    origin[feature] = column[0]
                offsets = column - origin[feature]
                sums[feature] += offsets.sum()
                squares[feature] += np.square(offsets).sum()
            rows += len(columns[0])
        mean = sums / max(rows, 1)
        deviation = np.sqrt(np.maximum(squares / max(rows, 1) - mean**2, 0))
        return cls((origin + mean).astype(np.float32), deviation.astype(np.float32))

    @property
    def varying(self) -> np.ndarray:
        """A mask of the features that vary by more than rounding does."""
        return self.deviation > 1e-6 * np.maximum(np.abs(self.mean), 1e-3)

    def take(self, features: np.ndarray) -> "Scaler":
        """Return the scaler of some features, given as indices or as a mask."""
        return Scaler(self.mean[features], self.deviation[features])

    def __call__(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Return the standardised and clipped inputs, as [features, rows]."""
        inputs = np.array(columns, np.float32)
        _scale(inputs, self.mean, self.deviation)
        return inputs


@kernel
def _scale(inputs: np.ndarray, means: np.ndarray, deviations: np.ndarray) -> None:
    for feature in range(len(inputs)):
        values, mean, deviation = inputs[feature], means[feature], deviations[feature]
        for i in range(len(values)):
            values[i] = min(max((values[i] - mean) / deviation, np.float32(-LIMIT)), np.float32(LIMIT))
