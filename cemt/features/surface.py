"""What a hypothesis shows of its words with no list and no Model 1."""

import numpy as np

from cemt.corpus import Text
from cemt.features.consensus import same_word
from cemt.features.context import Context, required, shared
from cemt.ops.hashing import Index, distinct, pair
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, row_of
from cemt.resources.language_model import Predictions

_LOWEST = -10.0  # log10. Models with no unknown word give it -100, which would drown every other word.


@kernel
def _count(types: Rows, seen: np.ndarray, nth: np.ndarray, total: np.ndarray) -> None:
    for h in range(len(types[1]) - 1):
        words, at = row_of(types, h), types[1][h]
        for i in range(len(words)):
            seen[words[i]] += 1
            nth[at + i] = seen[words[i]]
        for i in range(len(words)):
            total[at + i] = seen[words[i]]
        for word in words:
            seen[word] = 0


def occurrences_of(words: Ragged, kinds: int) -> tuple[np.ndarray, np.ndarray]:
    """For each word, which occurrence in its sentence it is, from 1, and how many there are."""
    nth, total = np.empty((2, len(words.tokens)), np.float32)
    _count(words.arrays, np.zeros(kinds, np.int32), nth, total)
    return nth, total


@shared
def occurrences(context: Context) -> tuple[np.ndarray, np.ndarray]:
    return occurrences_of(context.batch.hypotheses, len(context.batch.vocabulary))


@shared
def in_source(context: Context) -> np.ndarray:
    """For each word, how often it stands in the source."""
    source, types = context.source, same_word(context)
    keys = pair(source.rows, source.tokens)
    ids, first = distinct(keys)
    found = Index(keys[first]).find(
        pair(types.first.rows, context.batch.hypotheses.tokens[types.first.tokens])
    )
    return types.each(np.append(np.bincount(ids), 0)[found])


def length_ratio(context: Context) -> np.ndarray:
    """For each hypothesis, the log of its length over the source's, each plus one."""
    batch = context.batch
    return np.log1p(batch.hypotheses.lengths) - batch.lists.spread(np.log1p(context.source.lengths))


@shared
def unlettered(context: Context) -> dict[int, str]:
    """The few words of the vocabulary that are not letters alone, by id."""
    return {n: word for n, word in enumerate(context.batch.vocabulary) if not word.isalpha()}


@shared
def shapes(context: Context) -> np.ndarray:
    """[3, vocabulary]: each word's length, whether it is punctuation, and whether it has a digit."""
    found, odd = np.zeros((3, len(context.batch.vocabulary)), np.float32), unlettered(context)
    found[0] = list(map(len, context.batch.vocabulary))
    found[1, list(odd)] = [not any(map(str.isalnum, word)) for word in odd.values()]
    found[2, list(odd)] = [any(map(str.isdigit, word)) for word in odd.values()]
    return found


def _floored(predictions: Predictions) -> Predictions:
    for logprobs in predictions.words, predictions.ends, predictions.unigrams:
        np.maximum(logprobs, _LOWEST, out=logprobs)
    return predictions


@shared
def target_predictions(context: Context) -> Predictions:
    text = Text(context.batch.vocabulary, context.batch.hypotheses)
    return _floored(required(context.resources.target_lm).predict(text))


@shared
def source_predictions(context: Context) -> Predictions:
    return _floored(
        required(context.resources.source_lm).predict(Text(context.batch.vocabulary, context.source))
    )


@shared
def untranslated(context: Context) -> np.ndarray:
    """Whether each word stands in the source, and is no name, number or punctuation mark."""
    _, marks, digits = shapes(context)
    plain = (marks + digits == 0).take(context.batch.hypotheses.tokens) & (context.batch.capitals == 0)
    return plain & (in_source(context) > 0)
