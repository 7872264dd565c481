"""A trained network, for scoring.

Each row's arithmetic is its own, so a result never depends on its neighbours.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cemt.ops.launch import in_parallel, kernel

LIMIT = 5.0  # Inputs are clipped at this many standard deviations.
_TILE = 256  # rows whose inputs stay in the first-level cache


@dataclass(frozen=True, eq=False)
class Scaler:
    """The mean and standard deviation of each feature in training."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, parts: Iterable[Sequence[np.ndarray]], features: int) -> "Scaler":
        """From the columns of several parts.

        Sums are taken from the first row, so a constant has deviation 0.
        """
        origin, sums, squares, rows = np.zeros(features), np.zeros(features), np.zeros(features), 0
        for columns in parts:
            for i, column in enumerate(columns):
                if not rows and len(column):
                    origin[i] = column[0]
                offset = column - origin[i]
                sums[i], squares[i] = sums[i] + offset.sum(), squares[i] + np.square(offset).sum()
            rows += len(columns[0])
        mean = sums / max(rows, 1)
        deviation = np.sqrt(np.maximum(squares / max(rows, 1) - mean**2, 0))
        return cls((origin + mean).astype(np.float32), deviation.astype(np.float32))

    @property
    def varying(self) -> np.ndarray:
        """A mask of the features that vary by more than rounding does."""
        return self.deviation > 1e-6 * np.maximum(np.abs(self.mean), 1e-3)

    def take(self, features: np.ndarray) -> "Scaler":
        return Scaler(self.mean[features], self.deviation[features])

    def __call__(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Standardised inputs, [features, rows]."""
        inputs = np.empty((len(columns), len(columns[0])), np.float32)
        for row, column, mean, deviation in zip(inputs, columns, self.mean, self.deviation, strict=True):
            np.subtract(column, mean, out=row)
            _scale(row, deviation)
        return inputs


@kernel
def _scale(values: np.ndarray, deviation: np.float32) -> None:
    for i in range(len(values)):
        values[i] = min(max(values[i] / deviation, np.float32(-LIMIT)), np.float32(LIMIT))


@kernel
def _forward(
    start: int,
    stop: int,
    inputs: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    output: np.ndarray,
    sums: np.ndarray,
    logits: np.ndarray,
) -> None:
    for low in range(start * _TILE, stop * _TILE, _TILE):
        out = logits[low : low + _TILE]
        for unit in range(len(weight)):
            for i in range(len(out)):
                sums[i] = bias[unit]
            for feature in range(len(inputs)):
                values, factor = inputs[feature][low:], weight[unit, feature]
                for i in range(len(out)):
                    sums[i] += factor * values[i]
            for i in range(len(out)):
                out[i] += output[unit - 1] * max(sums[i], np.float32(0)) if unit else sums[i]


@dataclass(frozen=True, eq=False)
class Network:
    """A linear unit, plus a weighted sum of rectified hidden units."""

    weight: np.ndarray  # [1 + hidden, features]
    bias: np.ndarray  # [1 + hidden]
    output: np.ndarray  # [hidden]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """The logit of each row of standardised inputs, [features, rows]."""
        logits = np.zeros(inputs.shape[1], np.float32)

        def part(start: int, stop: int) -> None:
            _forward(
                start, stop, inputs, self.weight, self.bias, self.output, np.empty(_TILE, np.float32), logits
            )

        in_parallel(part, np.full(-(-len(logits) // _TILE), self.weight.size * _TILE // 8))
        return logits
