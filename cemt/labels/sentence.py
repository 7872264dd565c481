"""Measures of a whole hypothesis, and the threshold that makes one correct."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cemt.corpus import Label
from cemt.labels.comparison import Comparison
from cemt.labels.surface import bleu, chrf, ter, word_bleu


def werg(comparison: Comparison) -> np.ndarray:
    """Return the edit distance over the length of the alignment, for the reference that gives the least."""
    return np.min([a.distance / np.maximum(a.distance + a.matches, 1) for a in comparison.alignments], axis=0)


def nist(comparison: Comparison) -> np.ndarray:
    """Return each hypothesis' NIST score."""
    return comparison.nist_weights().score(comparison.batch, comparison.mean_length(comparison.references))


def human(comparison: Comparison) -> np.ndarray:
    """Return the ratings that came with the hypotheses."""
    return comparison.ratings


def hter(comparison: Comparison) -> np.ndarray:
    """Return the TER against the post-edit, as a fraction and at most 1, as WMT has it."""
    if not comparison.post_edited:
        return comparison.ratings
    measured = np.minimum(ter(comparison) / 100, 1)
    supplied = comparison.batch.hter
    return measured if supplied is None else np.where(np.isnan(supplied), measured, supplied)


@dataclass(frozen=True)
class SentenceMeasure:
    """A way to score hypotheses. `title` is what reports call the score."""

    title: str
    score: Callable[[Comparison], np.ndarray]
    lower_is_better: bool
    needs: Label = Label.REFERENCE

    @property
    def function(self) -> Callable[[Comparison], np.ndarray]:
        """The code that makes its labels."""
        return self.score


SENTENCE_MEASURES = {
    "werg": SentenceMeasure("WERg", werg, lower_is_better=True),
    "nist": SentenceMeasure("NIST", nist, lower_is_better=False),
    "bleu": SentenceMeasure("BLEU", bleu, lower_is_better=False),
    "word_bleu": SentenceMeasure("BLEU over words", word_bleu, lower_is_better=False),
    "chrf": SentenceMeasure("chrF", chrf, lower_is_better=False),
    "ter": SentenceMeasure("TER", ter, lower_is_better=True),
    "human": SentenceMeasure("rating", human, lower_is_better=False, needs=Label.RATING),
    "hter": SentenceMeasure("HTER", hter, lower_is_better=True, needs=Label.HTER),
}
DEFAULT_SENTENCE_MEASURES = ("werg", "nist")  # the paper's, which a record has unless more are asked for


@dataclass(frozen=True)
class Threshold:
    """A sentence is correct if its score is `value` or better."""

    measure: str
    value: float

    @classmethod
    def at_rate(cls, measure: str, rate: float, total: int, sorted_at: Callable[[int], float]) -> "Threshold":
        """Return the strictest threshold that makes at least this share of `total` scores correct.

        `sorted_at(n)` gives the n-th lowest score, so that the scores need not all be in memory.
        """
        count = max(1, math.ceil(round(rate * total, 6)))
        return cls(
            measure, sorted_at(count - 1 if SENTENCE_MEASURES[measure].lower_is_better else total - count)
        )

    def correct(self, scores: np.ndarray) -> np.ndarray:
        """Return a mask of the scores that meet the threshold."""
        return (
            scores <= self.value if SENTENCE_MEASURES[self.measure].lower_is_better else scores >= self.value
        )

    def __str__(self) -> str:
        measure = SENTENCE_MEASURES[self.measure]
        return f"its {measure.title} is at {'most' if measure.lower_is_better else 'least'} {self.value:.3g}"
