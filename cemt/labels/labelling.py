"""The one way from a batch to its labels, for training, evaluation, recalibration and `cemt label`."""

import numpy as np

from cemt.corpus import Label
from cemt.labels.comparison import Comparison
from cemt.labels.sentence import SENTENCE_MEASURES, Threshold
from cemt.labels.word import WORD_MEASURES

NO_TAG = -1


def needed_by(measure: str, post_edited: bool = True) -> Label:
    """What a hypothesis must have to be judged by a measure. Without post-edits, the scores are the HTER."""
    needs = (SENTENCE_MEASURES | WORD_MEASURES)[measure].needs
    return Label.RATING if needs == Label.HTER and not post_edited else needs


def can_judge(offered: Label, measure: str) -> bool:
    """Whether labels of these kinds can serve a measure, with post-edits or without."""
    return bool(offered & (needed_by(measure) | needed_by(measure, post_edited=False)))


def label(comparison: Comparison, measure: str) -> np.ndarray:
    """A score for each hypothesis, or a tag for each word. Where the label is missing, NaN or `NO_TAG`."""
    batch = comparison.batch
    known = batch.has(needed_by(measure, comparison.post_edited))
    if measure in WORD_MEASURES:
        tags = WORD_MEASURES[measure].tag(comparison).astype(np.int8, copy=False)
        return tags if known.all() else np.where(batch.hypotheses.spread(known), tags, np.int8(NO_TAG))
    return np.where(known, SENTENCE_MEASURES[measure].score(comparison), np.nan)


def is_missing(values: np.ndarray) -> np.ndarray:
    """A mask of the results of `label` that are no labels."""
    return np.isnan(values) if values.dtype.kind == "f" else values == NO_TAG


def is_correct(values: np.ndarray, threshold: Threshold | None) -> np.ndarray:
    """1 for each score that meets the threshold. Tags need none."""
    return (threshold.correct(values) if threshold else values).astype(np.int8)
