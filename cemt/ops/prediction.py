"""A back-off model's probabilities for whole texts.

The automaton of `backoff` must finish one word before it looks up the next, and so waits for memory.
Here all the bigrams of a chunk of sentences are looked up, then all the trigrams, and so on. No look-up
depends on another of its order, which makes this three times as fast.
"""

import numpy as np

from cemt.ops.hashing import find_all
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ngrams import Ngrams, Trie
from cemt.ops.ragged import Ragged, Rows, row_of

_CHUNK = 4096  # tokens, whose scratch space stays in the cache

Model = tuple[Trie, np.ndarray, np.ndarray]  # with log-probabilities and back-off weights
Scratch = tuple[np.ndarray, ...]


@inline
def _raise_order(model: Model, order: int, size: int, start: int, scratch: Scratch) -> None:
    """Extend the n-gram that ends at each token to `order`, or add its context's back-off weight.

    Invariant: `nodes` holds the n-gram of the latest order that ends at each token, or -1, and `values` the
    token's log-probability under the model cut at that order.
    """
    (slots, keys), logprobs, backoffs = model
    tokens, nodes, indices, queries, values, orders, found, pending = scratch
    count = 0
    context = -1
    for i in range(size):
        indices[np.uint64(count)], queries[np.uint64(count)] = i, np.int64(context + 1) << 32 | tokens[i]
        count += (context >= 0) & (tokens[i] != start)
        context, nodes[i] = nodes[i], -1
    find_all(slots, keys, queries[:count], found, pending)
    for j in range(count):
        index = np.uint32(indices[j])
        node = nodes[index] = found[j]
        logprob = logprobs[np.uint32(max(node, 0))]
        backed_off = values[index] + backoffs[np.uint64((queries[j] >> 32) - 1)]
        is_known = (node >= 0) & (logprob == logprob)  # It is not NaN.
        values[index] = logprob if is_known else backed_off
        orders[index] += is_known * (order - orders[index])


@kernel
def _predict(
    first: int,
    stop: int,
    sentences: Rows,
    model: Model,
    settings: tuple[int, int, int],
    scratch: Scratch,
    out: Scratch,
) -> None:
    """Score the sentences `first:stop` in chunks, each sentence between its start and end words."""
    offsets = sentences[1]
    order, start, end = settings
    tokens, nodes, _, _, values, orders, _, _ = scratch
    while first < stop:
        last = first
        size = 0
        while last < stop and size < _CHUNK:
            words = row_of(sentences, last)
            for i in range(len(words)):
                tokens[np.uint64(size + 1 + i)] = words[i]
            tokens[size], tokens[size + len(words) + 1] = start, end
            last += 1
            size += len(words) + 2
        for i in range(size):
            nodes[i] = tokens[i]
            values[i] = model[1][np.uint32(max(tokens[i], 0))]
            orders[i] = 1
        for n in range(2, order + 1):
            _raise_order(model, n, size, start, scratch)
        index = 1
        for sentence in range(first, last):
            for i in range(offsets[sentence], offsets[sentence + 1]):
                out[0][np.uint64(i)] = values[np.uint64(index)]
                out[2][np.uint64(i)] = orders[np.uint64(index)]
                index += 1
            out[1][sentence] = values[index]
            index += 2
        first = last


def predict(
    ngrams: Ngrams, logprobs: np.ndarray, backoffs: np.ndarray, sentences: Ragged, start: int, end: int
) -> tuple[np.ndarray, ...]:
    """Return the log-probabilities of the words and sentence ends, and the order that predicted each word.

    `start` and `end` are the words around a sentence. With a `start` of -1, the first word has no context.
    A log-probability of NaN marks an n-gram that is there only as the context of longer ones.
    """
    size = len(sentences.tokens)
    capacity = _CHUNK + int(sentences.lengths.max(initial=0)) + 2
    out = np.empty(size, np.float32), np.empty(len(sentences), np.float32), np.empty(size, np.int8)
    model = ngrams.trie, logprobs, backoffs
    settings = ngrams.order, start, end

    def part(first: int, stop: int) -> None:
        dtypes = np.int32, np.int32, np.int32, np.int64, np.float32, np.int8, np.int32, np.int32
        scratch = tuple(np.empty(capacity, dtype) for dtype in dtypes)
        _predict(first, stop, sentences.arrays, model, settings, scratch, out)

    in_parallel(part, 20 * sentences.lengths)
    return out
