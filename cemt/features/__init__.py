"""The features of sentences and words. Importing a family's module registers it."""

from cemt.features import sentence, word
from cemt.features.context import Context
from cemt.features.inputs import Inputs
from cemt.features.registry import (
    FAMILIES,
    GROUPS,
    Family,
    Feature,
    Kind,
    Selection,
    extract,
    inputs_used,
    select,
)

__all__ = [
    "FAMILIES",
    "GROUPS",
    "Context",
    "Family",
    "Feature",
    "Inputs",
    "Kind",
    "Selection",
    "extract",
    "inputs_used",
    "select",
    "sentence",
    "word",
]
