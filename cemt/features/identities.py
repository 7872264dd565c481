"""Identities: hashes of words and phrases that are the same in any batch, so that a model can learn them."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from cemt.features.context import Context, cached_by_word, required, shared
from cemt.ops import Ragged
from cemt.ops.hashing import unpair
from cemt.ops.ragged import offsets_of, ranges

_MIX = np.int64(0x2545F4914F6CDD1D)


def combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the identity of each ordered pair of identities. Products wrap around."""
    return (first ^ first >> 29) * _MIX + second


@cached_by_word
def _digest(string: str) -> bytes:
    return blake2b(string.encode(), digest_size=8).digest()


def identify(strings: Iterable[str]) -> np.ndarray:
    """Return each string's identity, a 64-bit hash."""
    return np.frombuffer(b"".join(map(_digest, strings)), "<i8")


def identify_endings(words: Iterable[str]) -> np.ndarray:
    """Return the identity of each word's last three characters."""
    return identify(word[-3:] for word in words)


def spellings(context: Context) -> np.ndarray:
    """Return the identity of each word of the vocabulary."""
    return context.batch.vocabulary.cached(identify)


@shared
def word_identities(context: Context) -> np.ndarray:
    """Return the identity of each word of the hypotheses."""
    return spellings(context).take(context.batch.hypotheses.tokens)


def sequences(rows: Ragged, identities: np.ndarray) -> np.ndarray:
    """Return the identity of each row, given those of its tokens."""
    sums = offsets_of(combined(identities + rows.positions, identities))[rows.offsets]
    return sums[1:] - sums[:-1]


@shared
def phrases(context: Context) -> Ragged:
    """Return each phrase's words. A phrase is a run of a hypothesis' words that have one source span."""
    words, spans = context.batch.hypotheses, required(context.batch.phrases)
    starts = np.flatnonzero((spans != words.previous(spans, -2)) | (spans < 0))
    return Ragged(words.tokens, np.append(starts, len(spans)))


@shared
def phrase_identities(context: Context) -> np.ndarray:
    """Return for each phrase the identity of its source words and its target words together."""
    batch, target = context.batch, phrases(context)
    first, last = unpair(required(batch.phrases)[target.offsets[:-1]])
    lengths = np.where(first < 0, 0, last - first + 1)
    indices = ranges(context.source.offsets[batch.list_words.rows[target.offsets[:-1]]] + first, lengths)
    source = Ragged(context.source.tokens[indices], offsets_of(lengths))
    return combined(
        sequences(source, spellings(context)[source.tokens]), sequences(target, word_identities(context))
    )
