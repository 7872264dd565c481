"""The threshold that accepts the most sentences while their precision is, with 90% confidence, high enough.

Each threshold gets an exact binomial test, which is Clopper and Pearson's bound. Thresholds are tested from
the strictest down, by Wiens' fallback procedure: the risk is shared among a few starts that the labels do not
choose, a test that passes hands its share on, and one that fails loses it. So the search costs no validity,
and an error among the surest sentences ends one run of tests but not the next.

That precision holds in the long run. One file is a sample, and a smaller one than it seems if its sentences
repeat, so `least_share` says what can be promised of it.
"""

import math

import numpy as np

RISK = 0.1
_STARTS = 4  # the most runs of tests that share the risk
_DRAWS = 10_000  # files that `least_share` simulates
_BAD_LUCK = RISK / 2  # the share of them that may fall below it


def sentences_needed(precision: float, risk: float = RISK) -> int:
    """Return how many sentences it takes to show the precision, if none is wrong."""
    return math.ceil(math.log(risk) / math.log(precision))


def binomial_tails(wrong: np.ndarray, precision: float) -> np.ndarray:
    """Return, for each k from 1, the chance at this precision of no more errors than the first k have.

    Each differs from the one before by a single binomial term, so all take O(n).
    """
    before = np.arange(len(wrong))
    errors = np.cumsum(wrong)
    log_factorials = np.append(0, np.cumsum(np.log(before + 1)))
    ways = log_factorials[before] - log_factorials[errors] - log_factorials[before - errors]
    log_terms = ways + errors * math.log1p(-precision) + (before - errors) * math.log(precision)
    terms = np.exp(np.where(errors <= before, log_terms, -np.inf))
    return 1 + np.cumsum(terms * np.where(wrong, precision, precision - 1))


def threshold_for(confidence: np.ndarray, correct: np.ndarray, precision: float) -> float | None:
    """Return the lowest confidence to accept, or None if held-out sentences cannot show the precision."""
    if (total := len(correct)) < sentences_needed(precision):
        return None
    order = np.argsort(-confidence)
    ranked = confidence[order]
    sizes = np.append(np.flatnonzero(np.diff(ranked)) + 1, total)  # Equals are accepted together.
    tails = binomial_tails(correct[order] == 0, precision)[sizes - 1]
    count = min(_STARTS, 1 + int(math.log2(total / sentences_needed(precision))))
    starts = np.geomspace(min(sentences_needed(precision, RISK / count), total), total, count).round()
    shares = np.bincount(sizes.searchsorted(starts), minlength=len(sizes)) * RISK / count
    accepted = 0
    risk = 0.0
    for size, tail, share in zip(sizes.tolist(), tails.tolist(), shares.tolist(), strict=True):
        if tail <= (risk := risk + share) and risk:
            accepted = size
        else:
            risk = 0
    if not accepted:
        return None
    # The test holds exactly for all that lies above the next sentence.
    return float(np.nextafter(ranked[accepted], np.inf) if accepted < total else ranked[-1])


def highest_precision(confidence: np.ndarray, correct: np.ndarray, below: float) -> float | None:
    """Return the highest whole percentage under `below` that these sentences can show."""
    lower = (percent / 100 for percent in range(99, 0, -1) if percent / 100 < below)
    return next((share for share in lower if threshold_for(confidence, correct, share) is not None), None)


def least_share(repeats: np.ndarray, precision: float) -> float:
    """Return the share of a file's rows that can be promised correct, rounded down to a whole percentage.

    `repeats` says how many rows each distinct sentence has. They are right or wrong together.
    """
    rng = np.random.default_rng(0)
    correct = np.zeros(_DRAWS)
    for rows, sentences in zip(*np.unique(repeats, return_counts=True), strict=True):
        correct += rows * rng.binomial(sentences, precision, _DRAWS)
    unlucky_share = np.quantile(correct, _BAD_LUCK, method="lower") / repeats.sum()
    return math.floor(100 * min(unlucky_share, precision)) / 100
