"""Which word this is. A model learns how often each was correct: the paper's P(c | w), and variants."""

import numpy as np

from cemt.features.context import Context
from cemt.features.identities import combined, identify_endings, word_identities
from cemt.features.registry import Columns, Kind, family
from cemt.features.surface import occurrences


@family(
    "word",
    "target",
    {
        "word": "the word itself",
        "word_occurrence": "the word, with whether it stands for the first, the second or a later time",
        "word_ending": "the word's last three characters",
        "word_before": "the word before it",
        "word_after": "the word after it",
        "word_pair": "the word with the one after it",
    },
    kind=Kind.IDENTITY,
)
def identities(context: Context) -> Columns:
    words, word_ids = context.batch.hypotheses, word_identities(context)
    after = words.next(word_ids, 0)
    return {
        "word": word_ids,
        "word_occurrence": combined(word_ids, np.minimum(occurrences(context)[0], 3).astype(np.int64)),
        "word_ending": context.batch.vocabulary.cached(identify_endings).take(words.tokens),
        "word_before": words.previous(word_ids, 0),
        "word_after": after,
        "word_pair": combined(word_ids, after),
    }
