"""Features of one source word beside one hypothesis, which tell whether it was translated."""

from cemt.features.source_word import (
    agreement,
    copies,
    counts,
    identities,
    language_model,
    model1,
    system,
    translation,
)

__all__ = ["agreement", "copies", "counts", "identities", "language_model", "model1", "system", "translation"]
