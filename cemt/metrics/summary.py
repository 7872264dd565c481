"""All the figures and curves of one set of predictions, from a few passes over its rows."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import torch

from cemt.metrics.histogram import Histogram
from cemt.metrics.roc import iroc
from cemt.metrics.tally import Tally

Points = tuple[np.ndarray, np.ndarray]  # x and y

_ECE_BINS = 15
# The reliability curve counts in narrow steps of probability, then merges those into bins of equal counts.
_RELIABILITY_STEPS = 1000
_MAX_RELIABILITY_BINS = 10
_MIN_ROWS_PER_BIN = 20


class Predictions(NamedTuple):
    """A model's scores and decisions for some rows, with their labels."""

    scores: np.ndarray  # higher for likelier correct
    labels: np.ndarray
    accepted: np.ndarray  # each decision at the threshold that was best on validation data
    sources: np.ndarray  # each row's source sentence, for the intervals
    targets: np.ndarray | None = None  # the raw scores that the labels came from
    ok: np.ndarray | None = None  # the decisions for MCC and F1, if those have another threshold


class Summary:
    """The figures and curves of predictions that need not fit in memory.

    Args:
        parts: reads the predictions, a part at a time. It is called up to three times.
        probabilities: whether the scores are probabilities. If not, there is no NCE, ECE or reliability.
    """

    def __init__(self, parts: Callable[[], Iterable[Predictions]], *, probabilities: bool = True) -> None:
        self._probabilities = probabilities
        self._scores = Histogram(classes=2)
        self._targets = Histogram()
        self._confusion = np.zeros((2, 2))  # [label, decision]
        self._sources = np.empty(0, np.int64)
        for part in parts():
            self._count(part)
        self._tally = Tally(Tally.edges_from(self._scores), len(self._sources))
        for part in parts():
            sources = self._sources.searchsorted(part.sources)
            self._tally.update(part.scores, part.labels, part.accepted, sources, probabilities)
        self._correlations = self._correlate(parts()) if self._targets.total else {}

    def _count(self, part: Predictions) -> None:
        self._scores.add(part.scores, part.labels)
        if part.targets is not None:
            self._targets.add(part.targets)
        decisions = part.accepted if part.ok is None else part.ok
        self._confusion += np.bincount(2 * part.labels + decisions, minlength=4).reshape(2, 2)
        self._sources = np.union1d(self._sources, part.sources)

    def _correlate(self, parts: Iterable[Predictions]) -> dict[str, float]:
        """Return Pearson's and Spearman's correlation of the scores with the targets."""
        histograms = self._scores, self._targets
        centred = {  # for each bin of the scores, and for each of the targets
            "pearson": [histogram.values - histogram.mean(histogram.values) for histogram in histograms],
            "spearman": [histogram.ranks() for histogram in histograms],
        }
        products = {name: np.zeros((2, 2)) for name in centred}
        for part in parts:
            assert part.targets is not None
            score_bins, target_bins = self._scores.bins_of(part.scores), self._targets.bins_of(part.targets)
            for name, (scores, targets) in centred.items():
                columns = np.stack([scores[score_bins], targets[target_bins]])
                products[name] += np.einsum("ir,jr", columns, columns)
        return {name: _ratio(sums[0, 1], np.sqrt(sums[0, 0] * sums[1, 1])) for name, sums in products.items()}

    def figures(self, seed: int) -> dict[str, Any]:
        """Return the figures as fractions, NaN where the data do not define one, and their `intervals`."""
        if not (rows := self._scores.total):
            return {"rows": 0}
        tallied = self._tally.figures(seed)
        wrong, correct = self._scores.counts
        (wrong_rejected, wrong_accepted), (correct_rejected, correct_accepted) = self._confusion
        covariance = wrong_rejected * correct_accepted - wrong_accepted * correct_rejected
        deviations = np.sqrt(self._confusion.sum(0).prod() * self._confusion.sum(1).prod())
        return {
            "iroc": float(iroc(torch.from_numpy(correct).double(), torch.from_numpy(wrong).double())),
            "cer": tallied["cer"],
            "nce": tallied["nce"],
            "ece": self._ece() if self._probabilities else np.nan,
            "mcc": _ratio(covariance, deviations) if deviations else 0.0,
            "f1_wrong": _ratio(2 * wrong_rejected, 2 * wrong_rejected + wrong_accepted + correct_rejected),
            "cer_test_optimised": float(wrong.sum() + (correct - wrong).cumsum().min(initial=0)) / rows,
            "cer_baseline": tallied["cer_baseline"],
            **self._correlations,
            "correct_rate": tallied["correct_rate"],
            "rows": rows,
            "sources": len(self._sources),
            "intervals": tallied["intervals"],
        }

    def _binned(self, bins: int) -> list[np.ndarray]:
        """Count, in equal steps of probability, the rows and how many are expected to be and are correct."""
        probabilities, rows = self._scores.values, self._scores.counts.sum(0)
        steps = (probabilities * bins).astype(np.intp)
        return [np.bincount(steps, counts) for counts in (rows, rows * probabilities, self._scores.counts[1])]

    def _ece(self) -> float:
        rows, expected, correct = self._binned(_ECE_BINS)
        return float(np.abs(expected - correct).sum() / rows.sum())

    def _reliability(self) -> Points:
        """Return the mean probability and the share that is correct, in bins of about equally many rows."""
        steps, total = self._binned(_RELIABILITY_STEPS), self._scores.total
        bin_count = np.clip(total // _MIN_ROWS_PER_BIN, 2, _MAX_RELIABILITY_BINS)
        bins = (steps[0].cumsum() - steps[0]) * bin_count // total
        rows, expected, correct = (np.bincount(bins.astype(np.intp), counts) for counts in steps)
        return expected[rows > 0] / rows[rows > 0], correct[rows > 0] / rows[rows > 0]

    def curves(self) -> dict[str, Points]:
        """Return the curves `roc`, `risk` and, for probabilities, `reliability`. One class gives none."""
        if not self._confusion.sum(1).all():
            return {}
        curves = {"roc": self._tally.roc(), "risk": self._tally.risk()}
        return curves | ({"reliability": self._reliability()} if self._probabilities else {})


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else np.nan
