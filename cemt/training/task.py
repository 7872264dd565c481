"""What one level of one fold predicts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cemt.corpus import Label
from cemt.errors import InputError
from cemt.labels import MEASURES, SENTENCE_MEASURES, Threshold, is_correct
from cemt.levels import LEVELS
from cemt.metrics import Histogram
from cemt.models.calibration import sigmoid
from cemt.store import Table
from cemt.training.config import Config
from cemt.training.data import Fold


@dataclass(frozen=True, eq=False)
class Task:
    """A level, its measure and its threshold, with the statistics of their labels in a fold."""

    fold: Fold
    level: str
    measure: str
    rate: float = 0.3  # the share of training sentences that are correct, unless `value` is given
    value: float | None = None
    smoothing: float = 0.0  # in standard deviations of the score

    @classmethod
    def of(cls, config: Config, fold: Fold, level: str) -> "Task":
        """Return the task that a config sets for a level."""
        sentence, smoothing = config.correctness.sentence, getattr(config.model, "label_smoothing", 0.0)
        return cls(fold, level, config.measure(level), sentence.rate, sentence.threshold, smoothing)

    @property
    def label(self) -> Label:
        """What a hypothesis must have for the measure to judge it."""
        return self.fold.examples.data.label_of(self.measure)

    def _tables(self, lists: np.ndarray) -> Iterator[Table]:
        """Yield the scores of all hypotheses of a mask of lists, or the tags of the level's sample."""
        sample = self.level if LEVELS[self.level].has_tags else None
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
        """The score from which a sentence is correct. Tags need none."""
        if LEVELS[self.level].has_tags:
            return None
        if self.value is None:
            sorted_at = partial(self._histogram.exactly_at, parts=self._training_scores)
            return Threshold.at_rate(self.measure, self.rate, self._histogram.total, sorted_at)
        return Threshold(self.measure, self.value)

    @property
    def definition(self) -> str:
        """What counts as correct, in words."""
        return (
            f"A {self._noun} is correct if {self.threshold or MEASURES[self.level][self.measure].definition}."
        )

    @property
    def _noun(self) -> str:
        return LEVELS[self.level].noun

    def labels(self, table: Table) -> np.ndarray:
        """Return 1 for each correct row of a table, and 0 for each wrong one."""
        return is_correct(table.labels[self.measure], self.threshold)

    def merits(self, table: Table) -> np.ndarray:
        """Return how far each row is from the mean: its clipped z-score, or its tag less the prior."""
        return self.z_scores(table).clip(-3, 3) if self.threshold else self.labels(table) - self.prior

    def z_scores(self, table: Table) -> np.ndarray:
        """Return each row's score, standardised by the training data."""
        return (table.labels[self.measure] - self.moments[0]) / self.moments[1]

    def margins(self, table: Table) -> np.ndarray:
        """Return how far each row's score is on the correct side of the threshold, in standard deviations."""
        return self._margins(table.labels[self.measure])

    def score_of_margin(self, margin: float) -> float:
        """Return the score that has one of the `margins`."""
        assert self.threshold
        return self.threshold.value + margin * self._signed_deviation

    @property
    def _signed_deviation(self) -> float:
        return self.moments[1] * (-1 if SENTENCE_MEASURES[self.measure].lower_is_better else 1)

    def _margins(self, scores: np.ndarray) -> np.ndarray:
        assert self.threshold
        return (scores - self.threshold.value) / self._signed_deviation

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
    def sources(self) -> int:
        """The number of different training sources that have a label."""
        data = self.fold.examples.data
        return len(np.unique(data.source_ids[self.fold.split.train & (data.counts(self.measure) > 0)]))

    @cached_property
    def val_size(self) -> int:
        """The number of validation rows in each list's first labelled hypothesis. The others add little."""
        size = 0
        for table in self._tables(self.fold.split.val):
            _, first, lists = np.unique(table.lists, return_index=True, return_inverse=True)
            size += int((table.ranks == table.ranks[first][lists]).sum())
        return size

    def check(self) -> None:
        """Refuse data that nothing can be learned from."""
        if not self.val_size:
            raise InputError(
                f"No validation {self._noun} has a label. Label more sentences, spread them through the "
                "files, or give data.val."
            )
        if not 0 < self.prior < 1:
            remedy = (
                "set another correctness.sentence.rate or .threshold"
                if self.threshold
                else f"choose another correctness/{self.level}"
            )
            labels = "references" if self.label in Label.REFERENCE | Label.HTER else "labels vary and"
            raise InputError(
                f"{'Every' if self.prior else 'No'} training {self._noun} is correct, "
                f"so there is nothing to learn. {self.definition} "
                f"Check that the {labels} belong to these hypotheses, or {remedy}."
            )
        if self.label == Label.RATING and self.fold.several_corpora:
            self._check_scales()

    def _check_scales(self) -> None:
        """Refuse ratings of which one threshold makes a whole corpus correct, or none of it."""
        for name, lists in self.fold.several_corpora.items():
            tables = self._tables(self.fold.split.train & lists)
            if len(np.unique(np.concatenate([[], *map(self.labels, tables)]))) == 1:
                raise InputError(
                    f"The ratings of data.sets.{name} all lie on one side of the threshold. "
                    f"{self.definition} If the corpora were rated on different scales, "
                    "give data.standardise_ratings=true."
                )

    def smoothed_labels(self, table: Table) -> np.ndarray:
        """Return labels that rise smoothly from 0 to 1 around the threshold, and have the same mean.

        A near miss then teaches nearly what a near hit does, which makes more of a few hundred sentences.
        """
        if not (self.threshold and self.smoothing):
            return self.labels(table)
        return sigmoid(self.margins(table) / self.smoothing + self._shift)

    @cached_property
    def _shift(self) -> float:
        """The shift of the margins at which smoothing keeps the share of correct rows, by bisection."""
        scores = self._histogram
        low, high = -30.0, 30.0
        margins = self._margins(scores.values) / self.smoothing
        for _ in range(20):
            shift = (low + high) / 2
            low, high = (shift, high) if scores.mean(sigmoid(margins + shift)) < self.prior else (low, shift)
        return shift
