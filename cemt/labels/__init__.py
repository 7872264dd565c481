"""Sentence scores, and tags of words and source words, from references or from people."""

from cemt.labels.aligner import Aligner
from cemt.labels.comparison import Comparison, Conventions
from cemt.labels.labelling import (
    MEASURES,
    can_judge,
    is_correct,
    is_missing,
    label,
    level_of,
    measure_named,
    needed_by,
    needs_aligner,
)
from cemt.labels.nist import NistWeights
from cemt.labels.plugin_measures import Segment, register_sentence_measure, register_word_measure
from cemt.labels.records import label_records
from cemt.labels.sentence import DEFAULT_SENTENCE_MEASURES, SENTENCE_MEASURES, Threshold
from cemt.labels.source_word import SOURCE_WORD_MEASURES
from cemt.labels.word import DEFAULT_WORD_MEASURES, WORD_MEASURES

__all__ = [
    "DEFAULT_SENTENCE_MEASURES",
    "DEFAULT_WORD_MEASURES",
    "MEASURES",
    "SENTENCE_MEASURES",
    "SOURCE_WORD_MEASURES",
    "WORD_MEASURES",
    "Aligner",
    "Comparison",
    "Conventions",
    "NistWeights",
    "Segment",
    "Threshold",
    "can_judge",
    "is_correct",
    "is_missing",
    "label",
    "label_records",
    "level_of",
    "measure_named",
    "needed_by",
    "needs_aligner",
    "register_sentence_measure",
    "register_word_measure",
]
