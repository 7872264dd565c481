"""Reducing a vector feature to two inputs of a network, by ridge regression.

Taken as they are, a vector's many numbers would drown a small network's other inputs.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Projection:
    """A linear prediction of a row's label from its vector."""

    origin: np.ndarray  # the mean vector of training
    weights: np.ndarray

    def __post_init__(self) -> None:
        if self.origin.ndim != 1 or self.origin.shape != self.weights.shape:
            raise ValueError("the weights do not fit their vector")

    def __call__(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the prediction, and how near each vector is to those of training."""
        centred = vectors.astype(np.float32) - self.origin
        return np.einsum("ij,j", centred, self.weights), -np.log1p(np.einsum("ij,ij->i", centred, centred))
