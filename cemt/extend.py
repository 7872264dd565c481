"""All that a plug-in imports to add a feature, a format, a measure or a check. See docs/plugins.md."""

from cemt.checks import Finding, Languages, Pairs
from cemt.checks import register as register_check
from cemt.corpus import Alignment, Hypothesis, register_format
from cemt.errors import InputError
from cemt.features import Columns, Context, Kind, family, shared
from cemt.labels import Segment, register_sentence_measure, register_word_measure

__all__ = [
    "Alignment",
    "Columns",
    "Context",
    "Finding",
    "Hypothesis",
    "InputError",
    "Kind",
    "Languages",
    "Pairs",
    "Segment",
    "family",
    "register_check",
    "register_format",
    "register_sentence_measure",
    "register_word_measure",
    "shared",
]
