"""What features know of the two languages: dictionaries, language models, WordNet and the encoder."""

from cemt.resources.bundle import Resources
from cemt.resources.dictionary import Dictionary
from cemt.resources.encoder import Encoder
from cemt.resources.language_model import LanguageModel
from cemt.resources.wordnet import WordNet

__all__ = ["Dictionary", "Encoder", "LanguageModel", "Resources", "WordNet"]
