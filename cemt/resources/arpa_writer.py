"""Writing a language model in the ARPA format."""

from functools import partial
from typing import IO

import numpy as np

from cemt.corpus.vocabulary import Vocabulary
from cemt.files.strings import bytes_of
from cemt.ops.hashing import unpair
from cemt.ops.launch import in_turn, inline, kernel
from cemt.ops.ngrams import Ngrams
from cemt.ops.strings import SLACK, Spans, copy, whole_rows, windows

_BLOCK = 1 << 15  # entries written at once
_PLACES = 7  # decimals: from 1 upwards, all that a float32 has
_LARGEST = 1e9  # No number is written larger, so that each fits its room.
_NUMBER_ROOM = 20
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


@inline
def _put_digits(value: np.uint32, count: int, out: np.ndarray, at: int) -> int:
    for place in range(count):
        out[np.uint64(at + count - 1 - place)] = _ZERO + value % np.uint32(10)
        value = np.uint32(value // np.uint32(10))
    return at + count


@inline
def _put_number(value: float, out: np.ndarray, at: int) -> int:
    scaled = np.int64(min(abs(np.float64(value)), _LARGEST) * 10**_PLACES + 0.5)
    whole, digits = scaled // 10**_PLACES, 1
    while whole >= 10**digits:
        digits += 1
    out[at] = _MINUS
    at = _put_digits(np.uint32(whole), digits, out, at + (value < 0))
    out[at] = _POINT
    return _put_digits(np.uint32(scaled - whole * 10**_PLACES), _PLACES, out, at + 1)


@kernel
def _put_entries(
    words: Spans,
    ids: np.ndarray,
    logprobs: np.ndarray,
    backoffs: np.ndarray,
    out: np.ndarray,
    wide: np.ndarray,
) -> int:
    """`ids` is [order, entries], and `wide` the windows of `out`. Gives the number of bytes."""
    at = 0
    for entry in range(len(logprobs)):
        at = _put_number(logprobs[entry], out, at)
        for n in range(len(ids)):
            out[at] = _SPACE if n else _TAB
            at = copy(words, ids[n, entry], wide, at + 1)
        if backoffs[entry] != 0:
            out[at] = _TAB
            at = _put_number(backoffs[entry], out, at + 1)
        out[at] = _NEWLINE
        at += 1
    return at


def _entries(
    words: Spans, ngrams: Ngrams, logprobs: np.ndarray, backoffs: np.ndarray, order: int, nodes: np.ndarray
) -> memoryview:
    ids, prefixes = np.empty((order, len(nodes)), np.int32), nodes
    for n in reversed(range(order)):
        parents, ids[n] = unpair(ngrams.keys.take(prefixes))
        prefixes = parents - 1
    letters = int((words.ends.take(ids) - words.starts.take(ids)).sum())
    out = np.empty(letters + ids.size + 2 * _NUMBER_ROOM * len(nodes) + SLACK, np.uint8)
    return out.data[: _put_entries(words, ids, logprobs[nodes], backoffs[nodes], out, windows(out))]


def write_arpa(
    out: IO[bytes], vocabulary: Vocabulary, ngrams: Ngrams, logprobs: np.ndarray, backoffs: np.ndarray
) -> None:
    """KenLM loads no model without 2-grams, so a unigram model gets an empty section of them."""
    present, words = np.flatnonzero(~np.isnan(logprobs)), whole_rows(bytes_of(vocabulary.to_arrow()))
    sections = np.split(present, present.searchsorted(ngrams.orders[1 : max(ngrams.order, 2)]))
    sizes = "".join(f"ngram {order}={len(nodes)}\n" for order, nodes in enumerate(sections, 1))
    out.write(f"\\data\\\n{sizes}".encode())
    for order, nodes in enumerate(sections, 1):
        out.write(f"\n\\{order}-grams:\n".encode())
        blocks = np.split(nodes, range(_BLOCK, len(nodes), _BLOCK))
        for text in in_turn(partial(_entries, words, ngrams, logprobs, backoffs, order), blocks):
            out.write(text)
    out.write(b"\n\\end\\\n")
