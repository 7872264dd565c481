"""The figures and marks that the terminal and the review page both show."""

import numpy as np
import pyarrow as pa

from cemt.apps.records import predictor_of, word_field
from cemt.estimator import Estimator
from cemt.levels import LEVELS
from cemt.report.cells import DASH


def rounded(thresholds: np.ndarray) -> np.ndarray:
    """Return thresholds as they are shown."""
    return thresholds.clip(0, 1).round(3)


def doubts(records: pa.RecordBatch) -> np.ndarray:
    """Return for each word 1 if it is below its record's threshold, 2 if below half of it, and else 0."""
    p = word_field(records, "p_correct")
    thresholds = np.asarray(records["threshold"]).repeat(records["words"].value_lengths()).clip(0, 1)
    return (p < thresholds).astype(np.int8) + (p < thresholds / 2)


def definitions(estimator: Estimator) -> list[str]:
    """Return what counts as correct, at each of the model's levels."""
    correctness = estimator.model.correctness
    return [correctness[level]["definition"] for level in LEVELS if level in correctness]


def measure(estimator: Estimator) -> str | None:
    """Return what a sentence's figure is called, or None if the model gives sentences none."""
    if not (predictor := predictor_of(estimator, "sentence")):
        return None
    better = "lower" if predictor.lower_is_better else "higher"
    return "P(correct)" if predictor.output == "p_correct" else f"score ({better} is better)"


def figures(estimator: Estimator, records: pa.RecordBatch) -> list[str]:
    """Return each record's figure as text, or none if the model gives sentences none."""
    predictor = predictor_of(estimator, "sentence")
    return (
        [DASH if value is None else f"{value:.2f}" for value in records[predictor.output].to_pylist()]
        if predictor
        else []
    )
