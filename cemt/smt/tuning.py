"""Choosing the weights that give the best BLEU on a development set.

Each round translates the set, adds the N-best lists to those of earlier rounds, and maximises the BLEU that
is expected when hypotheses are drawn by the softmax of their totals (Smith and Eisner, 2006).
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from cemt.console import track
from cemt.labels.surface import ngram_totals
from cemt.ops.matching import clipped_matches
from cemt.ops.ragged import Ragged, offsets_of
from cemt.smt.scores import Weights, weight_vector

LIST_SIZE = 100
_ORDERS = 4  # of BLEU's n-grams
_ROUNDS = 8
_STEPS = 60  # of Adam, in each round
_LEARNING_RATE = 0.03
_PRIOR = 5.0  # an L2 penalty on leaving the initial weights, against log BLEU times the reference length

ScoredLists = tuple[np.ndarray, Mapping[str, np.ndarray], Ragged]  # hypotheses' sentences, scores and words


def _bleu_statistics(sentences: np.ndarray, words: Ragged, references: Ragged) -> np.ndarray:
    """Return an array of [hypotheses, 8]: the matching n-grams of each order, then all n-grams of each."""
    lists = offsets_of(np.bincount(sentences))
    matches = clipped_matches(words, lists, references, np.arange(len(lists)), _ORDERS)
    return np.hstack([matches, ngram_totals(words.lengths, _ORDERS)])


def log_bleu(sums: np.ndarray, reference_length: int) -> tuple[float, np.ndarray]:
    """Return the log BLEU of summed statistics, and its gradient. Counts are smoothed, so that none is 0."""
    sums = sums + 0.1
    length = sums[_ORDERS]
    gradient = np.repeat([1, -1], _ORDERS) / (_ORDERS * sums)
    gradient[_ORDERS] += (length < reference_length) * reference_length / length**2
    return np.log(sums[:_ORDERS] / sums[_ORDERS:]).mean() + min(0, 1 - reference_length / length), gradient


def _maximise_expected_bleu(
    weights: np.ndarray,
    initial_weights: np.ndarray,
    sentences: np.ndarray,
    scores: np.ndarray,
    statistics: np.ndarray,
    reference_length: int,
) -> np.ndarray:
    """Improve the weights by Adam, and return them. The rows must be sorted by sentence.

    Each score is first scaled by its standard deviation within the lists.
    """
    lists = Ragged.numbering(np.bincount(sentences))
    starts = lists.offsets[:-1]
    scores = scores - (np.add.reduceat(scores, starts) / lists.lengths[:, None])[sentences]
    scale = np.maximum(scores.std(0), 0.1)
    scores, statistics = (scores / scale).astype(np.float32), statistics.astype(np.float32)
    scaled_weights = weights * scale
    mean, square = 0.0, 0.0  # Adam's running moments
    for step in range(1, _STEPS + 1):
        totals = scores @ scaled_weights.astype(np.float32)
        probabilities = np.exp(totals - lists.spread(np.maximum.reduceat(totals, starts)))
        probabilities /= lists.spread(np.add.reduceat(probabilities, starts))
        gains = statistics @ log_bleu(probabilities @ statistics, reference_length)[1]
        total_gradients = probabilities * (
            gains - lists.spread(np.add.reduceat(probabilities * gains, starts))
        )
        gradient = reference_length * (total_gradients.astype(np.float32) @ scores) - _PRIOR * (
            scaled_weights - initial_weights * scale
        )
        mean, square = 0.8 * mean + 0.2 * gradient, 0.99 * square + 0.01 * gradient**2
        rate = 2 * _LEARNING_RATE * (1 - step / (_STEPS + 1))
        scaled_weights = scaled_weights + rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-3)
    return scaled_weights / scale


def tune(
    weights: Weights, translate: Callable[[Weights], Iterable[ScoredLists]], references: Ragged
) -> Weights:
    """Tune the weights, and return those of the round with the best BLEU.

    `translate` gives the development set's N-best lists for some weights. A score without a weight gets none.
    """
    reference_length = len(references.tokens)
    names = tuple(weights)
    initial_weights = weight_vector(weights, names)
    pool = np.empty((0, 1 + len(names) + 2 * _ORDERS))  # rows of sentence, scores and BLEU statistics
    rounds = []
    for round_number in track("Tuning", range(_ROUNDS + 1), _ROUNDS + 1):
        ids, scores, words = zip(*translate(weights), strict=True)
        sentences = np.concatenate(ids)
        statistics = _bleu_statistics(sentences, Ragged.join(words), references)
        is_best = np.diff(sentences, prepend=-1) > 0
        rounds.append((log_bleu(statistics[is_best].sum(0), reference_length)[0], weights))
        if round_number < _ROUNDS:
            columns = [np.concatenate([block[name] for block in scores]) for name in names]
            pool = _distinct_rows(np.vstack([pool, np.column_stack([sentences, *columns, statistics])]))
            parts = pool[:, 0].astype(np.int64), pool[:, 1 : 1 + len(names)], pool[:, 1 + len(names) :]
            tuned = _maximise_expected_bleu(
                weight_vector(weights, names), initial_weights, *parts, reference_length
            )
            weights = dict(zip(names, tuned.round(5).tolist(), strict=True))
    return max(rounds, key=lambda result: result[0])[1]


def _distinct_rows(pool: np.ndarray) -> np.ndarray:
    """Return the distinct rows, sorted by sentence. Rows are compared by a weighted sum of their values."""
    keys = np.einsum("ij,j", pool, np.sqrt(np.arange(2, pool.shape[1] + 2) + np.pi)).round(7)
    order = np.lexsort((keys, pool[:, 0]))
    return pool[
        order[(np.diff(keys[order], prepend=np.inf) != 0) | (np.diff(pool[order, 0], prepend=-1) > 0)]
    ]
