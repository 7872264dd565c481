"""Numbers that stand for words and phrases in any batch, so that a model can remember them."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from cemt.features.context import Context, cached_by_word, required, shared
from cemt.ops import Ragged
from cemt.ops.hashing import unpair
from cemt.ops.ragged import offsets_of, ranges

_MIX = np.int64(0x2545F4914F6CDD1D)


def combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The identity of an ordered pair. Products wrap around."""
    return (first ^ first >> 29) * _MIX + second


@cached_by_word
def _digest(string: str) -> bytes:
    return blake2b(string.encode(), digest_size=8).digest()


def identify(strings: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join(map(_digest, strings)), "<i8")


@shared
def spellings(context: Context) -> np.ndarray:
    """The identity of each word of the vocabulary."""
    return identify(context.batch.vocabulary)


@shared
def word_identities(context: Context) -> np.ndarray:
    return spellings(context).take(context.batch.hypotheses.tokens)


def sequences(rows: Ragged, identities: np.ndarray) -> np.ndarray:
    """The identity of each row."""
    sums = offsets_of(combined(identities + rows.positions, identities))[rows.offsets]
    return sums[1:] - sums[:-1]


@shared
def phrases(context: Context) -> Ragged:
    """Each phrase's words. They are the runs of a hypothesis that have one source span."""
    words, spans = context.batch.hypotheses, required(context.batch.phrases)
    starts = np.flatnonzero((spans != words.previous(spans, -2)) | (spans < 0))
    return Ragged(words.tokens, np.append(starts, len(spans)))


@shared
def phrase_identities(context: Context) -> np.ndarray:
    """For each phrase, the identity of its source words and its words together."""
    batch, own = context.batch, phrases(context)
    first, last = unpair(required(batch.phrases)[own.offsets[:-1]])
    lengths = np.where(first < 0, 0, last - first + 1)
    places = ranges(context.source.offsets[batch.list_words.rows[own.offsets[:-1]]] + first, lengths)
    source = Ragged(context.source.tokens[places], offsets_of(lengths))
    return combined(
        sequences(source, spellings(context)[source.tokens]), sequences(own, word_identities(context))
    )
