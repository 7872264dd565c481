"""Verifying that the arrays of saved resources are consistent with each other.

Kernels check no bounds, and a saved folder may come from anyone. Each function raises ValueError, with a
message that names the resource by its argument `what`.
"""

from typing import Any

import numpy as np

from cemt.ops.ngrams import Ngrams
from cemt.ops.ragged import Ragged
from cemt.resources.bundle import Resources
from cemt.resources.dictionary import Dictionary
from cemt.resources.kneser_ney import MARKERS
from cemt.resources.language_model import LanguageModel
from cemt.resources.ngram_counts import NgramCounts
from cemt.resources.wordnet import WordNet


def require(condition: Any, what: str) -> None:
    """Raise ValueError unless the condition, a boolean or an array of them, is true throughout."""
    if not np.all(condition):
        raise ValueError(f"the arrays of {what} do not fit each other")


def check_array(array: np.ndarray, dtype: type, shape: tuple[int, ...], what: str) -> None:
    """Require an array to have this type and shape."""
    require(np.issubdtype(array.dtype, dtype) and array.shape == shape, what)


def check_offsets(offsets: np.ndarray, rows: int, size: int, what: str) -> None:
    """Require offsets that divide `size` items into `rows` rows."""
    check_array(offsets, np.int64, (rows + 1,), what)
    require(offsets[0] == 0 and offsets[-1] == size and (offsets[1:] >= offsets[:-1]).all(), what)


def check_ids(ids: Ragged, rows: int, count: int, what: str) -> None:
    """Require `rows` rows of ids, each at least 0 and less than `count`."""
    check_array(ids.tokens, np.int32, (len(ids.tokens),), what)
    check_offsets(ids.offsets, rows, len(ids.tokens), what)
    require(ids.tokens.min(initial=0) >= 0 and ids.tokens.max(initial=-1) < count, what)


def check_ngrams(ngrams: Ngrams, words: int, what: str) -> None:
    """Require a valid trie: the first nodes are the words, and any other adds a word to a shorter n-gram."""
    check_array(ngrams.keys, np.int64, (len(ngrams.keys),), what)
    check_offsets(ngrams.orders, max(ngrams.order, 1), len(ngrams.keys), what)
    require(np.array_equal(ngrams.keys[ngrams.nodes(1)], np.arange(words)), what)
    for order in range(2, ngrams.order + 1):
        longer = Ngrams(ngrams.keys[ngrams.nodes(order)], ngrams.orders)
        shorter = ngrams.nodes(order - 1)
        parents, last = longer.parents, longer.last_words
        require((shorter.start <= parents) & (parents < shorter.stop) & (last >= 0) & (last < words), what)


def check_language_model(model: LanguageModel, what: str = "a language model") -> None:
    """Require a valid trie, with a probability for every word and a back-off weight for every n-gram."""
    require(len(model.vocabulary) >= len(MARKERS), what)
    check_ngrams(model.ngrams, len(model.vocabulary), what)
    for values in model.logprobs, model.backoffs:
        check_array(values, np.float32, model.ngrams.keys.shape, what)
        require(~np.isinf(values), what)
    require(
        not np.isnan(model.backoffs).any() and not np.isnan(model.logprobs[model.ngrams.nodes(1)]).any(), what
    )


def check_counts(counts: NgramCounts, what: str = "the n-gram counts") -> None:
    """Require a valid trie, with a count for every n-gram."""
    check_ngrams(counts.ngrams, len(counts.vocabulary), what)
    check_array(counts.counts, np.int32, counts.ngrams.keys.shape, what)
    require(counts.counts >= 0, what)


def _check_dictionary(dictionary: Dictionary, what: str = "a dictionary") -> None:
    cells, probabilities = dictionary.table.cells, dictionary.table.probabilities
    check_ids(cells, min(len(cells), len(dictionary.target)), len(dictionary.source) + 1, what)
    check_array(probabilities, np.floating, cells.tokens.shape, what)
    require(np.isfinite(probabilities), what)


def _check_wordnet(wordnet: WordNet, what: str = "WordNet") -> None:
    forms, synsets, senses = len(wordnet.forms), len(wordnet.hypernyms), wordnet.senses
    check_ids(senses, forms, synsets, what)
    check_ids(wordnet.hypernyms, synsets, synsets, what)
    check_array(wordnet.tagged, np.int16, (forms,), what)
    keys = np.sort(senses.rows * synsets + senses.tokens)  # The search's queue holds each synset once.
    require(keys[1:] != keys[:-1], what)


def check_resources(resources: Resources, *counts: NgramCounts | None) -> None:
    """Verify each of the resources, and any further n-gram `counts`."""
    for model in filter(None, [resources.target_lm, resources.source_lm]):
        check_language_model(model)
    for dictionary in filter(None, [resources.forward, resources.backward]):
        _check_dictionary(dictionary)
    for ngram_counts in filter(None, [resources.source_counts, *counts]):
        check_counts(ngram_counts)
    if resources.wordnet:
        _check_wordnet(resources.wordnet)
