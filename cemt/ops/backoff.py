"""A back-off language model as an automaton, so that a word costs one look-up where its n-gram is known.

A state is the node of the longest context that can still change a probability, or `NO_CONTEXT`.
Two histories in one state have the same future, which is what lets a search recombine them.
"""

from typing import NamedTuple

import numpy as np

from cemt.ops.launch import inline, kernel
from cemt.ops.ngrams import Ngrams, Trie, child

NO_CONTEXT = np.int64(-1)


class Automaton(NamedTuple):
    """A back-off language model in the form that kernels take. Each array has an entry for each trie node."""

    trie: Trie
    logprobs: np.ndarray
    backoffs: np.ndarray
    suffixes: np.ndarray  # the longest n-gram of the model that ends this one
    states: np.ndarray  # the state after this n-gram


@inline
def advance(model: Automaton, state: np.int64, word: int) -> tuple[float, np.int64]:
    """Return a word's log-probability in a state, and the node of the longest n-gram that ends in it."""
    logprob = 0.0
    while state != NO_CONTEXT:
        node = child(model.trie, state, word)
        if node >= 0:
            return logprob + model.logprobs[node], np.int64(node)
        logprob += model.backoffs[state]
        state = model.suffixes[state]
    return logprob + model.logprobs[word], np.int64(word)


@kernel
def _link(model: Automaton, parents: np.ndarray, words: np.ndarray, is_context: np.ndarray) -> None:
    """Fill in each node's suffix and state, and any missing log-probability.

    Nodes are sorted by n-gram order, so the shorter n-grams that a node needs are complete before it.
    """
    for node in range(len(parents)):
        parent = parents[node]
        suffix = NO_CONTEXT
        if parent != NO_CONTEXT:
            logprob, suffix = advance(model, np.int64(model.suffixes[parent]), words[node])
            if np.isnan(model.logprobs[node]):
                model.logprobs[node] = model.backoffs[parent] + logprob
        model.suffixes[node] = suffix
        if is_context[node]:
            model.states[node] = node
        else:
            model.states[node] = NO_CONTEXT if suffix == NO_CONTEXT else model.states[suffix]


def build_automaton(ngrams: Ngrams, logprobs: np.ndarray, backoffs: np.ndarray) -> Automaton:
    """Build the automaton from a log-probability and a back-off weight for each n-gram.

    A log-probability of NaN marks an n-gram that is there only as the context of longer ones.
    """
    size = len(logprobs)
    parents = ngrams.parents
    is_context = (backoffs != 0) & (np.arange(size) < ngrams.orders[-2])
    is_context[parents[ngrams.orders[1] :]] = True
    links = np.empty(size, np.int32), np.empty(size, np.int32)
    model = Automaton(ngrams.trie, logprobs.copy(), backoffs, *links)
    _link(model, parents, ngrams.last_words, is_context)
    return model
