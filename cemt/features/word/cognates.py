"""How much a word is spelled like a source word. Names and cognates need no dictionary."""

from cemt.features.consensus import same_word
from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.spelling import best_similarities


@family(
    "word",
    "source_target",
    {"cognate": "twice its trigrams in common with the closest source word, over both words' plus one"},
)
def cognates(context: Context) -> Columns:
    return {"cognate": same_word(context).gather(best_similarities(context))}
