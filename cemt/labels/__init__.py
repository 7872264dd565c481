"""Sentence scores and word tags, from references."""

from cemt.labels.comparison import Comparison, Conventions
from cemt.labels.labelling import can_judge, is_correct, is_missing, label, needed_by
from cemt.labels.nist import NistWeights
from cemt.labels.records import label_records
from cemt.labels.sentence import DEFAULT_SENTENCE_MEASURES, SENTENCE_MEASURES, Threshold
from cemt.labels.word import DEFAULT_WORD_MEASURES, WORD_MEASURES

__all__ = [
    "DEFAULT_SENTENCE_MEASURES",
    "DEFAULT_WORD_MEASURES",
    "SENTENCE_MEASURES",
    "WORD_MEASURES",
    "Comparison",
    "Conventions",
    "NistWeights",
    "Threshold",
    "can_judge",
    "is_correct",
    "is_missing",
    "label",
    "label_records",
    "needed_by",
]
