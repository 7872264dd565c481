"""Features of one word of a hypothesis (section 5.1 of the paper)."""

from cemt.features.word import (
    agreement,
    counts,
    language_model,
    model1,
    monotonicity,
    posteriors,
    system,
    wordnet,
)

__all__ = [
    "agreement",
    "counts",
    "language_model",
    "model1",
    "monotonicity",
    "posteriors",
    "system",
    "wordnet",
]
