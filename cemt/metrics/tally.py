"""Figures and their 95% bootstrap intervals, from a stream of rows.

The bootstrap resamples source sentences, because the rows of one source are not independent.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cemt.metrics.histogram import Histogram
from cemt.metrics.nce import nce
from cemt.metrics.roc import iroc
from cemt.ops.launch import kernel

_DRAWS = 1000
_MAX_GROUPS = 500  # Sources are divided among groups, and the groups are resampled.
_MIN_GROUPS = 20  # The resamples of fewer say too little for an interval.
_QUANTILES = 128
_BLOCKS = _WIDTH = 12  # The bins' edges are searched as blocks of this width, padded with infinity.
_ROWS_AT_ONCE = 16_384  # so that their conversions stay in the processor's cache
_EDGE_SAMPLE = 200_000
_MIN_LIKELIHOOD = math.exp(-100)  # as in torch's cross entropy


@kernel
def _add(
    scores: np.ndarray,
    labels: np.ndarray,
    accepted: np.ndarray,
    sources: np.ndarray,
    losses: np.ndarray,
    edges: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each row to its group's counts by label and bin, and to its group's loss and errors.

    A score's bin is the number of edges below it. Counting blocks, then within one, needs no branch.
    """
    groups = np.uint32(len(counts))
    for row in range(len(scores)):
        score, label, group = scores[row], np.uint8(labels[row]), np.uint32(sources[row]) % groups
        block = 0
        for n in range(1, _BLOCKS):
            block += edges[n * _WIDTH - 1] < score
        score_bin = block * _WIDTH
        for n in range(_WIDTH):
            score_bin += edges[np.uint32(block * _WIDTH + n)] < score
        counts[group, label, np.uint32(score_bin)] += 1
        sums[group, 1] += accepted[row] != labels[row]
        sums[group, 0] += losses[row]


def _losses(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(np.abs(probabilities - ~labels).clip(_MIN_LIKELIHOOD))


@lru_cache(maxsize=4)
def _resamples(groups: int, seed: int) -> Tensor:
    """Return how often each resample takes each group, as [draws, groups]."""
    weights = np.random.default_rng(seed).multinomial(groups, np.full(groups, 1 / groups), _DRAWS)
    return torch.from_numpy(weights).float()


def _figures(counts: Tensor, sums: Tensor) -> dict[str, Tensor]:
    """Compute the figures from counts of shape [..., label, bin] and sums of loss and errors, [..., 2]."""
    wrong, correct = counts.unbind(-2)
    loss, errors = sums.unbind(-1)
    all_wrong, all_correct = wrong.sum(-1), correct.sum(-1)
    total = all_wrong + all_correct
    return {
        "iroc": iroc(correct, wrong),
        "cer": errors / total,
        "nce": nce(loss, all_correct, total),
        "cer_test_optimised": (all_wrong + (correct - wrong).cumsum(-1).amin(-1).clamp(max=0)) / total,
        "cer_baseline": torch.minimum(all_wrong, all_correct) / total,
    }


def _interval(draws: Tensor) -> list[float]:
    return draws.nanquantile(draws.new_tensor([0.025, 0.975])).tolist()


class Tally:
    """Counts and sums for each group of sources, from which figures and their intervals are computed.

    A resample is then a weighted sum, and memory does not grow with the rows.
    Higher scores must mean likelier correct. Those between the same two `edges` count as tied.
    Tallies with the same `sources` share the draws of a seed, so their differences are paired.
    """

    def __init__(self, edges: np.ndarray, sources: int) -> None:
        edges = np.unique(edges)
        groups = max(1, min(sources, _MAX_GROUPS))
        if len(edges) >= _BLOCKS * _WIDTH:
            raise ValueError(f"a tally takes fewer than {_BLOCKS * _WIDTH} edges")
        self._edges = np.full(_BLOCKS * _WIDTH, np.inf)
        self._edges[: len(edges)] = edges
        self._counts = np.zeros((groups, 2, len(edges) + 1), np.int32)
        self._sums = np.zeros((groups, 2))  # of the log loss and the errors

    @staticmethod
    def edges_of(scores: np.ndarray) -> np.ndarray:
        """Choose the edges of bins from an array of scores, or from a sample of a large one."""
        if len(scores) > _EDGE_SAMPLE:
            scores = np.random.default_rng(0).choice(scores, _EDGE_SAMPLE)
        return Tally.edges_from(Histogram.of([scores], _EDGE_SAMPLE))

    @staticmethod
    def edges_from(scores: Histogram) -> np.ndarray:
        """Choose quantiles as the edges of bins. A score that spans two quantiles gets a bin to itself."""
        if not scores.total:
            return np.empty(0)
        quantiles = scores.at(np.arange(1, _QUANTILES) * scores.total // _QUANTILES)
        values, repeats = np.unique(quantiles, return_counts=True)
        return np.union1d(values, np.nextafter(values[repeats > 1], -np.inf))

    def update(
        self,
        scores: np.ndarray,
        labels: np.ndarray,
        accepted: np.ndarray,
        sources: np.ndarray,
        probabilities: bool,
    ) -> None:
        """Add rows. Unless their scores are `probabilities`, there is no NCE."""
        if not len(scores) == len(labels) == len(accepted) == len(sources):
            raise ValueError("scores, labels, accepted and sources must have one length")
        columns = (scores, np.float64), (labels, np.bool_), (accepted, np.bool_), (sources, np.int64)
        for start in range(0, len(scores), _ROWS_AT_ONCE):
            chunk = [np.array(column[start : start + _ROWS_AT_ONCE], dtype) for column, dtype in columns]
            losses = _losses(*chunk[:2]) if probabilities else np.full(len(chunk[0]), np.nan)
            _add(*chunk, losses, self._edges, self._counts, self._sums)

    def draws(self, seed: int) -> dict[str, Tensor]:
        """Return each figure in each resample, or NaN if there are too few sources."""
        if np.count_nonzero(self._counts.any((1, 2))) < _MIN_GROUPS:
            return {name: torch.full((_DRAWS,), math.nan) for name in self._values()}
        weights = _resamples(len(self._counts), seed)
        counts = torch.from_numpy(self._counts).float()
        return _figures(torch.tensordot(weights, counts, 1), weights.double() @ torch.from_numpy(self._sums))

    def _values(self) -> dict[str, Tensor]:
        return _figures(*(torch.from_numpy(array.sum(0, np.float64)) for array in (self._counts, self._sums)))

    def figures(self, seed: int) -> dict[str, Any]:
        """Return the figures as fractions, NaN where the rows do not define one, and their `intervals`."""
        wrong, correct = self._counts.sum((0, 2)).tolist()
        return {name: float(value) for name, value in self._values().items()} | {
            "correct_rate": correct / (wrong + correct) if wrong + correct else math.nan,
            "rows": wrong + correct,
            "intervals": {name: _interval(draws) for name, draws in self.draws(seed).items()},
        }

    def against(self, other: "Tally", seed: int, iroc_gap: float | None = None) -> dict[str, dict[str, Any]]:
        """Test each figure's difference from that of another tally of the same rows, by a paired bootstrap.

        Returns the difference's `interval`, and the two-sided `p` of there being none.

        Args:
            iroc_gap: the exact difference, if known. Between close models, the error of binning is as large.
        """
        other_draws = other.draws(seed)
        tests = {}
        for name, draws in self.draws(seed).items():
            gaps = draws - other_draws[name]
            if name == "iroc" and iroc_gap is not None:
                gaps += iroc_gap - float(self._values()[name] - other._values()[name])
            gaps = gaps[~gaps.isnan()]
            if len(gaps):
                rarer = int(min((gaps <= 0).sum(), (gaps >= 0).sum()))
                tests[name] = {"interval": _interval(gaps), "p": min(1.0, 2 * (rarer + 1) / (len(gaps) + 1))}
        return tests

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the correct-reject and correct-accept ratios as the threshold rises. One class has none."""
        counts = self._counts.sum(0)
        below = np.pad(counts[:, counts.any(0)].cumsum(1), ((0, 0), (1, 0)))
        if not below[:, -1].all():
            return np.empty(0), np.empty(0)
        return below[0] / below[0, -1], 1 - below[1] / below[1, -1]

    def risk(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the share of rows accepted and the share of those that is wrong, as the threshold falls."""
        counts = self._counts.sum(0)
        above = counts[:, counts.any(0)][:, ::-1].cumsum(1)
        return above.sum(0) / counts.sum(), above[0] / above.sum(0)
