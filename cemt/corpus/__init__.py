"""Text in, Batch out."""

from cemt.corpus.batch import Batch, Label
from cemt.corpus.formats import FORMATS, register_format
from cemt.corpus.formats.format import Format
from cemt.corpus.lists import Alignment, Hypothesis, Lists, Translations
from cemt.corpus.opening import Files
from cemt.corpus.reading import read_batches
from cemt.corpus.text import Bitext, Text
from cemt.corpus.tokens import Tokenizer
from cemt.corpus.vocabulary import Vocabulary

__all__ = [
    "FORMATS",
    "Alignment",
    "Batch",
    "Bitext",
    "Files",
    "Format",
    "Hypothesis",
    "Label",
    "Lists",
    "Text",
    "Tokenizer",
    "Translations",
    "Vocabulary",
    "read_batches",
    "register_format",
]
