"""Clipped n-gram matches, which BLEU, chrF and NIST all count.

Each list's references make a separate trie, small enough to stay in the cache. It grows an order at a
time, and so do a hypothesis' matches: only the n-grams that were found are tried with one more token.
"""

import numpy as np

from cemt.ops.hashing import probe
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ngrams import child
from cemt.ops.ragged import Ragged, Rows, row_of

_ALLOWED, _SENTENCE, _USED, _START = range(4)  # the columns of `marks`, which has a row for each node
_SPARSENESS = 4  # slots for each n-gram, at least

Scratch = tuple[np.ndarray, ...]


@inline
def _count_occurrence(marks: np.ndarray, node: np.uint32, sentence: int) -> int:
    """Count one more occurrence of an n-gram in a sentence, and return the count.

    The node records which sentence its count belongs to, so counts never need clearing.
    """
    used = marks[node, _USED] * (marks[node, _SENTENCE] == sentence) + 1
    marks[node, _SENTENCE], marks[node, _USED] = sentence, used
    return used


@inline
def _add_references(references: Rows, orders: int, slots: np.ndarray, scratch: Scratch) -> None:
    """Build the trie of one list's references, with each n-gram's clipping count and where it starts."""
    keys, marks, nodes, _ = scratch
    size = 0
    for r in range(len(references[1]) - 1):
        tokens = row_of(references, r)
        nodes[: len(tokens)] = -1
        for order in range(orders):
            last = tokens[order:]
            for i in range(len(last)):
                key = np.int64(nodes[i] + 1) << 32 | last[i]
                slot = np.uint64(probe(slots, keys, key))
                if slots[slot] < 0:
                    slots[slot], keys[size] = size, key
                    marks[size, _ALLOWED], marks[size, _SENTENCE] = 0, 0
                    marks[size, _START] = references[1][r] + i
                    size += 1
                nodes[i] = node = np.uint32(slots[slot])
                marks[node, _ALLOWED] = max(marks[node, _ALLOWED], _count_occurrence(marks, node, -r - 1))


@inline
def _match(
    tokens: np.ndarray, h: int, slots: np.ndarray, weights: np.ndarray, scratch: Scratch, out: np.ndarray
) -> None:
    """Write one hypothesis' weighted clipped matches of each order to `out`.

    Invariant: `nodes[:alive]` are the n-grams that matched at the last order, and `ends[:alive]` the index of
    the token after each.
    """
    keys, marks, nodes, ends = scratch
    alive = len(tokens)
    for i in range(alive):
        nodes[i], ends[i] = -1, i
    for order in range(len(out)):
        survivors = 0
        total = 0.0
        for i in range(alive - (alive > 0 and ends[alive - 1] == len(tokens))):
            node = child((slots, keys), nodes[i], tokens[np.uint32(ends[i])])
            nodes[np.uint64(survivors)], ends[np.uint64(survivors)] = node, ends[i] + 1
            survivors += node >= 0
        for i in range(survivors):
            match = np.uint32(nodes[i])
            weight = weights[marks[match, _START], order] if len(weights) else 1.0
            total += weight * (_count_occurrence(marks, match, h + 1) <= marks[match, _ALLOWED])
        alive = survivors
        out[order] = total


@kernel
def _match_lists(
    hypotheses: Rows,
    references: Rows,
    lists: Rows,
    sizes: np.ndarray,
    weights: np.ndarray,
    all_slots: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    for n in range(len(sizes)):
        slots = all_slots[: sizes[n]]
        reference_offsets = references[1][lists[1][n] : lists[1][n + 1] + 1]
        slots[:] = -1
        _add_references((references[0], reference_offsets), out.shape[1], slots, scratch)
        for h in range(lists[0][n], lists[0][n + 1]):
            _match(row_of(hypotheses, h), h, slots, weights, scratch, out[h])


def clipped_matches(
    hypotheses: Ragged,
    list_offsets: np.ndarray,
    references: Ragged,
    reference_offsets: np.ndarray,
    orders: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Count each hypothesis' n-gram matches with its list's references, as [hypotheses, orders].

    An n-gram matches at most as often as any one reference has it. A match counts 1, or
    `weights[token, order]` for the n-gram that starts at that token of the references.
    """
    weights = np.empty((0, orders)) if weights is None else weights
    ngrams = orders * np.diff(references.offsets[reference_offsets])
    sizes = np.int64(1) << np.frexp(_SPARSENESS * ngrams)[1]
    max_ngrams = ngrams.max()
    longest = max(hypotheses.lengths.max(), references.lengths.max())
    out = np.empty((len(hypotheses), orders))

    def part(start: int, stop: int) -> None:
        scratch = (
            np.empty(max_ngrams, np.int64),
            np.empty((max_ngrams, 4), np.int32),
            *np.empty((2, longest), np.int32),
        )
        lists = list_offsets[start:], reference_offsets[start:]
        slots = np.empty(sizes.max(), np.int32)
        _match_lists(
            hypotheses.arrays, references.arrays, lists, sizes[start:stop], weights, slots, scratch, out
        )

    in_parallel(part, 5 * (ngrams + orders * np.diff(hypotheses.offsets[list_offsets])))
    return out
