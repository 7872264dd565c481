"""Features of a whole hypothesis (section 4.1 of the paper)."""

from cemt.features.sentence import centre, counts, language_model, list_models, model1, nbest, system

__all__ = ["centre", "counts", "language_model", "list_models", "model1", "nbest", "system"]
