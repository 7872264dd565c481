"""A trained MLP, for scoring without torch.

Each row is computed alone, so its result never depends on the other rows.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cemt.ops.launch import inline, kernel

_STEP = 8  # features that are added while a sum stays in its register
_TILE = 128  # rows whose inputs stay in the first-level cache


@inline
def _add(sums: np.ndarray, tile: np.ndarray, weights: np.ndarray, first: int, count: int) -> None:
    """Add `count` weighted features, from number `first` on, to each row's sum."""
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
    """Add each row's logit to `logits`, a tile of rows at a time.

    `tile` is scratch space: it holds the rows' inputs, one feature after another, and then one unit's sums.
    """
    features = len(inputs)
    for low in range(0, len(logits), _TILE):
        out = logits[low : low + _TILE]
        sums = tile[features * _TILE :][: len(out)]
        for feature in range(features):
            values, copy = inputs[feature][low:], tile[feature * _TILE :]
            for i in range(len(out)):
                copy[i] = values[i]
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
class MLP:
    """A linear unit, plus a weighted sum of rectified hidden units."""

    weight: np.ndarray  # [1 + hidden, features]
    bias: np.ndarray  # [1 + hidden]
    output: np.ndarray  # [hidden]

    def __post_init__(self) -> None:
        units = len(self.weight)
        if (self.weight.ndim, self.bias.shape, self.output.shape) != (2, (units,), (units - 1,)):
            raise ValueError("the weights do not fit each other")

    def rescaled(self, scale: float, shift: float) -> "MLP":
        """Return the MLP whose outputs are these times a positive `scale`, plus `shift`."""
        bias = self.bias * scale  # A rectified unit scales with its weights.
        bias[0] += shift
        return MLP(self.weight * scale, bias, self.output)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Return the logit of each row of standardised inputs, which are [features, rows]."""
        logits = np.zeros(inputs.shape[1], np.float32)
        # Arrow's buffers start on cache lines. A vector that straddles two is much slower.
        tile = np.frombuffer(pa.allocate_buffer(4 * _TILE * (len(inputs) + 1)), np.float32)
        _forward(inputs, self.weight, self.bias, self.output, tile, logits)
        return logits
