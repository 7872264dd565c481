"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman, 1998)."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.ops.ngrams import Ngrams, count_ngrams
from cemt.ops.ragged import Ragged, offsets_of

MARKERS = ("<unk>", "<s>", "</s>")  # the first words of a model's vocabulary
UNKNOWN, START, END = range(len(MARKERS))
NEVER = -99.0  # ARPA's log10 probability for what is never predicted

_FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])


def normalise_unknown(words: pa.Array) -> pa.Array:
    """Replace `<UNK>` with `<unk>`. KenLM takes both as the unknown word."""
    return pc.if_else(pc.equal(words, "<UNK>"), MARKERS[UNKNOWN], words)


def _discounts(counts: np.ndarray) -> np.ndarray:
    """Estimate the discounts for counts of 0, 1, 2 and more.

    Small or repetitive text allows no estimate, and gets fixed values.
    """
    n = np.bincount(np.minimum(counts, 5), minlength=6)
    if not n[1:4].all():
        return _FALLBACK_DISCOUNTS
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
    return np.append(0.0, discounts) if (discounts > 0).all() else _FALLBACK_DISCOUNTS


def _with_markers(sentences: Ragged) -> Ragged:
    """Put `<s>` before each sentence and `</s>` after it."""
    offsets = offsets_of(sentences.lengths + 2)
    tokens = np.full(offsets[-1], END, np.int32)
    tokens[offsets[:-1]] = START
    is_word = np.ones(len(tokens), bool)
    is_word[offsets[:-1]] = is_word[offsets[1:] - 1] = False
    tokens[is_word] = sentences.tokens
    return Ragged(tokens, offsets)


def estimate(sentences: Ragged, vocabulary_size: int, order: int) -> tuple[Ngrams, np.ndarray, np.ndarray]:
    """Estimate a model from sentences. Return its n-grams, log10 probabilities and log10 back-off weights."""
    padded = _with_markers(sentences)
    ngrams, counts, nodes = count_ngrams(padded, vocabulary_size, order)
    suffixes = np.zeros(len(counts) + 1, np.int32)  # each n-gram without its first word, and a spare entry
    for shorter, longer in pairwise(nodes):
        suffixes[longer[:-1]] = shorter[1:]

    # Below the top order an n-gram counts the words that precede it, unless it starts the sentence.
    continuations = np.bincount(suffixes[vocabulary_size:-1], minlength=len(counts))
    counts = np.where(continuations > 0, continuations, counts)
    counts[START] = 0

    probabilities, backoffs = np.empty(len(counts)), np.ones(len(counts))
    parents = ngrams.parents
    for n in range(1, order + 1):
        ngram_range = ngrams.nodes(n)
        context = parents[ngram_range] + 1
        discounts = _discounts(counts[ngram_range])[np.minimum(counts[ngram_range], 3)]
        totals = np.bincount(context, counts[ngram_range])[context]
        backoff_mass = np.divide(
            np.bincount(context, discounts)[context], totals, out=np.ones(len(totals)), where=totals > 0
        )
        lower_order = probabilities[suffixes[ngram_range]] if n > 1 else 1 / (vocabulary_size - 1)
        discounted = (counts[ngram_range] - discounts) / np.maximum(totals, 1)
        probabilities[ngram_range] = discounted + backoff_mass * lower_order
        if n > 1:
            backoffs[parents[ngram_range]] = backoff_mass
    logprobs = np.log10(probabilities)
    logprobs[START] = NEVER
    return ngrams, logprobs.astype(np.float32), np.log10(backoffs).astype(np.float32)
