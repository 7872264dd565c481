"""Writing a language model in the ARPA format."""

from functools import partial
from typing import IO

import numpy as np

from cemt.corpus.vocabulary import Vocabulary
from cemt.files.strings import bytes_of
from cemt.ops.hashing import unpair
from cemt.ops.launch import inline, kernel, prefetch_map
from cemt.ops.ngrams import Ngrams
from cemt.ops.strings import SLACK, Spans, copy, row_spans, windows

_BLOCK = 1 << 15  # entries written at once
_DECIMALS = 7  # For numbers of 1 or more, this is all the precision of a float32.
_LARGEST = 1e9  # Larger numbers are clipped, so that each fits in _MAX_NUMBER_BYTES.
_MAX_NUMBER_BYTES = 20
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"


@inline
def _put_digits(value: np.uint32, count: int, out: np.ndarray, position: int) -> int:
    """Write a number as `count` digits, and return the position after them."""
    for digit in range(count):
        out[np.uint64(position + count - 1 - digit)] = _ZERO + value % np.uint32(10)
        value = np.uint32(value // np.uint32(10))
    return position + count


@inline
def _put_number(value: float, out: np.ndarray, position: int) -> int:
    """Write a number with a fixed number of decimals, and return the position after it."""
    scaled = np.int64(min(abs(np.float64(value)), _LARGEST) * 10**_DECIMALS + 0.5)
    integer, digits = scaled // 10**_DECIMALS, 1
    while integer >= 10**digits:
        digits += 1
    out[position] = _MINUS
    position = _put_digits(np.uint32(integer), digits, out, position + (value < 0))
    out[position] = _POINT
    return _put_digits(np.uint32(scaled - integer * 10**_DECIMALS), _DECIMALS, out, position + 1)


@kernel
def _put_entries(
    words: Spans,
    ids: np.ndarray,
    logprobs: np.ndarray,
    backoffs: np.ndarray,
    out: np.ndarray,
    out_windows: np.ndarray,
) -> int:
    """Write a line for each n-gram into `out`, and return the number of bytes written.

    `ids` is [order, entries], and `out_windows` is `windows(out)`, through which words are copied.
    """
    position = 0
    for entry in range(len(logprobs)):
        position = _put_number(logprobs[entry], out, position)
        for n in range(len(ids)):
            out[position] = _SPACE if n else _TAB
            position = copy(words, ids[n, entry], out_windows, position + 1)
        if backoffs[entry] != 0:
            out[position] = _TAB
            position = _put_number(backoffs[entry], out, position + 1)
        out[position] = _NEWLINE
        position += 1
    return position


def _format_entries(
    words: Spans, ngrams: Ngrams, logprobs: np.ndarray, backoffs: np.ndarray, order: int, nodes: np.ndarray
) -> memoryview:
    """Return the ARPA lines of some n-grams of one order."""
    ids = np.empty((order, len(nodes)), np.int32)
    prefixes = nodes
    for n in reversed(range(order)):
        parents, ids[n] = unpair(ngrams.keys.take(prefixes))
        prefixes = parents - 1
    word_bytes = int((words.ends.take(ids) - words.starts.take(ids)).sum())
    out = np.empty(word_bytes + ids.size + 2 * _MAX_NUMBER_BYTES * len(nodes) + SLACK, np.uint8)
    return out.data[: _put_entries(words, ids, logprobs[nodes], backoffs[nodes], out, windows(out))]


def write_arpa(
    out: IO[bytes], vocabulary: Vocabulary, ngrams: Ngrams, logprobs: np.ndarray, backoffs: np.ndarray
) -> None:
    """Write a language model to a binary stream, in the ARPA format.

    KenLM loads no model without 2-grams, so a unigram model gets an empty section of them.
    """
    listed_nodes = np.flatnonzero(~np.isnan(logprobs))
    words = row_spans(bytes_of(vocabulary.to_arrow()))
    sections = np.split(listed_nodes, listed_nodes.searchsorted(ngrams.orders[1 : max(ngrams.order, 2)]))
    sizes = "".join(f"ngram {order}={len(nodes)}\n" for order, nodes in enumerate(sections, 1))
    out.write(f"\\data\\\n{sizes}".encode())
    for order, nodes in enumerate(sections, 1):
        out.write(f"\n\\{order}-grams:\n".encode())
        blocks = np.split(nodes, range(_BLOCK, len(nodes), _BLOCK))
        for text in prefetch_map(partial(_format_entries, words, ngrams, logprobs, backoffs, order), blocks):
            out.write(text)
    out.write(b"\n\\end\\\n")
