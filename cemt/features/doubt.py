"""Doubt: token log-probabilities on a scale that suits a small network."""

import numpy as np

from cemt.features.context import Context, required, shared

NO_WORD = -2.5  # the doubt of a word past either end of the sentence: that of an easy one


def doubt(logprobs: np.ndarray) -> np.ndarray:
    """Return log(0.02 - log p). Most words are nearly certain, and this spreads them out."""
    return np.log(0.02 - np.minimum(logprobs, 0)).astype(np.float32)


@shared
def doubts(context: Context) -> np.ndarray:
    """Return each word's `doubt`."""
    return doubt(required(context.batch.logprobs))


@shared
def logprob_deviation(context: Context) -> np.ndarray:
    """Return for each hypothesis the standard deviation of its words' log-probabilities."""
    words, values = context.batch.hypotheses, required(context.batch.logprobs)
    return np.sqrt(words.mean((values - words.spread(words.mean(values))) ** 2))
