"""Text in, Batch out."""

from cemt.corpus.batch import Batch, Label
from cemt.corpus.lists import Alignment, Hypothesis, Lists, Translations
from cemt.corpus.reading import Files, read_batches
from cemt.corpus.text import Bitext, Text
from cemt.corpus.tokens import Tokenizer
from cemt.corpus.vocabulary import Vocabulary

__all__ = [
    "Alignment",
    "Batch",
    "Bitext",
    "Files",
    "Hypothesis",
    "Label",
    "Lists",
    "Text",
    "Tokenizer",
    "Translations",
    "Vocabulary",
    "read_batches",
]
