"""Statistics of the N-best list."""

import numpy as np

from cemt.features.consensus import bigram_frequencies, position_frequencies, same_word, word_frequencies
from cemt.features.context import Context
from cemt.features.registry import Columns, family


@family(
    "sentence",
    "target",
    {
        "list_rank": "log(1 + the rank)",
        "list_size": "the log of the number of hypotheses",
        "list_mean_length": "log(1 + the mean length in the list)",
        "list_length_ratio": "log of the length over the list's mean length, each plus one",
        "list_variety": "log of the list's distinct words over its mean length, each plus one",
        "list_word_frequency": "the mean share of the list that has each word",
        "list_position_frequency": "the mean share of the list that has each word at the same position",
        "list_bigram_frequency": "the mean share of the list that has each bigram",
    },
    needs=["list"],
)
def nbest(context: Context) -> Columns:
    lists, words = context.batch.lists, context.batch.hypotheses
    mean_length = lists.spread(np.log1p(lists.mean(words.lengths)))
    return {
        "list_rank": np.log1p(lists.positions),
        "list_size": lists.spread(np.log(lists.lengths)),
        "list_mean_length": mean_length,
        "list_length_ratio": np.log1p(words.lengths) - mean_length,
        "list_variety": lists.spread(np.log1p(same_word(context).first.lengths)) - mean_length,
        "list_word_frequency": words.mean(word_frequencies(context)),
        "list_position_frequency": words.mean(position_frequencies(context)),
        "list_bigram_frequency": words.mean(bigram_frequencies(context)),
    }


@family(
    "sentence",
    "source_target",
    {"list_source_ratio": "log of the list's mean length over the source's, each plus one"},
    needs=["list"],
)
def nbest_and_source(context: Context) -> Columns:
    lists = context.batch.lists
    ratio = np.log1p(lists.mean(context.batch.hypotheses.lengths)) - np.log1p(context.source.lengths)
    return {"list_source_ratio": lists.spread(ratio)}
