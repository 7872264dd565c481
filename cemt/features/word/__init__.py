"""Features of one word of a hypothesis (section 5.1 of the paper)."""

from cemt.features.word import counts, identities, language_model, model1, phrases, posteriors, system

__all__ = ["counts", "identities", "language_model", "model1", "phrases", "posteriors", "system"]
