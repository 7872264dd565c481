"""The phrase that the system used for a word: the paper's alignment template."""

import numpy as np

from cemt.features.context import Context, required
from cemt.features.identities import phrase_identities, phrases
from cemt.features.registry import Columns, Kind, family


@family(
    "word", "source_target", {"phrase": "the word's bilingual phrase"}, needs=["phrases"], kind=Kind.IDENTITY
)
def phrase(context: Context) -> Columns:
    return {"phrase": phrases(context).spread(phrase_identities(context))}


@family(
    "word",
    "source_target",
    {
        "phrase_rule": "1 if a rule translated it, as for a number or a date",
        "phrase_length": "the log of the number of words in its phrase",
        "phrase_start": "1 if the word starts its phrase",
    },
    needs=["phrases"],
)
def phrase_shape(context: Context) -> Columns:
    phrase_words = phrases(context)
    return {
        "phrase_rule": required(context.batch.rules),
        "phrase_length": phrase_words.spread(np.log(phrase_words.lengths)),
        "phrase_start": phrase_words.positions == 0,
    }
