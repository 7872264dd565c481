"""Features of one word of a hypothesis (section 5.1 of the paper)."""

from cemt.features.word import (
    agreement,
    brackets,
    cognates,
    counts,
    encoder,
    identities,
    language_model,
    lists,
    mismatches,
    model1,
    monotonicity,
    phrases,
    posteriors,
    system,
    systems,
    wordnet,
)

__all__ = [
    "agreement",
    "brackets",
    "cognates",
    "counts",
    "encoder",
    "identities",
    "language_model",
    "lists",
    "mismatches",
    "model1",
    "monotonicity",
    "phrases",
    "posteriors",
    "system",
    "systems",
    "wordnet",
]
