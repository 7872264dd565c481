"""What one level of one fold predicts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cemt.features import Feature
from cemt.labels import SENTENCE_MEASURES, WORD_MEASURES, Threshold
from cemt.models.calibration import sigmoid
from cemt.store import Table
from cemt.training.config import Config
from cemt.training.data import Fold


@dataclass(frozen=True, eq=False)
class Task:
    fold: Fold
    level: str
    measure: str
    threshold: Threshold | None = None  # for sentences
    smooth: Callable[[np.ndarray], np.ndarray] | None = None  # from raw scores to training labels

    @classmethod
    def of(cls, config: Config, fold: Fold, level: str) -> "Task":
        measure, own = config.measure(level), config.correctness.sentence
        if level == "word":
            return cls(fold, level, measure)
        tables = fold.examples.tables(level, [], [measure], fold.split.train)
        scores = np.concatenate([table.labels[measure] for table in tables])
        threshold = (
            Threshold.at_rate(measure, scores, own.rate)
            if own.threshold is None
            else Threshold(measure, own.threshold)
        )
        return cls(
            fold, level, measure, threshold, _smoothing(threshold, scores, config.model.label_smoothing)
        )

    @property
    def definition(self) -> str:
        return f"A {self.level} is correct if {self.threshold or WORD_MEASURES[self.measure].definition}."

    def tables(
        self, features: Sequence[Feature], lists: np.ndarray, *, sampled: bool = True
    ) -> Iterator[Table]:
        return self.fold.examples.tables(self.level, features, [self.measure], lists, sampled=sampled)

    def labels(self, table: Table) -> np.ndarray:
        raw = table.labels[self.measure]
        return (self.threshold.correct(raw) if self.threshold else raw).astype(np.int8)

    def training_labels(self, table: Table) -> np.ndarray:
        return self.smooth(table.labels[self.measure]) if self.smooth else self.labels(table)

    def count(self, lists: np.ndarray) -> tuple[float, int]:
        """The share of correct rows, and the number of rows of top hypotheses."""
        tables = self.tables([], lists)
        correct, rows, top = np.sum(
            [(self.labels(t).sum(), len(t.ranks), (t.ranks == 0).sum()) for t in tables], axis=0
        )
        return float(correct / max(rows, 1)), int(top)


def _smoothing(
    threshold: Threshold, scores: np.ndarray, width: float
) -> Callable[[np.ndarray], np.ndarray] | None:
    """A ramp instead of the threshold's step, placed so that the share of correct rows stays.

    A near miss then teaches nearly what a near hit does, which makes more of a few hundred sentences.
    """
    width *= scores.std() * (-1 if SENTENCE_MEASURES[threshold.measure].lower_is_better else 1)
    if not width:
        return None
    margins, rate, low, high = (
        (scores - threshold.value) / width,
        threshold.correct(scores).mean(),
        -30.0,
        30.0,
    )
    for _ in range(20):
        shift = (low + high) / 2
        low, high = (shift, high) if sigmoid(margins + shift).mean() < rate else (low, shift)
    return lambda raw: sigmoid((raw - threshold.value) / width + shift)
