"""The paper's nine word features: three ways to weigh a hypothesis, times three ways to match a word."""

import numpy as np

from cemt.features import consensus
from cemt.features.agreement import link_frequencies, same_source
from cemt.features.consensus import Types, same_position, same_word
from cemt.features.context import Context, shared
from cemt.features.registry import Columns, family
from cemt.features.surface import occurrences
from cemt.ops.hashing import pair

_FREQUENCIES = {"frequency": "the share of the list", "rank_frequency": "the rank-weighted share of the list"}
_POSTERIORS = {
    "posterior": "the posterior probability of the hypotheses",
    "posterior_flat": "the posterior, with totals over the list's spread, of the hypotheses",
    "posterior_sharp": "the posterior, with totals over a third of their spread, of the hypotheses",
}
_IN_TARGET = {"any": "anywhere", "target": "at the same position"}
_IN_SOURCE = {"source": "aligned to the same source position"}


def _describe(weights: dict[str, str], matches: dict[str, str]) -> dict[str, str]:
    return {f"{w}_{m}": f"{weights[w]} with the word {matches[m]}" for w in weights for m in matches}


def _support(weights: dict[str, np.ndarray], **matches: Types) -> Columns:
    return {f"{w}_{m}": matches[m].support(weights[w]) for w in weights for m in matches}


def _ranked(context: Context) -> dict[str, np.ndarray]:
    return {"rank_frequency": consensus.rank_weights(context)}


@shared
def _posteriors(context: Context) -> dict[str, np.ndarray]:
    return {
        "posterior": consensus.posteriors(context, 1),
        "posterior_flat": consensus.posteriors(context, 1, relative=True),
        "posterior_sharp": consensus.posteriors(context, 3, relative=True),
    }


@family("word", "target", _describe(_FREQUENCIES, _IN_TARGET), needs=["list"])
def frequencies(context: Context) -> Columns:
    return {
        "frequency_any": consensus.word_frequencies(context),
        "frequency_target": consensus.position_frequencies(context),
        **_support(_ranked(context), any=same_word(context), target=same_position(context)),
    }


@family(
    "word",
    "source_target",
    _describe(_FREQUENCIES, _IN_SOURCE),
    needs=["list", "resources"],
    uses=["alignment"],
)
def aligned_frequencies(context: Context) -> Columns:
    return {
        "frequency_source": link_frequencies(context),
        **_support(_ranked(context), source=same_source(context)),
    }


@family("word", "target", _describe(_POSTERIORS, _IN_TARGET), needs=["list", "total"])
def posteriors(context: Context) -> Columns:
    return _support(_posteriors(context), any=same_word(context), target=same_position(context))


@family(
    "word",
    "source_target",
    _describe(_POSTERIORS, _IN_SOURCE),
    needs=["list", "total", "resources"],
    uses=["alignment"],
)
def aligned_posteriors(context: Context) -> Columns:
    return _support(_posteriors(context), source=same_source(context))


@family(
    "word",
    "target",
    {
        "frequency_bigram": "the share of the list with the word after the same word",
        "frequency_next_bigram": "the share of the list with the word before the same word",
        "frequency_trigram": "the share of the list with the word after the same two words",
        "frequency_around": "the share of the list with the word between the same two words",
        "frequency_logit": "the log odds of frequency_any, with 0.01 added to each side",
        "frequency_count": "the word's mean count in the list, less its earlier ones here; -1 to 3",
        "frequency_occurrence": "the share of the list with the word at least as often as it has occurred",
        "frequency_sentence": "the mean of frequency_any over the hypothesis",
    },
    needs=["list"],
)
def context_frequencies(context: Context) -> Columns:
    words, bigrams = context.batch.hypotheses, consensus.bigram_frequencies(context)
    same_occurrence = Types.of(context.batch, pair(words.tokens, occurrences(context)[0].astype(np.int32)))
    trigrams = consensus.same_trigram(context).support(consensus.frequency_weights(context))
    types, shares = same_word(context), consensus.word_frequencies(context)
    counts = types.gather(types.counts / types.first.spread(context.batch.lists.lengths))
    return {
        "frequency_trigram": trigrams,
        "frequency_around": words.next(trigrams, 1),
        "frequency_logit": np.log((shares + 0.01) / (1.01 - shares)),
        "frequency_count": np.clip(counts - occurrences(context)[0] + 1, -1, 3),
        "frequency_bigram": bigrams,
        "frequency_next_bigram": words.next(bigrams, 1),
        "frequency_occurrence": same_occurrence.support(consensus.frequency_weights(context)),
        "frequency_sentence": words.spread_mean(shares),
    }
