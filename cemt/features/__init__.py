"""The features of sentences, words and source words. Importing a family's module registers it."""

from cemt.features import network, sentence, source_word, word
from cemt.features.context import Context, shared
from cemt.features.families import Columns, Family, Feature, Kind, extract
from cemt.features.inputs import Inputs
from cemt.features.registry import FAMILIES, GROUPS, Selection, family, inputs_used, select

__all__ = [
    "FAMILIES",
    "GROUPS",
    "Columns",
    "Context",
    "Family",
    "Feature",
    "Inputs",
    "Kind",
    "Selection",
    "extract",
    "family",
    "inputs_used",
    "network",
    "select",
    "sentence",
    "shared",
    "source_word",
    "word",
]
