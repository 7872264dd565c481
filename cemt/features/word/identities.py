"""Which word this is. A model learns how often each was correct: the paper's P(c | w), and its like."""

import numpy as np

from cemt.features.context import Context
from cemt.features.identities import combined, spellings, word_identities
from cemt.features.lexicon import alignment
from cemt.features.registry import Columns, family


@family(
    "word",
    "target",
    {
        "word": "the word itself",
        "bigram": "the word with the one before",
        "next_bigram": "the word with the one after",
    },
    categorical=True,
)
def identities(context: Context) -> Columns:
    words, own = context.batch.hypotheses, word_identities(context)
    bigrams = combined(words.previous(own, 0), own)
    return {"word": own, "bigram": bigrams, "next_bigram": combined(own, words.next(own, 0))}


@family(
    "word",
    "source_target",
    {"translation": "the word with the source word that it is aligned to"},
    needs=["resources"],
    uses=["alignment"],
    categorical=True,
)
def translation(context: Context) -> Columns:
    aligned, source = alignment(context), context.source
    places = np.where(aligned < 0, -1, context.batch.list_words.spread(source.offsets[:-1]) + aligned)
    sources = np.append(spellings(context)[source.tokens], 0).take(places)
    return {"translation": combined(sources, word_identities(context))}
