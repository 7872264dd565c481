"""Counts, shapes and language model scores of words, which need neither an N-best list nor Model 1."""

import numpy as np

from cemt.corpus import Text, Vocabulary
from cemt.features.consensus import same_word
from cemt.features.context import Context, required, shared
from cemt.ops.hashing import pair, sums_of
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, row_of
from cemt.resources.language_model import Predictions

_LOWEST = -10.0  # log10. Models with no unknown word give it -100, which would drown every other word.


@kernel
def _count(types: Rows, seen: np.ndarray, nth: np.ndarray, total: np.ndarray) -> None:
    for h in range(len(types[1]) - 1):
        words, first_word = row_of(types, h), types[1][h]
        for i in range(len(words)):
            seen[words[i]] += 1
            nth[first_word + i] = seen[words[i]]
        for i in range(len(words)):
            total[first_word + i] = seen[words[i]]
        for word in words:
            seen[word] = 0


def occurrences_of(words: Ragged, kinds: int) -> tuple[np.ndarray, np.ndarray]:
    """Return for each word which occurrence in its sentence it is, from 1, and how many there are."""
    nth, total = np.empty((2, len(words.tokens)), np.float32)
    _count(words.arrays, np.zeros(kinds, np.int32), nth, total)
    return nth, total


@shared
def occurrences(context: Context) -> tuple[np.ndarray, np.ndarray]:
    """Return `occurrences_of` for the words of the hypotheses."""
    return occurrences_of(context.batch.hypotheses, len(context.batch.vocabulary))


@shared
def in_source(context: Context) -> np.ndarray:
    """Return for each word how often it stands in the source."""
    source, types = context.source, same_word(context)
    of_types = pair(types.first.rows, context.batch.hypotheses.tokens[types.first.tokens])
    return types.gather(sums_of(pair(source.rows, source.tokens), of_types))


def length_ratio(context: Context) -> np.ndarray:
    """Return for each hypothesis the log of its length over the source's, each plus one."""
    batch = context.batch
    return np.log1p(batch.hypotheses.lengths) - batch.lists.spread(np.log1p(context.source.lengths))


def unlettered(vocabulary: Vocabulary) -> dict[int, str]:
    """Return the few words of a vocabulary that are not letters alone, by id."""
    return {n: word for n, word in enumerate(vocabulary) if not word.isalpha()}


def shapes(context: Context) -> np.ndarray:
    """Return [3, vocabulary]: each word's length, whether it is punctuation, and whether it has a digit."""
    return context.batch.vocabulary.cached(_shapes)


def _shapes(vocabulary: Vocabulary) -> np.ndarray:
    table = np.zeros((3, len(vocabulary)), np.float32)
    candidates = vocabulary.cached(unlettered)
    table[0] = list(map(len, vocabulary))
    table[1, list(candidates)] = [not any(map(str.isalnum, word)) for word in candidates.values()]
    table[2, list(candidates)] = [any(map(str.isdigit, word)) for word in candidates.values()]
    return table


def _floored(predictions: Predictions) -> Predictions:
    for logprobs in predictions.words, predictions.ends, predictions.unigrams:
        np.maximum(logprobs, _LOWEST, out=logprobs)
    return predictions


@shared
def target_predictions(context: Context) -> Predictions:
    """Score the hypotheses with the target language model."""
    text = Text(context.batch.vocabulary, context.batch.hypotheses)
    return _floored(required(context.resources.target_lm).predict(text))


@shared
def source_predictions(context: Context) -> Predictions:
    """Score the sources with the source language model."""
    return _floored(
        required(context.resources.source_lm).predict(Text(context.batch.vocabulary, context.source))
    )


@shared
def untranslated(context: Context) -> np.ndarray:
    """Return a mask of the words that stand in the source, and are no name, number or punctuation mark."""
    _, marks, digits = shapes(context)
    plain = (marks + digits == 0).take(context.batch.hypotheses.tokens) & (context.batch.capitals == 0)
    return plain & (in_source(context) > 0)
