"""Counts, places and shapes of words."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.surface import in_source, length_ratio, occurrences, shapes


@family(
    "word",
    "target",
    {
        "count": "the log of how often the word stands in the hypothesis",
        "occurrence": "the log of how often the word has occurred so far in the hypothesis",
        "relative_position": "how far through the hypothesis it is, from 0 to 1",
        "is_first": "1 for the first word",
        "is_last": "1 for the last word",
        "sentence_length": "the log of the hypothesis' length",
        "characters": "the log of the word's length",
        "is_punctuation": "1 if it has no letter or digit",
        "is_number": "1 if it has a digit",
    },
)
def counts(context: Context) -> Columns:
    words, (nth, total), (characters, punctuation, digit) = (
        context.batch.hypotheses,
        occurrences(context),
        shapes(context),
    )
    lengths = words.spread(words.lengths.astype(np.float32))
    return {
        "count": np.log(total),
        "occurrence": np.log(nth),
        "relative_position": (words.positions + 0.5) / lengths,
        "is_first": words.positions == 0,
        "is_last": words.positions == lengths - 1,
        "sentence_length": np.log(lengths),
        "characters": np.log(characters).take(words.tokens),
        "is_punctuation": punctuation.take(words.tokens),
        "is_number": digit.take(words.tokens),
    }


@family(
    "word",
    "source_target",
    {
        "is_copy": "1 if the word stands in the source, at least as often as it has occurred so far",
        "sentence_length_ratio": "log of the hypothesis' length over the source's, each plus one",
    },
)
def source_counts(context: Context) -> Columns:
    return {
        "is_copy": in_source(context) >= occurrences(context)[0],
        "sentence_length_ratio": context.batch.hypotheses.spread(length_ratio(context)),
    }
