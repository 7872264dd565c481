"""Features of one word of a hypothesis (section 5.1 of the paper)."""

from cemt.features.word import counts, language_model, model1, posteriors, system, wordnet

__all__ = ["counts", "language_model", "model1", "posteriors", "system", "wordnet"]
