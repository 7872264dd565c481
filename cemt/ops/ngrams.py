"""N-grams as a trie in a hash table. A node's key is its parent and its last word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cemt.ops.hashing import Index, distinct, probe, unpair
from cemt.ops.launch import inline, kernel
from cemt.ops.ragged import Ragged, offsets_of

Trie = tuple[np.ndarray, np.ndarray]  # the slots and keys of an Index


@inline
def child(trie: Trie, node: int, word: int) -> int:
    """Return the node for an n-gram extended by one word, or -1 if there is none. The word may be -1."""
    return trie[0][np.uint64(probe(trie[0], trie[1], np.int64(node + 1) << 32 | word))]


@dataclass(frozen=True, eq=False)
class Ngrams(Index):
    """A trie of n-grams. Nodes are numbered order by order, and a unigram's node is its word id."""

    orders: np.ndarray  # offsets into the nodes

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return len(self.orders) - 1

    @property
    def trie(self) -> Trie:
        """The arrays that kernels take."""
        return self.slots, self.keys

    @property
    def parents(self) -> np.ndarray:
        """For each node, the node of its n-gram without the last word, or -1 for a unigram."""
        return unpair(self.keys)[0] - 1

    @property
    def last_words(self) -> np.ndarray:
        """For each node, the last word of its n-gram."""
        return unpair(self.keys)[1]

    def nodes(self, order: int) -> slice:
        """Return the range of the nodes of one order."""
        return slice(self.orders[order - 1], self.orders[order])


@kernel
def _extend(
    nodes: np.ndarray, tokens: np.ndarray, starts: np.ndarray, fits: np.ndarray, keys: np.ndarray
) -> int:
    """Write the key of each n-gram that can be extended by one more token, and return their number."""
    count = 0
    for i in range(len(nodes)):
        if fits[i]:
            keys[count] = np.int64(nodes[i] + 1) << 32 | tokens[starts[i]]
            count += 1
    return count


def build_ngrams(
    words: int, tokens: np.ndarray, starts: np.ndarray, max_lengths: np.ndarray, order: int
) -> tuple[Ngrams, list[np.ndarray]]:
    """Build the trie of the n-grams that begin at `starts` in `tokens`, each up to its `max_lengths`.

    Word ids lie below `words`. Also return, for each order, the node at each start, or -1 if none fits there.
    """
    keys: list[np.ndarray] = [np.arange(words, dtype=np.int64)]
    nodes = [tokens.take(starts)]
    scratch = np.empty(len(starts), np.int64)
    for n in range(1, order):
        fits = max_lengths > n
        longer = scratch[: _extend(nodes[-1], tokens[n:], starts, fits, scratch)]
        ids, first = distinct(longer)
        ids += sum(map(len, keys))
        nodes.append(np.full(len(starts), -1, np.int32))
        nodes[-1][fits] = ids
        keys.append(longer[first])
    return Ngrams(np.concatenate(keys), offsets_of(list(map(len, keys)))), nodes


def count_ngrams(
    sentences: Ragged, words: int, order: int
) -> tuple[Ngrams, np.ndarray, Sequence[np.ndarray]]:
    """Return the trie of all n-grams up to `order`, their counts, and by order the node at each token."""
    starts = np.arange(len(sentences.tokens))
    remaining = sentences.spread(sentences.offsets[1:])
    remaining -= starts
    ngrams, nodes = build_ngrams(words, sentences.tokens, starts, remaining, order)
    counts = np.zeros(len(ngrams.keys) + 1, np.int64)  # The last is for -1.
    for nodes_of_order in nodes:
        np.add.at(counts, nodes_of_order, 1)
    return ngrams, counts[:-1], nodes
