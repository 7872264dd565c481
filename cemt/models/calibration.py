"""Platt scaling on validation data, with a prior that favours leaving the model as it is."""

from dataclasses import dataclass

import numpy as np

# How far a network trained on log-likelihood is expected to be off, in slope and at its mean logit.
# A few dozen validation sentences then move it little, and thousands as far as they show.
_DOUBT = np.array([0.25, 0.15])
_DECIMALS = 6


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def rounded(probabilities: np.ndarray) -> np.ndarray:
    """Round probabilities, never to 0 or 1, so that every output format shows the same number."""
    return np.clip(probabilities, 10.0**-_DECIMALS, 1 - 10.0**-_DECIMALS).round(_DECIMALS)


def logits_of(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities / (1 - probabilities))


def logit(probability: float) -> float:
    return float(logits_of(np.array(probability)))


def _loss(logits: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(np.logaddexp(0, logits) - labels * logits))


def _platt(
    logits: np.ndarray, labels: np.ndarray, size: float, doubt: np.ndarray = _DOUBT
) -> tuple[float, float]:
    """Return the likeliest slope and intercept, by Newton's method.

    The rows count as `size` examples. `doubt` has the prior's standard deviations for the two.
    """
    centre = logits.mean()
    design, change = np.stack([logits - centre, np.ones(len(logits))]), np.zeros(2)

    def cost(change: np.ndarray) -> float:
        return size * _loss(logits + change @ design, labels) + np.square(change / doubt).sum() / 2

    for _ in range(50):
        p, weight = sigmoid(logits + change @ design), size / len(logits)
        gradient = weight * design @ (p - labels) + change / doubt**2
        step = np.linalg.solve(weight * (design * p * (1 - p)) @ design.T + np.diag(doubt**-2), gradient)
        while np.abs(step).max() > 1e-6 and cost(change - step) > cost(change):
            step /= 2
        change -= step
        if np.abs(step).max() <= 1e-6:
            break
    return float(1 + change[0]), float(change[1] - change[0] * centre)


@dataclass(frozen=True)
class Calibration:
    """Turns raw scores into probabilities: the sigmoid of `slope` times the score, plus `intercept`."""

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def fit(cls, logits: np.ndarray, labels: np.ndarray, sample_size: float, prior: float) -> "Calibration":
        """Fit the scaling of a network's logits.

        Rows of one source are much alike, so all rows together count as `sample_size`.
        If the result still loses to the `prior` on these rows, it is drawn towards a constant until not.
        """
        logits = logits.astype(np.float64)
        slope, intercept = _platt(logits, labels, sample_size)
        constant = np.full(len(logits), logit(prior))
        level = logit(prior) + _platt(constant, labels, sample_size)[1]
        for share in 0.7 ** np.arange(20):
            drawn = cls(float(share * slope), float(level + share * (intercept - level)))
            if _loss(drawn.slope * logits + drawn.intercept, labels) <= _loss(constant, labels):
                return drawn
        return cls(0.0, level)

    def refined(self, raw: np.ndarray, labels: np.ndarray, sample_size: float, prior: float) -> "Calibration":
        """Return this scaling, followed by the one that `fit` gives for its results."""
        logits = self.slope * raw.astype(np.float64) + self.intercept
        return self.then(self.fit(logits, labels, sample_size, prior))

    def then(self, other: "Calibration") -> "Calibration":
        """Return the one scaling that equals this one followed by the other."""
        return Calibration(other.slope * self.slope, other.slope * self.intercept + other.intercept)

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        return rounded(sigmoid(self.slope * logits.astype(np.float64) + self.intercept))


def platt(raw: np.ndarray, labels: np.ndarray, sample_size: float | None = None) -> Calibration:
    """Fit plain Platt scaling to scores on any scale. It never reverses their order."""
    scale = 1 / max(float(raw.std()), 1)
    slope, intercept = _platt(
        (raw - raw.mean()) * scale, labels, sample_size or len(labels), np.array([3.0, 3.0])
    )
    slope = max(slope, 0.01) * scale
    return Calibration(slope, intercept - slope * float(raw.mean()))
