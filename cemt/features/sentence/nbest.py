"""Statistics of the N-best list."""

import numpy as np

from cemt.features.consensus import (
    Types,
    bigram_frequencies,
    frequency_weights,
    position_frequencies,
    same_bigram,
    same_word,
    word_frequencies,
)
from cemt.features.context import Context
from cemt.features.identities import sequences, word_identities
from cemt.features.registry import Columns, family
from cemt.features.surface import occurrences_of
from cemt.ops import Ragged


def _one_unit_each(lists: Ragged) -> Ragged:
    """Treat each hypothesis as a single unit, so that whole hypotheses can be compared as words are."""
    return Ragged.numbering(np.ones(len(lists.tokens), np.int64))


def _recall(context: Context, types: Types) -> np.ndarray:
    """Return for each hypothesis the share of its list's units whose type it has."""
    batch = context.batch
    covered = types.ids.sum(types.gather(types.counts) / occurrences_of(types.ids, len(types))[1])
    return covered / batch.lists.spread(np.maximum(batch.list_words.lengths, 1))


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
        "list_word_recall": "the share of the list's words that it has",
        "list_bigram_recall": "the share of the list's bigrams that it has",
        "list_duplicates": "the share of the list that has the very same words",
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
        "list_word_recall": _recall(context, same_word(context)),
        "list_bigram_recall": _recall(context, same_bigram(context)),
        "list_duplicates": Types.within(
            _one_unit_each(lists), lists, sequences(words, word_identities(context))
        ).support(frequency_weights(context)),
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
