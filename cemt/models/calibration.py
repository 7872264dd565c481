"""Platt scaling on validation data, drawn towards leaving the model as it is."""

from dataclasses import dataclass

import numpy as np

# How far a network trained on log-likelihood is expected to be off, in slope and at its mean logit.
# A few dozen validation sentences then move it little, and thousands as far as they show.
_DOUBT = np.array([0.25, 0.15])
_DECIMALS = 6


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def fit(cls, logits: np.ndarray, labels: np.ndarray, sample_size: float) -> "Calibration":
        """By Newton's method.

        Rows of one source are much alike, so all rows together count as `sample_size`.
        """
        logits = logits.astype(np.float64)
        centre, weight = logits.mean(), sample_size / len(logits)
        design, change = np.stack([logits - centre, np.ones(len(logits))]), np.zeros(2)

        def loss(change: np.ndarray) -> float:
            moved = logits + change @ design
            return float(
                weight * (np.logaddexp(0, moved) - labels * moved).sum()
                + np.square(change / _DOUBT).sum() / 2
            )

        for _ in range(50):
            p = sigmoid(logits + change @ design)
            gradient = weight * design @ (p - labels) + change / _DOUBT**2
            step = np.linalg.solve(weight * (design * p * (1 - p)) @ design.T + np.diag(_DOUBT**-2), gradient)
            while np.abs(step).max() > 1e-6 and loss(change - step) > loss(change):
                step /= 2
            change -= step
            if np.abs(step).max() <= 1e-6:
                break
        return cls(float(1 + change[0]), float(change[1] - change[0] * centre))

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        """Probabilities, rounded so that every output shows the same number, and never quite 0 or 1."""
        probabilities = sigmoid(self.slope * logits.astype(np.float64) + self.intercept)
        return np.clip(probabilities, 10.0**-_DECIMALS, 1 - 10.0**-_DECIMALS).round(_DECIMALS)
