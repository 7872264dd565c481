"""Which sentences of a text have no counterpart in the other, judged by their lengths alone.

The sentences are aligned as by Gale and Church (1993), once whole and once with a gap.
"""

from typing import NamedTuple

import numpy as np

from cemt.checks.text.lengths import Sentences, deviation
from cemt.ops.launch import inline, kernel

_MERGE, _SKIP = 1.5, 15.0  # the costs of joining two sentences, and of leaving one out beside the gap
_WIDEN = 0.7  # the cost of each sentence in the gap after its first
_MAX_JOINED = 4
_MAX_CELLS = 100_000  # Longer texts are not aligned.

_deviation = inline(deviation)


class Gap(NamedTuple):
    """Neighbouring sentences that the other text seems to lack."""

    gain: float  # in log likelihood, from leaving them out
    length: float
    start: int
    end: int
    other: int  # the offset in the other text at which they are missing


@kernel
def _align(longer: np.ndarray, shorter: np.ndarray, spread: float, costs: np.ndarray) -> None:
    """Set `costs[i, j]` to the least cost of aligning one text's first i sentences with the other's j."""
    for i in range(len(longer)):
        for j in range(len(shorter)):
            best = np.inf if i or j else 0.0
            if i:
                best = min(best, costs[i - 1, j] + _SKIP)
            if j:
                best = min(best, costs[i, j - 1] + _SKIP)
            for a in range(1, min(i, _MAX_JOINED) + 1):
                for b in range(1, min(j, _MAX_JOINED + 1 - a) + 1):
                    misfit = _deviation(longer[i] - longer[i - a], shorter[j] - shorter[j - b], spread)
                    best = min(best, costs[i - a, j - b] + misfit * misfit / 2 + _MERGE * (a + b - 2))
            costs[i, j] = best


@kernel
def _best_gap(before: np.ndarray, after: np.ndarray) -> tuple[float, int, int, int]:
    """Return the best gap's cost, its first and last bound, and its bound in the other text.

    `before` has the costs of aligning prefixes, and `after` those of aligning suffixes.
    """
    rows, columns = before.shape
    best = np.inf, 0, 0, 0
    for j in range(columns):
        first = 0
        for last in range(1, rows):
            if before[last - 1, j] < before[first, j] + _WIDEN * (last - 1 - first):
                first = last - 1
            cost = before[first, j] + _WIDEN * (last - 1 - first) + after[rows - 1 - last, columns - 1 - j]
            if cost < best[0]:
                best = cost, first, last, j
    return best


def find_gap(longer: Sentences, row: int, shorter: Sentences, other_row: int, spread: float) -> Gap | None:
    """Return the sentences of one text whose absence best explains the other's lengths, or None."""
    positions, lengths = longer.bounds(row)
    other_positions, other_lengths = shorter.bounds(other_row)
    if len(positions) < 3 or len(positions) * len(other_positions) > _MAX_CELLS:
        return None
    before, after = np.empty((2, len(positions), len(other_positions)))
    _align(lengths, other_lengths, spread, before)
    _align(-lengths[::-1], -other_lengths[::-1], spread, after)
    cost, first, last, other_bound = _best_gap(before, after)
    gain = float(before[-1, -1] - cost)
    length = float(lengths[last] - lengths[first])
    return (
        Gap(gain, length, int(positions[first]), int(positions[last]), int(other_positions[other_bound]))
        if gain > 0
        else None
    )
