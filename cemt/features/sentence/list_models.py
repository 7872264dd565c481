"""Language models of words and of phrases, estimated from the hypothesis' own N-best list."""

import numpy as np

from cemt.features.consensus import Types, same_bigram, same_trigram, same_word
from cemt.features.context import Context, required
from cemt.features.identities import phrase_identities, phrases
from cemt.features.registry import Columns, family
from cemt.ops import Ragged
from cemt.ops.hashing import pair


def _unigram(types: Types) -> np.ndarray:
    """Return for each hypothesis the mean log of its units' relative frequencies in the list."""
    totals = types.first.spread(types.first.sum(types.counts))
    return types.mean(np.log(types.counts / totals))


def _conditional(types: Types, shorter: Types, sizes: np.ndarray) -> np.ndarray:
    """Return for each hypothesis the mean log-probability of a unit given those before it, in the list.

    Each n-gram's count is divided by that of the `shorter` n-gram before its last unit. At the start of a
    hypothesis, that count is the size of the list.
    """
    first = types.first.tokens
    at_start = types.ids.offsets[types.ids.offsets.searchsorted(first)] == first
    contexts = np.where(at_start, types.first.spread(sizes), shorter.counts[shorter.ids.tokens[first - 1]])
    return types.mean(np.log(types.counts / contexts))


@family(
    "sentence",
    "target",
    {
        "list_lm_unigram": "the mean log-probability of the words, by their relative frequencies in the list",
        "list_lm_bigram": "the mean log-probability of the words, by the list's bigram frequencies",
        "list_lm_trigram": "the mean log-probability of the words, by the list's trigram frequencies",
    },
    needs=["list"],
)
def list_lm(context: Context) -> Columns:
    sizes = context.batch.lists.lengths
    return {
        "list_lm_unigram": _unigram(same_word(context)),
        "list_lm_bigram": _conditional(same_bigram(context), same_word(context), sizes),
        "list_lm_trigram": _conditional(same_trigram(context), same_bigram(context), sizes),
    }


def _phrases_by_hypothesis(context: Context) -> Ragged:
    return Ragged.numbering(
        np.diff(np.searchsorted(phrases(context).offsets, context.batch.hypotheses.offsets))
    )


@family(
    "sentence",
    "source_target",
    {
        "list_phrase_unigram": "the mean log-probability of the phrases, by their frequencies in the list",
        "list_phrase_bigram": "the mean log-probability of each phrase after the one before, in the list",
    },
    needs=["list", "phrases"],
)
def list_phrase_lm(context: Context) -> Columns:
    rows, lists = _phrases_by_hypothesis(context), context.batch.lists
    single = Types.within(rows, lists, phrase_identities(context))
    double = Types.within(rows, lists, pair(single.ids.tokens, rows.previous(single.ids.tokens + 1, 0)))
    return {
        "list_phrase_unigram": _unigram(single),
        "list_phrase_bigram": _conditional(double, single, lists.lengths),
    }


@family(
    "sentence",
    "source_target",
    {
        "phrase_mean_length": "the mean number of words in a phrase",
        "phrase_rule_words": "the share of the words that rules translated",
    },
    needs=["phrases"],
)
def phrase_counts(context: Context) -> Columns:
    words = context.batch.hypotheses
    return {
        "phrase_mean_length": words.lengths / np.maximum(_phrases_by_hypothesis(context).lengths, 1),
        "phrase_rule_words": words.mean(required(context.batch.rules)),
    }
