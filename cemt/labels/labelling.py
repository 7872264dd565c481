"""The one way from a batch to its labels, for training, evaluation, recalibration and `cemt label`."""

from typing import Any

import numpy as np

from cemt.corpus import Label
from cemt.errors import InputError
from cemt.labels.comparison import Comparison
from cemt.labels.sentence import SENTENCE_MEASURES, SentenceMeasure, Threshold
from cemt.labels.source_word import SOURCE_WORD_MEASURES
from cemt.labels.word import WORD_MEASURES, WordMeasure
from cemt.levels import LEVELS, SENTENCE, SOURCE_WORD, WORD, Level

NO_TAG = -1

# By level and name. A level with tags has WordMeasures, another SentenceMeasures. No two share a name.
MEASURES: dict[str, dict[str, Any]] = {
    SENTENCE.name: SENTENCE_MEASURES,
    WORD.name: WORD_MEASURES,
    SOURCE_WORD.name: SOURCE_WORD_MEASURES,
}


def level_of(measure: str) -> Level:
    """Return the level whose rows a measure labels."""
    for level, measures in MEASURES.items():
        if measure in measures:
            return LEVELS[level]
    raise InputError(
        f"There is no measure {measure!r}. If a plug-in defines it, install that or name it with --plugin."
    )


def measure_named(name: str) -> SentenceMeasure | WordMeasure:
    """Return the measure of any level that has this name."""
    return MEASURES[level_of(name).name][name]


def needs_aligner(measure: str) -> bool:
    """Tell whether a measure's labels depend on the dictionaries among a model's resources."""
    definition = measure_named(measure)
    return isinstance(definition, WordMeasure) and definition.aligns


def needed_by(measure: str, post_edited: bool = True) -> Label:
    """Return what a hypothesis must have to be judged by a measure.

    Without post-edits, the user's sentence scores are taken to be the HTER.
    """
    needs = measure_named(measure).needs
    return Label.RATING if needs == Label.HTER and not post_edited else needs


def can_judge(offered: Label, measure: str) -> bool:
    """Tell whether labels of the `offered` kinds can serve a measure, with post-edits or without."""
    return bool(offered & (needed_by(measure) | needed_by(measure, post_edited=False)))


def label(comparison: Comparison, measure: str) -> np.ndarray:
    """Return a score or a tag for each row of the measure's level. A missing one is NaN or `NO_TAG`."""
    batch, definition = comparison.batch, measure_named(measure)
    labelled = batch.has(needed_by(measure, comparison.post_edited))
    if isinstance(definition, SentenceMeasure):
        return np.where(labelled, definition.score(comparison), np.nan)
    tags = definition.tag(comparison).astype(np.int8, copy=False)
    if labelled.all():
        return tags
    return np.where(level_of(measure).rows(batch).spread(labelled), tags, np.int8(NO_TAG))


def is_missing(values: np.ndarray) -> np.ndarray:
    """Return a mask of the results of `label` that stand for a missing label."""
    return np.isnan(values) if values.dtype.kind == "f" else values == NO_TAG


def is_correct(values: np.ndarray, threshold: Threshold | None) -> np.ndarray:
    """Return 1 for each score that meets the threshold, and 0 for the others. Tags need no threshold."""
    return (threshold.correct(values) if threshold else values).astype(np.int8)
