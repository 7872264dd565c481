"""A trained network, for scoring.

Each row's arithmetic is its own, so a result never depends on its neighbours.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cemt.ops.launch import inline, kernel

LIMIT = 5.0  # Inputs are clipped at this many standard deviations.
_STEP = 8  # features that are added while a sum stays in its register
_TILE = 128  # rows whose inputs stay in the first-level cache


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
        inputs = np.array(columns, np.float32)
        _scale(inputs, self.mean, self.deviation)
        return inputs


@kernel
def _scale(inputs: np.ndarray, means: np.ndarray, deviations: np.ndarray) -> None:
    for feature in range(len(inputs)):
        values, mean, deviation = inputs[feature], means[feature], deviations[feature]
        for i in range(len(values)):
            values[i] = min(max((values[i] - mean) / deviation, np.float32(-LIMIT)), np.float32(LIMIT))


@inline
def _add(sums: np.ndarray, tile: np.ndarray, weights: np.ndarray, first: int, count: int) -> None:
    for i in range(len(sums)):
        total = sums[i]
        for step in range(count):
            total += weights[np.uint64(first + step)] * tile[np.uint64((first + step) * _TILE + i)]
        sums[i] = total


@kernel
def _forward(
    inputs: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    output: np.ndarray,
    tile: np.ndarray,
    logits: np.ndarray,
) -> None:
    """`tile` holds the inputs of some rows, a feature after another, and then one unit's sums."""
    features = len(inputs)
    for low in range(0, len(logits), _TILE):
        out = logits[low : low + _TILE]
        sums = tile[features * _TILE :][: len(out)]
        for feature in range(features):
            values, own = inputs[feature][low:], tile[feature * _TILE :]
            for i in range(len(out)):
                own[i] = values[i]
        for unit in range(len(weight)):
            for i in range(len(out)):
                sums[i] = bias[unit]
            for feature in range(0, features - _STEP + 1, _STEP):
                _add(sums, tile, weight[unit], feature, _STEP)
            for feature in range(features - features % _STEP, features):
                _add(sums, tile, weight[unit], feature, 1)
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
        # Arrow's buffers start on cache lines. A vector that straddles two is much slower.
        tile = np.frombuffer(pa.allocate_buffer(4 * _TILE * (len(inputs) + 1)), np.float32)
        _forward(inputs, self.weight, self.bias, self.output, tile, logits)
        return logits
