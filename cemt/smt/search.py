"""The search for one sentence: dynamic programming over the source words covered (Koehn et al., 2003).

Stack k holds partial translations of k source words. Those that no later step can tell apart are
recombined into one node, which keeps every way of reaching it as an edge. A stack is filled best first,
by the score so far plus an estimate for the words still to come, and closes after `beam` edges.
So a sentence of n words costs O(n × beam).

The end of the sentence is one more source word, whose only option is the language model's end mark.
"""

from typing import Any, NamedTuple

import numpy as np

from cemt.ops.backoff import Automaton, advance
from cemt.ops.hashing import probe
from cemt.ops.heap import Heap, drop_top, new_heap, push, replace_top
from cemt.ops.launch import inline, kernel
from cemt.ops.ragged import Rows, row_of
from cemt.resources.kneser_ney import START
from cemt.smt.scores import JUMP, MONOTONE, SWAP

MAX_WINDOW = 60  # The words covered past the first gap are bits of one integer.
ROOT = 0
STATISTICS = ("expanded", "recombined", "pruned")


def record(**fields: str) -> np.dtype:
    """Return a NumPy record type with these fields, which kernels use like a C struct."""
    return np.dtype(list(fields.items()), align=True)


# Covered are all words before `gap`, and word `gap + i` for each bit i of `covered`. The last option
# translated the words from `start` to `end`. `edge` is the best way in, and `state` the language model's.
NODE = record(score="f8", covered="i8", gap="i4", start="i4", end="i4", option="i4", state="i4", edge="i4")
# `score` is that of the best path that ends in this edge, and `next` the next best edge into its node.
# `lag` is how far it was behind the best of its stack.
EDGE = record(
    score="f8", lm="f8", lag="f4", previous="i4", next="i4", option="i4", jump="i2", orientation="i2"
)
# A node, with the options from `option` to `stop` that could follow it, all of one span.
_CANDIDATE = record(
    future="f8", covered="i8", gap="i4", start="i4", end="i4", node="i4", option="i4", stop="i4"
)


class Choices(NamedTuple):
    """The options of many sentences, sorted by span and with weighted scores, as kernels take them."""

    spans: np.ndarray  # offsets into the spans, for each source word: those that start at it
    lengths: np.ndarray  # of each span
    options: np.ndarray  # offsets into the options, for each span, best first
    words: Rows  # of each option, as the language model numbers them
    identities: np.ndarray  # the same words, but with the unknown ones told apart
    scores: np.ndarray  # [options] without the language model
    estimates: np.ndarray  # [options] with the language model, out of context
    orientations: np.ndarray  # [options, 6]
    lm_weight: float
    distortion_weight: float


class Lattice(NamedTuple):
    """The graph of one sentence's partial translations, with the counts named in `STATISTICS`."""

    nodes: np.ndarray
    edges: np.ndarray
    stacks: np.ndarray  # offsets into the nodes; the last stack holds the goal alone
    statistics: np.ndarray


class _Scratch(NamedTuple):
    """Working memory for one search, since kernels allocate none."""

    futures: np.ndarray  # [start, length]: the best estimate for a run of words; length 0 is all the rest
    candidates: np.ndarray
    heap: Heap
    slots: np.ndarray
    keys: np.ndarray


@inline
def hash_pair(first: Any, second: Any) -> Any:
    """Hash an ordered pair of integers. The products overflow on purpose."""
    mixed = (np.int64(first) ^ np.int64(first) >> 31) * 0x2545F4914F6CDD1D + second
    return (mixed ^ mixed >> 29) * 0x3C79AC492BA7B653 + 1


@inline
def _estimate_futures(choices: Choices, spans: np.ndarray, futures: np.ndarray) -> None:
    """Fill `futures` with the best estimated score for translating each run of source words."""
    futures[-1, 0] = 0.0
    for start in range(len(spans) - 2, -1, -1):
        futures[start] = -np.inf
        for span in range(spans[start], spans[start + 1]):
            length, best = choices.lengths[span], choices.estimates[choices.options[span]]
            futures[start, 0] = max(futures[start, 0], best + futures[start + length, 0])
            for run in range(length, min(futures.shape[1], len(spans) - start)):
                rest = futures[start + length, run - length] if run > length else 0.0
                futures[start, run] = max(futures[start, run], best + rest)


@inline
def _future_score(futures: np.ndarray, gap: int, covered: int) -> float:
    """Return the estimated score of the source words that are not yet covered."""
    total, run = 0.0, 0
    while covered:
        if covered & 1:
            total += futures[gap - run, run] if run else 0.0
            run = 0
        else:
            run += 1
        gap, covered = gap + 1, covered >> 1
    return total + futures[gap, 0]


@inline
def _cover(gap: int, covered: int, start: int, length: int) -> tuple[int, int]:
    """Return the coverage with one more span, or a gap of -1 if the span overlaps covered words."""
    bits = (1 << min(length, MAX_WINDOW + 1)) - 1 << start - gap
    if covered & bits:
        return -1, 0
    if start > gap:
        return gap, covered | bits
    gap, covered = gap + length, covered >> min(length, MAX_WINDOW + 1)
    while covered & 1:
        gap, covered = gap + 1, covered >> 1
    return gap, covered


@inline
def _orientation(node: Any, candidate: Any) -> int:
    return MONOTONE if candidate.start == node.end else SWAP if candidate.end == node.start else JUMP


@inline
def _score_after_move(choices: Choices, node: Any, candidate: Any) -> float:
    """Return the node's score plus the orientation and distortion scores of moving to the candidate."""
    orientation = _orientation(node, candidate)
    reordering = (
        choices.orientations[node.option, 3 + orientation]
        + choices.orientations[candidate.option, orientation]
    )
    return node.score + reordering + choices.distortion_weight * abs(candidate.start - node.end)


@inline
def _priority(choices: Choices, node: Any, candidate: Any) -> float:
    """Return the estimated total of the best complete translation that extends the node by the candidate."""
    return (
        _score_after_move(choices, node, candidate) + choices.estimates[candidate.option] + candidate.future
    )


@kernel
def _push_candidates(
    choices: Choices,
    spans: np.ndarray,
    window: int,
    longest: int,
    stack: int,
    lattice: Lattice,
    scratch: _Scratch,
) -> int:
    """Push each pair of an earlier node and a span that leads to this stack, and return the heap's size.

    A span may skip words only if it ends within `window` words of the first one skipped.
    """
    size = 0
    words = len(spans) - 2
    for length in range(1, min(longest, stack) + 1):
        for index in range(lattice.stacks[stack - length], lattice.stacks[stack - length + 1]):
            node = lattice.nodes[index]
            for start in range(node.gap, max(node.gap, min(node.gap + window, words) - length) + 1):
                span = spans[start]
                while span < spans[start + 1] and choices.lengths[span] != length:
                    span += 1
                if span == spans[start + 1]:
                    continue
                gap, covered = _cover(np.int64(node.gap), node.covered, start, length)
                if gap >= 0:
                    candidate = scratch.candidates[size]
                    candidate.gap, candidate.covered = gap, covered
                    candidate.future = _future_score(scratch.futures, gap, covered)
                    candidate.node, candidate.start, candidate.end = index, start, start + length
                    candidate.option, candidate.stop = choices.options[span], choices.options[span + 1]
                    size = push(scratch.heap, size, _priority(choices, node, candidate), size)
    return size


@inline
def _extend(choices: Choices, model: Automaton, node: Any, candidate: Any, edge: Any) -> np.int64:
    """Score the candidate's option in context, and fill in `edge`. Return the language model's new state."""
    state = np.int64(node.state)
    edge.lm = 0.0
    for word in row_of(choices.words, candidate.option):
        logprob, ngram = advance(model, state, word)
        edge.lm += logprob
        state = np.int64(model.states[ngram])
    edge.score = (
        _score_after_move(choices, node, candidate)
        + choices.scores[candidate.option]
        + choices.lm_weight * edge.lm
    )
    edge.previous, edge.option = candidate.node, candidate.option
    edge.orientation = _orientation(node, candidate)
    edge.jump = abs(candidate.start - node.end)
    return state


@inline
def _attach(edges: np.ndarray, node: Any, new: int) -> None:
    """Insert an edge into the node's list of edges, which is sorted best first."""
    before, after = np.int64(-1), np.int64(node.edge)
    while after >= 0 and edges[after].score >= edges[new].score:
        before, after = after, np.int64(edges[after].next)
    edges[new].next = after
    if before < 0:
        node.edge, node.score = new, edges[new].score
    else:
        edges[before].next = new


@kernel
def _fill_stack(
    choices: Choices, model: Automaton, beam: int, size: int, stack: int, lattice: Lattice, scratch: _Scratch
) -> None:
    """Make the stack's nodes and edges from the `beam` best candidates on the heap.

    A candidate that is taken is replaced on the heap by the next best option for the same span.
    """
    nodes, edges, stacks, statistics = lattice
    first_edge = statistics[0]
    new_edges, new_nodes = 0, 0
    best = -np.inf
    scratch.slots[:] = -1
    while size and new_edges < beam:
        item = scratch.heap[1][0]
        edge = edges[first_edge + new_edges]
        candidate = scratch.candidates[item]
        state = _extend(choices, model, nodes[candidate.node], candidate, edge)
        edge.lag = edge.score + candidate.future  # subtracted from the best, once that is known
        best = max(best, edge.score + candidate.future)
        key = (
            0
            if stack == len(stacks) - 2
            else hash_pair(hash_pair(candidate.covered, state), candidate.option)
        )
        slot = probe(scratch.slots, scratch.keys, key)
        if scratch.slots[slot] < 0:
            scratch.slots[slot], scratch.keys[new_nodes] = new_nodes, key
            node = nodes[stacks[stack] + new_nodes]
            node.gap, node.covered, node.state, node.edge = candidate.gap, candidate.covered, state, -1
            node.start, node.end, node.option = candidate.start, candidate.end, candidate.option
            new_nodes += 1
        _attach(edges, nodes[stacks[stack] + scratch.slots[slot]], first_edge + new_edges)
        new_edges += 1
        candidate.option += 1
        if candidate.option < candidate.stop:
            replace_top(scratch.heap, size, _priority(choices, nodes[candidate.node], candidate), item)
        else:
            size = drop_top(scratch.heap, size)
    for index in range(first_edge, first_edge + new_edges):
        edges[index].lag = best - edges[index].lag
    for item in scratch.heap[1][:size]:
        statistics[2] += scratch.candidates[item].stop - scratch.candidates[item].option
    stacks[stack + 1] = stacks[stack] + new_nodes
    statistics[0] = first_edge + new_edges
    statistics[1] += new_edges - new_nodes


@kernel
def _search(
    choices: Choices,
    model: Automaton,
    spans: np.ndarray,
    beam: int,
    longest: int,
    lattice: Lattice,
    scratch: _Scratch,
) -> None:
    """Fill the lattice, one stack after another."""
    _estimate_futures(choices, spans, scratch.futures)
    window = scratch.futures.shape[1] - 1
    root = lattice.nodes[ROOT]
    root.score, root.gap, root.covered, root.start, root.end, root.edge = 0.0, 0, 0, -1, 0, -1
    root.state = model.states[START]
    root.option = choices.options[spans[-2]]  # the end mark's option, whose orientation scores are all 0
    lattice.stacks[0], lattice.stacks[1] = ROOT, ROOT + 1
    for stack in range(1, len(spans)):
        size = _push_candidates(choices, spans, window, longest, stack, lattice, scratch)
        _fill_stack(choices, model, beam, size, stack, lattice, scratch)


def search(choices: Choices, model: Automaton, spans: np.ndarray, beam: int, window: int) -> Lattice:
    """Search one sentence, and return its lattice. `spans` is the sentence's slice of `choices.spans`."""
    words = len(spans) - 1
    longest = int(choices.lengths[spans[0] : spans[-1]].max())
    lattice = Lattice(
        np.empty(words * beam + 1, NODE),
        np.empty(words * beam, EDGE),
        np.empty(words + 2, np.int64),
        np.zeros(len(STATISTICS), np.int64),
    )
    max_candidates = beam * (longest + min(longest, window) * window)
    tables = np.empty(2 << beam.bit_length(), np.int32), np.empty(beam, np.int64)
    scratch = _Scratch(
        np.empty((words + 1, window + 1)),
        np.empty(max_candidates, _CANDIDATE),
        new_heap(max_candidates),
        *tables,
    )
    _search(choices, model, spans, beam, longest, lattice, scratch)
    return lattice
