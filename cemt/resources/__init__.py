"""What features know of the two languages."""

from cemt.resources.bundle import Resources
from cemt.resources.dictionary import Dictionary
from cemt.resources.language_model import LanguageModel

__all__ = ["Dictionary", "LanguageModel", "Resources"]
