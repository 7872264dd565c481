"""Counts, positions and shapes of source words, and of the sentences that they stand in."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.source_links import source_indices, source_rows
from cemt.features.surface import length_ratio, occurrences, occurrences_of, shapes, untranslated


@family(
    "source_word",
    "source",
    {
        "count": "the log of how often the word stands in the source",
        "relative_position": "how far through the source it is, from 0 to 1",
        "is_first": "1 for the first word",
        "is_last": "1 for the last word",
        "source_length": "the log of the source's length",
        "characters": "the log of the word's length",
        "is_punctuation": "1 if it has no letter or digit",
        "is_number": "1 if it has a digit",
        "punctuation_around": "how many of its two neighbours are punctuation",
    },
)
def counts(context: Context) -> Columns:
    source = context.source
    characters, punctuation, digit = map(source.gather, shapes(context))
    lengths = source.spread(source.lengths.astype(np.float32))
    columns = {
        "count": np.log(occurrences_of(source, len(context.batch.vocabulary))[1]),
        "relative_position": (source.positions + 0.5) / lengths,
        "is_first": source.positions == 0,
        "is_last": source.remaining == 1,
        "source_length": np.log(lengths),
        "characters": np.log(characters),
        "is_punctuation": punctuation,
        "is_number": digit,
        "punctuation_around": source.previous(punctuation, 0) + source.next(punctuation, 0),
    }
    return {name: values[source_indices(context)] for name, values in columns.items()}


@family(
    "source_word",
    "source_target",
    {
        "sentence_length_ratio": "log of the hypothesis' length over the source's, each plus one",
        "sentence_character_ratio": "the same for their characters",
        "sentence_repeats": "the share of the hypothesis' words that repeat an earlier one",
        "sentence_untranslated": "the share of the hypothesis that is copied, and no name, number or mark",
    },
)
def hypothesis_counts(context: Context) -> Columns:
    rows, words, characters = source_rows(context), context.batch.hypotheses, shapes(context)[0]
    target_size, source_size = (np.log1p(side.sum(side.gather(characters))) for side in (words, rows))
    return {
        "sentence_length_ratio": rows.spread(length_ratio(context)),
        "sentence_character_ratio": rows.spread(target_size - source_size),
        "sentence_repeats": rows.spread(words.mean(occurrences(context)[0] > 1)),
        "sentence_untranslated": rows.spread(words.mean(untranslated(context))),
    }
