"""Features of a whole hypothesis (section 4.1 of the paper)."""

from cemt.features.sentence import (
    agreement,
    brackets,
    centre,
    counts,
    language_model,
    list_models,
    model1,
    monotonicity,
    nbest,
    source_ngrams,
    system,
    wordnet,
)

__all__ = [
    "agreement",
    "brackets",
    "centre",
    "counts",
    "language_model",
    "list_models",
    "model1",
    "monotonicity",
    "nbest",
    "source_ngrams",
    "system",
    "wordnet",
]
