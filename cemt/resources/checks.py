"""Whether saved arrays fit each other. Kernels check no bounds, and a folder may come from anyone."""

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


def require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise ValueError(f"the arrays of {what} do not fit each other")


def check_array(array: np.ndarray, kind: type, shape: tuple[int, ...], what: str) -> None:
    require(np.issubdtype(array.dtype, kind) and array.shape == shape, what)


def check_offsets(offsets: np.ndarray, rows: int, size: int, what: str) -> None:
    check_array(offsets, np.int64, (rows + 1,), what)
    require(offsets[0] == 0 and offsets[-1] == size and (offsets[1:] >= offsets[:-1]).all(), what)


def check_ids(ids: Ragged, rows: int, count: int, what: str) -> None:
    """So many rows of ids below `count`."""
    check_array(ids.tokens, np.int32, (len(ids.tokens),), what)
    check_offsets(ids.offsets, rows, len(ids.tokens), what)
    require(ids.tokens.min(initial=0) >= 0 and ids.tokens.max(initial=-1) < count, what)


def check_ngrams(ngrams: Ngrams, words: int, what: str) -> None:
    """The first nodes are the words, and any other adds a word to a node of the order below."""
    check_array(ngrams.keys, np.int64, (len(ngrams.keys),), what)
    check_offsets(ngrams.orders, max(ngrams.order, 1), len(ngrams.keys), what)
    require(np.array_equal(ngrams.keys[ngrams.nodes(1)], np.arange(words)), what)
    for order in range(2, ngrams.order + 1):
        own, below = Ngrams(ngrams.keys[ngrams.nodes(order)], ngrams.orders), ngrams.nodes(order - 1)
        parents, last = own.parents, own.last_words
        require((below.start <= parents) & (parents < below.stop) & (last >= 0) & (last < words), what)


def check_language_model(model: LanguageModel, what: str = "a language model") -> None:
    require(len(model.vocabulary) >= len(MARKERS), what)
    check_ngrams(model.ngrams, len(model.vocabulary), what)
    for values in model.logprobs, model.backoffs:
        check_array(values, np.float32, model.ngrams.keys.shape, what)
        require(~np.isinf(values), what)
    require(
        not np.isnan(model.backoffs).any() and not np.isnan(model.logprobs[model.ngrams.nodes(1)]).any(), what
    )


def check_counts(counts: NgramCounts, what: str = "the n-gram counts") -> None:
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
    keys = np.sort(senses.rows * synsets + senses.tokens)  # A climb has room for each synset once.
    require(keys[1:] != keys[:-1], what)


def check_resources(resources: Resources, *counts: NgramCounts | None) -> None:
    for model in filter(None, [resources.target_lm, resources.source_lm]):
        check_language_model(model)
    for dictionary in filter(None, [resources.forward, resources.backward]):
        _check_dictionary(dictionary)
    for own in filter(None, [resources.source_counts, *counts]):
        check_counts(own)
    if resources.wordnet:
        _check_wordnet(resources.wordnet)
