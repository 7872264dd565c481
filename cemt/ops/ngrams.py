"""N-grams as a trie in a hash table. A node's key is its parent and its last word."""

from dataclasses import dataclass

import numpy as np

from cemt.errors import InputError
from cemt.ops.hashing import Index, probe, unpair
from cemt.ops.launch import inline, kernel
from cemt.ops.ragged import Ragged, Rows, group_sizes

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
def _next_words(
    tokens: np.ndarray, starts: np.ndarray, max_lengths: np.ndarray, n: int, words: np.ndarray
) -> None:
    """Write the word that follows the first n at each start, or -1 if the n-gram there can grow no longer."""
    for i in range(len(starts)):
        words[i] = tokens[np.uint64(starts[i] + n)] if max_lengths[i] > n else -1


@kernel
def _add_children(
    occurrences: Rows,
    first_parent: int,
    first: int,
    nodes: np.ndarray,
    ids: np.ndarray,
    latest: np.ndarray,
    keys: np.ndarray,
) -> int:
    """Number the children of some nodes from `first` on, write their `keys`, and return the next number.

    Args:
        occurrences: for each parent, the starts at which it stands.
        nodes: on entry each start's next word, and on return its child; -1 for none.
        ids: gets the child of each occurrence, counted from `first`.
        latest: for each word, the last child that ended in it. One below the parent's first is another's.
    """
    starts, offsets = occurrences
    for i in range(len(starts)):  # Apart from the branches below, these reads of memory overlap.
        ids[i] = nodes[np.uint32(starts[i])]
    count = first
    for parent in range(len(offsets) - 1):
        first_child = count
        for i in range(np.uint64(offsets[parent]), np.uint64(offsets[parent + 1])):
            word = ids[i]
            if word >= 0:
                is_new = latest[np.uint32(word)] < first_child
                child = latest[np.uint32(word)] = count if is_new else latest[np.uint32(word)]
                keys[np.uint64(count)] = np.int64(first_parent + parent + 1) << 32 | word
                count += is_new
                ids[i] = child - first
    for i in range(len(starts)):
        nodes[np.uint32(starts[i])] = ids[i] + first if ids[i] >= 0 else -1
    return count


def build_ngrams(
    words: int, tokens: np.ndarray, starts: np.ndarray, max_lengths: np.ndarray, order: int
) -> tuple[Ngrams, np.ndarray, list[np.ndarray]]:
    """Build the trie of the n-grams that begin at `starts` in `tokens`, each up to its `max_lengths`.

    Word ids lie below `words`. Also return each node's count, and for each order the node at each start, or
    -1 if none fits there. The starts are kept sorted by their node, so a node's children are found without
    hashing, and get consecutive numbers.
    """
    if len(tokens) >= 2**31:
        raise InputError(
            f"There are {len(tokens):,} words to count, and the limit is {2**31:,}. Use less text."
        )
    starts, max_lengths = starts.astype(np.int32, copy=False), max_lengths.astype(np.int32, copy=False)
    keys = np.empty(words + (order - 1) * len(starts) + 1, np.int64)
    keys[:words] = np.arange(words)
    nodes, orders = [tokens[starts]], [0, words]
    ids, sorted_starts, latest = nodes[0], None, np.full(words, -1, np.int32)
    counts = [group_sizes(ids, words)]
    for n in range(1, order):
        occurrences = Ragged.grouping(ids, orders[-1] - orders[-2], sorted_starts)
        sorted_starts, ids = occurrences.tokens, np.empty_like(occurrences.tokens)
        nodes.append(np.empty(len(starts), np.int32))
        _next_words(tokens, starts, max_lengths, n, nodes[-1])
        orders.append(_add_children(occurrences.arrays, orders[-2], orders[-1], nodes[-1], ids, latest, keys))
        counts.append(group_sizes(ids, orders[-1] - orders[-2]))
    keys.resize(orders[-1], refcheck=False)
    return Ngrams(keys, np.array(orders)), np.concatenate(counts), nodes


def count_ngrams(sentences: Ragged, words: int, order: int) -> tuple[Ngrams, np.ndarray, list[np.ndarray]]:
    """Return the trie of all n-grams up to `order`, their counts, and by order the node at each token."""
    starts = np.arange(len(sentences.tokens), dtype=np.int32)
    remaining = sentences.spread(sentences.offsets[1:].astype(np.int32))
    remaining -= starts
    return build_ngrams(words, sentences.tokens, starts, remaining, order)
