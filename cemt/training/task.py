"""What one level of one fold predicts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cemt.corpus import Label
from cemt.errors import InputError
from cemt.labels import SENTENCE_MEASURES, WORD_MEASURES, Threshold, is_correct
from cemt.metrics import Histogram
from cemt.models.calibration import sigmoid
from cemt.store import Table
from cemt.training.config import Config
from cemt.training.data import Fold


@dataclass(frozen=True, eq=False)
class Task:
    fold: Fold
    level: str
    measure: str
    rate: float = 0.3  # the share of training sentences that are correct, unless `value` is given
    value: float | None = None
    smoothing: float = 0.0  # in standard deviations of the score

    @classmethod
    def of(cls, config: Config, fold: Fold, level: str) -> "Task":
        own = config.correctness.sentence
        return cls(fold, level, config.measure(level), own.rate, own.threshold, config.model.label_smoothing)

    @property
    def label(self) -> Label:
        return self.fold.examples.data.label_of(self.measure)

    def _tables(self, lists: np.ndarray) -> Iterator[Table]:
        """The labels of all hypotheses for sentences, and of the sample for words."""
        sample = "word" if self.level == "word" else None
        return self.fold.examples.tables(
            self.level, [], [self.measure], lists, sample=sample, label=self.label
        )

    def _training_scores(self) -> Iterator[np.ndarray]:
        return (table.labels[self.measure] for table in self._tables(self.fold.split.train))

    @cached_property
    def _histogram(self) -> Histogram:
        return Histogram.of(self._training_scores())

    @cached_property
    def threshold(self) -> Threshold | None:
        if self.level == "word":
            return None
        if self.value is None:
            sorted_at = partial(self._histogram.exactly_at, parts=self._training_scores)
            return Threshold.at_rate(self.measure, self.rate, self._histogram.total, sorted_at)
        return Threshold(self.measure, self.value)

    @property
    def definition(self) -> str:
        return f"A {self.level} is correct if {self.threshold or WORD_MEASURES[self.measure].definition}."

    def labels(self, table: Table) -> np.ndarray:
        return is_correct(table.labels[self.measure], self.threshold)

    def merits(self, table: Table) -> np.ndarray:
        """How much better or worse than the mean each row is, as finely as is known."""
        return self.z_scores(table).clip(-3, 3) if self.threshold else self.labels(table) - self.prior

    def z_scores(self, table: Table) -> np.ndarray:
        return (table.labels[self.measure] - self.moments[0]) / self.moments[1]

    @cached_property
    def prior(self) -> float:
        """The share of correct rows in training."""
        correct = sum(int(is_correct(scores, self.threshold).sum()) for scores in self._training_scores())
        return correct / max(self._histogram.total, 1)

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and standard deviation of the training scores."""
        scores = self._histogram
        mean = scores.mean(scores.values)
        return mean, scores.mean((scores.values - mean) ** 2) ** 0.5

    @cached_property
    def val_size(self) -> int:
        """The validation rows of each list's first labelled hypothesis: the others add little that is new."""
        size = 0
        for table in self._tables(self.fold.split.val):
            _, first, lists = np.unique(table.lists, return_index=True, return_inverse=True)
            size += int((table.ranks == table.ranks[first][lists]).sum())
        return size

    def check(self) -> None:
        """Refuse data that nothing can be learned from."""
        if not self.val_size:
            raise InputError(
                f"No validation {self.level} has a label. Label more sentences, spread them through the "
                "files, or give data.val."
            )
        if not 0 < self.prior < 1:
            remedy = (
                "set another correctness.sentence.rate or .threshold"
                if self.threshold
                else "choose another correctness/word"
            )
            given = "references" if self.label in Label.REFERENCE | Label.HTER else "labels vary and"
            raise InputError(
                f"{'Every' if self.prior else 'No'} training {self.level} is correct, "
                f"so there is nothing to learn. {self.definition} "
                f"Check that the {given} belong to these hypotheses, or {remedy}."
            )

    def smoothed(self, table: Table) -> np.ndarray:
        """A ramp instead of the threshold's step, placed so that the share of correct rows stays.

        A near miss then teaches nearly what a near hit does, which makes more of a few hundred sentences.
        """
        if not (self.threshold and self.smoothing):
            return self.labels(table)
        return sigmoid(self._margins(table.labels[self.measure]) + self._shift)

    def _margins(self, scores: np.ndarray) -> np.ndarray:
        assert self.threshold
        sign = -1 if SENTENCE_MEASURES[self.measure].lower_is_better else 1
        return (scores - self.threshold.value) * sign / (self.smoothing * self.moments[1])

    @cached_property
    def _shift(self) -> float:
        scores, low, high = self._histogram, -30.0, 30.0
        margins = self._margins(scores.values)
        for _ in range(20):
            shift = (low + high) / 2
            low, high = (shift, high) if scores.mean(sigmoid(margins + shift)) < self.prior else (low, shift)
        return shift
