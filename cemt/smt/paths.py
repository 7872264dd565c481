"""Finding the best paths through a lattice that give different sentences.

Paths grow backwards from the goal. A node's score is exactly that of the best way from the start to it, so
complete paths come out best first. Two paths that reach a node with the same words after it can only give
the same sentences, and the later one stops there. So the many ways to split a sentence into phrases cost
almost nothing.
"""

import numpy as np

from cemt.ops.hashing import probe
from cemt.ops.heap import Heap, drop_top, new_heap, push
from cemt.ops.launch import inline, kernel
from cemt.ops.ragged import Rows, row_of
from cemt.smt.search import ROOT, Lattice, hash_pair, record

# An edge, the step that follows it, and a hash of all the words that follow it.
_STEP = record(words="i8", edge="i4", later="i4")
_OUT_OF_SPACE = -1


@inline
def _add_step(steps: np.ndarray, step_count: int, edge: int, later: int, words: int) -> int:
    """Append a step, and return the new number of steps."""
    steps[step_count].edge, steps[step_count].later, steps[step_count].words = edge, later, words
    return step_count + 1


@inline
def _write_path(steps: np.ndarray, step: np.int64, paths: Rows, path: int) -> None:
    """Write the edges from a step to the goal as row `path` of `paths`."""
    position = paths[1][path]
    while step >= 0:
        paths[0][position] = steps[step].edge
        position += 1
        step = np.int64(steps[step].later)
    paths[1][path + 1] = position


@kernel
def _enumerate(
    lattice: Lattice, words: Rows, steps: np.ndarray, heap: Heap, seen: Rows, paths: Rows, totals: np.ndarray
) -> int:
    """Fill `paths` and `totals`, best first. Return their number, or `_OUT_OF_SPACE` if `steps` is too small.

    From the best step on the heap, follow the best edges back to the start. For each edge on the way, push
    the next best edge into the same node.
    """
    nodes, edges, stacks, _ = lattice
    slots, keys = seen
    goal = nodes[stacks[-2]]
    step_count = _add_step(steps, 0, goal.edge, -1, 0)
    heap_size = push(heap, 0, goal.score, 0)
    visited, path_count = 0, 0
    while heap_size and path_count < len(totals):
        if step_count + 2 * len(stacks) > len(steps):
            return _OUT_OF_SPACE
        total, step = heap[0][0], np.int64(heap[1][0])
        heap_size = drop_top(heap, heap_size)
        while True:
            edge = edges[steps[step].edge]
            words_hash = steps[step].words
            if edge.next >= 0:
                heap_size = push(heap, heap_size, total - (edge.score - edges[edge.next].score), step_count)
                step_count = _add_step(steps, step_count, edge.next, steps[step].later, words_hash)
            for word in row_of(words, edge.option)[::-1]:
                words_hash = hash_pair(words_hash, word)
            key = hash_pair(words_hash, edge.previous)
            slot = probe(slots, keys, key)
            if slots[slot] >= 0:
                break
            slots[slot], keys[visited] = visited, key
            visited += 1
            if edge.previous == ROOT:
                _write_path(steps, step, paths, path_count)
                totals[path_count] = total
                path_count += 1
                break
            step, step_count = (
                step_count,
                _add_step(steps, step_count, nodes[edge.previous].edge, step, words_hash),
            )
    return path_count


def best_paths(lattice: Lattice, words: Rows, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return up to `count` paths, best first: all their edges, the number in each path, and their totals.

    `words` has the target words of each option.
    """
    max_edges = count * len(lattice.stacks)
    paths = np.empty(max_edges, np.int32), np.zeros(count + 1, np.int64)
    totals = np.empty(count)
    capacity = 2 * max_edges
    path_count = _OUT_OF_SPACE
    while path_count == _OUT_OF_SPACE:
        capacity *= 4
        seen = np.full(1 << capacity.bit_length(), -1, np.int32), np.empty(capacity, np.int64)
        path_count = _enumerate(
            lattice, words, np.empty(capacity, _STEP), new_heap(capacity), seen, paths, totals
        )
    return (
        lattice.edges.take(paths[0][: paths[1][path_count]]),
        np.diff(paths[1][: path_count + 1]),
        totals[:path_count],
    )
