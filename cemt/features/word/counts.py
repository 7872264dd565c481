"""Counts, positions and shapes of words."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.surface import in_source, length_ratio, occurrences, shapes, untranslated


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
        "is_capital": "1 if it starts with a capital",
        "sentence_capitals": "the share of the hypothesis' words that do",
        "sentence_repeats": "the share of the hypothesis' words that repeat an earlier one",
    },
)
def counts(context: Context) -> Columns:
    words = context.batch.hypotheses
    nth, total = occurrences(context)
    characters, punctuation, digit = shapes(context)
    lengths = words.spread(words.lengths.astype(np.float32))
    return {
        "count": np.log(total),
        "occurrence": np.log(nth),
        "relative_position": (words.positions + 0.5) / lengths,
        "is_first": words.positions == 0,
        "is_last": words.positions == lengths - 1,
        "sentence_length": np.log(lengths),
        "characters": words.gather(np.log(characters)),
        "is_punctuation": words.gather(punctuation),
        "is_number": words.gather(digit),
        "is_capital": context.batch.capitals,
        "sentence_capitals": words.spread_mean(context.batch.capitals),
        "sentence_repeats": words.spread_mean(nth > 1),
    }


@family(
    "word",
    "source_target",
    {
        "is_copy": "1 if the word stands in the source, at least as often as it has occurred so far",
        "copies_around": "how many of its two neighbours are",
        "sentence_untranslated": "the share of the hypothesis that is copied, and no name, number or mark",
        "sentence_length_ratio": "log of the hypothesis' length over the source's, each plus one",
    },
)
def source_counts(context: Context) -> Columns:
    words = context.batch.hypotheses
    copies = (in_source(context) >= occurrences(context)[0]).astype(np.int8)
    return {
        "is_copy": copies,
        "copies_around": words.previous(copies, 0) + words.next(copies, 0),
        "sentence_untranslated": words.spread_mean(untranslated(context)),
        "sentence_length_ratio": words.spread(length_ratio(context)),
    }
