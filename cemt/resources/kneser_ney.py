"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman, 1998)."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.ops.launch import kernel
from cemt.ops.ngrams import Ngrams, count_ngrams
from cemt.ops.ragged import Ragged, group_sizes, offsets_of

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
    n = np.array([np.count_nonzero(counts == count) for count in range(5)])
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


@kernel
def _find_suffixes(shorter: np.ndarray, longer: np.ndarray, suffixes: np.ndarray) -> None:
    """Give the node at each token that of one order less at the next token."""
    for i in range(len(longer) - 1):
        if longer[i] >= 0:
            suffixes[np.uint32(longer[i])] = shorter[i + 1]


@kernel
def _interpolate(
    keys: np.ndarray,
    counts: np.ndarray,
    discounts: np.ndarray,
    probabilities: np.ndarray,
    backoffs: np.ndarray,
) -> None:
    """Interpolate the n-grams of one order, whose `probabilities` are on entry those of their suffixes.

    The n-grams of a context are adjacent. Its back-off weight is written at its node plus one.
    """
    start = 0
    while start < len(keys):
        context, stop = keys[start] >> 32, start
        total = discounted = 0.0
        while stop < len(keys) and keys[np.uint64(stop)] >> 32 == context:
            total += counts[np.uint64(stop)]
            discounted += discounts[np.uint32(min(counts[np.uint64(stop)], 3))]
            stop += 1
        backoff = backoffs[context] = discounted / total if total else 1.0
        share = 1 / max(total, 1)
        for i in range(np.uint64(start), np.uint64(stop)):
            probabilities[i] = (
                counts[i] - discounts[np.uint32(min(counts[i], 3))]
            ) * share + backoff * probabilities[i]
        start = stop


def estimate(sentences: Ragged, vocabulary_size: int, order: int) -> tuple[Ngrams, np.ndarray, np.ndarray]:
    """Estimate a model from sentences. Return its n-grams, log10 probabilities and log10 back-off weights."""
    ngrams, counts, nodes = count_ngrams(_with_markers(sentences), vocabulary_size, order)
    suffixes = np.full(len(counts), -1, np.int32)  # each n-gram without its first word
    for shorter, longer in pairwise(nodes):
        _find_suffixes(shorter, longer, suffixes)
    del nodes

    # Below the top order an n-gram counts the words that precede it, unless it starts the sentence.
    continuations = group_sizes(suffixes, ngrams.orders[-2])
    np.copyto(counts[: len(continuations)], continuations, where=continuations > 0)
    counts[START] = 0

    probabilities, backoffs = np.empty(len(counts), np.float32), np.ones(len(counts) + 1, np.float32)
    for n in range(1, order + 1):
        rows = ngrams.nodes(n)
        probabilities[rows] = probabilities[suffixes[rows]] if n > 1 else 1 / (vocabulary_size - 1)
        _interpolate(ngrams.keys[rows], counts[rows], _discounts(counts[rows]), probabilities[rows], backoffs)
    logprobs = np.log10(probabilities, out=probabilities)
    logprobs[START] = NEVER
    return ngrams, logprobs, np.log10(backoffs, out=backoffs)[1:]
