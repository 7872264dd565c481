"""Choosing the weights that give the best BLEU on a development set.

Each round translates the set, adds the N-best lists to those of earlier rounds, and climbs the BLEU that
is expected when hypotheses are drawn by their totals (Smith and Eisner, 2006).
"""

from collections.abc import Callable, Iterable

import numpy as np

from cemt.console import track
from cemt.labels.surface import ngram_totals
from cemt.ops.matching import clipped_matches
from cemt.ops.ragged import Ragged, offsets_of
from cemt.smt.scores import NAMES, Weights, vector

LIST_SIZE = 100
_ORDERS, _ROUNDS, _STEPS, _RATE = 4, 8, 60, 0.03
_PRIOR = 5.0  # the pull towards the first weights, against the log BLEU of all reference words

Found = tuple[np.ndarray, np.ndarray, Ragged]  # each hypothesis' sentence, its scores and its words


def _statistics(sentences: np.ndarray, words: Ragged, references: Ragged) -> np.ndarray:
    """[hypotheses, 8]: the matching n-grams of each order, then all n-grams."""
    lists = offsets_of(np.bincount(sentences))
    matches = clipped_matches(words, lists, references, np.arange(len(lists)), _ORDERS)
    return np.hstack([matches, ngram_totals(words.lengths, _ORDERS)])


def log_bleu(sums: np.ndarray, reference_length: int) -> tuple[float, np.ndarray]:
    """The log BLEU of summed statistics, and its gradient. Counts are smoothed, so that none is 0."""
    sums = sums + 0.1
    gradient, length = np.repeat([1, -1], _ORDERS) / (_ORDERS * sums), sums[_ORDERS]
    gradient[_ORDERS] += (length < reference_length) * reference_length / length**2
    return np.log(sums[:_ORDERS] / sums[_ORDERS:]).mean() + min(0, 1 - reference_length / length), gradient


def _climb(
    weights: np.ndarray,
    first: np.ndarray,
    sentences: np.ndarray,
    scores: np.ndarray,
    statistics: np.ndarray,
    length: int,
) -> np.ndarray:
    """Adam, on scores that are scaled by their spread within the lists. The rows are sorted by sentence."""
    lists = Ragged.numbering(np.bincount(sentences))
    starts = lists.offsets[:-1]
    scores = scores - (np.add.reduceat(scores, starts) / lists.lengths[:, None])[sentences]
    scale = np.maximum(scores.std(0), 0.1)
    scores, statistics = (scores / scale).astype(np.float32), statistics.astype(np.float32)
    own, mean, square = weights * scale, 0.0, 0.0
    for step in range(1, _STEPS + 1):
        totals = scores @ own.astype(np.float32)
        chances = np.exp(totals - lists.spread(np.maximum.reduceat(totals, starts)))
        chances /= lists.spread(np.add.reduceat(chances, starts))
        gains = statistics @ log_bleu(chances @ statistics, length)[1]
        pulls = chances * (gains - lists.spread(np.add.reduceat(chances * gains, starts)))
        gradient = length * (pulls.astype(np.float32) @ scores) - _PRIOR * (own - first * scale)
        mean, square = 0.8 * mean + 0.2 * gradient, 0.99 * square + 0.01 * gradient**2
        rate = 2 * _RATE * (1 - step / (_STEPS + 1))
        own = own + rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-3)
    return own / scale


def tune(weights: Weights, translate: Callable[[Weights], Iterable[Found]], references: Ragged) -> Weights:
    """The weights of the round whose translations were best. Only the named scores are used."""
    names, length = tuple(weights), len(references.tokens)
    columns, first = [NAMES.index(name) for name in names], vector(weights, names)
    pool, rounds = np.empty((0, 1 + len(names) + 2 * _ORDERS)), []
    for turn in track("Tuning", range(_ROUNDS + 1), _ROUNDS + 1):
        ids, scores, words = zip(*translate(weights), strict=True)
        sentences = np.concatenate(ids)
        statistics = _statistics(sentences, Ragged.join(words), references)
        rounds.append((log_bleu(statistics[np.diff(sentences, prepend=-1) > 0].sum(0), length)[0], weights))
        if turn < _ROUNDS:
            pool = _distinct(
                np.vstack([pool, np.column_stack([sentences, np.vstack(scores)[:, columns], statistics])])
            )
            parts = pool[:, 0].astype(np.int64), pool[:, 1 : 1 + len(names)], pool[:, 1 + len(names) :]
            weights = dict(
                zip(
                    names,
                    _climb(vector(weights, names), first, *parts, length).round(5).tolist(),
                    strict=True,
                )
            )
    return max(rounds, key=lambda own: own[0])[1]


def _distinct(pool: np.ndarray) -> np.ndarray:
    """The different rows, sorted by sentence."""
    keys = np.einsum("ij,j", pool, np.sqrt(np.arange(2, pool.shape[1] + 2) + np.pi)).round(7)
    order = np.lexsort((keys, pool[:, 0]))
    return pool[
        order[(np.diff(keys[order], prepend=np.inf) != 0) | (np.diff(pool[order, 0], prepend=-1) > 0)]
    ]
