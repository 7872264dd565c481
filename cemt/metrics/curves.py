"""The curves of one set of predictions, as a few points each."""

import numpy as np

from cemt.metrics.tally import Tally

Points = tuple[np.ndarray, np.ndarray]  # x and y

_STEPS, _BINS, _LEAST_IN_A_BIN = 1000, 10, 20


def reliability(probabilities: np.ndarray, labels: np.ndarray) -> Points:
    """The mean probability and the share that is correct, in bins of about equally many rows."""
    steps = (probabilities * _STEPS).astype(np.intp)
    rows, predicted, correct = (np.bincount(steps, own) for own in (None, probabilities, labels))
    bins = (rows.cumsum() - rows) * np.clip(len(steps) // _LEAST_IN_A_BIN, 2, _BINS) // len(steps)
    rows, predicted, correct = (np.bincount(bins, own) for own in (rows, predicted, correct))
    return predicted[rows > 0] / rows[rows > 0], correct[rows > 0] / rows[rows > 0]


def curves(scores: np.ndarray, labels: np.ndarray, probabilities: bool) -> dict[str, Points]:
    """`roc`, `risk` and, for probabilities, `reliability`. With one class there are none."""
    if not 0 < np.count_nonzero(labels) < len(labels):
        return {}
    tally = Tally(Tally.edges_of(scores), 1)
    tally.update(scores, labels, labels, np.zeros(len(labels), np.int8), False)
    found = {"roc": tally.roc(), "risk": tally.risk()}
    return found | ({"reliability": reliability(scores, labels)} if probabilities else {})
