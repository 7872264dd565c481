"""Which words of a hypothesis translate each word of its source: the work that source-word families share.

A row of that level is one source word beside one hypothesis, so a list's source comes once a hypothesis.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cemt.features.consensus import same_word
from cemt.features.context import Context, shared
from cemt.features.lexicon import tables
from cemt.features.spelling import all_similarities
from cemt.features.surface import source_predictions
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, row_of

_DIAGONAL_PULL = 5.0  # how fast a link's weight falls with the distance between the relative positions
_SPELLING_WEIGHT = 0.5  # of equal words, beside a translation probability
_UNKNOWN_WEIGHT = 0.003  # of any link to a source word that the dictionary lacks
_LEAST_WEIGHT = 0.0001  # of any link
_UNLINKED_WEIGHT = 0.001  # of a word having no source word


@shared
def _rows_and_indices(context: Context) -> tuple[Ragged, np.ndarray]:
    return context.source.take_with_indices(context.batch.lists.rows)


def source_rows(context: Context) -> Ragged:
    """Return each hypothesis' source words."""
    return _rows_and_indices(context)[0]


def source_indices(context: Context) -> np.ndarray:
    """Return each row's index among the words of the batch's sources, which have each source once."""
    return _rows_and_indices(context)[1]


@kernel
def _reduce_cells(
    types: Rows, cells: Rows, offsets: np.ndarray, highest: np.ndarray, sums: np.ndarray
) -> None:
    for h in range(len(offsets) - 1):
        row_highest, row_sums = highest[offsets[h] : offsets[h + 1]], sums[offsets[h] : offsets[h + 1]]
        for word in row_of(types, h):
            values = row_of(cells, word)
            for j in range(len(values)):
                row_highest[j] = max(row_highest[j], values[j])
                row_sums[j] += values[j]


def over_hypothesis(context: Context, cells: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Return for each row the highest value and the sum over the words of its hypothesis.

    `cells` has a row for each word type, with a value of 0 or more for each source word.
    """
    rows = source_rows(context)
    highest, sums = np.zeros((2, len(rows.tokens)), np.float32)
    _reduce_cells(same_word(context).ids.arrays, cells.arrays, rows.offsets, highest, sums)
    return highest, sums


@shared
def mutual_probabilities(context: Context) -> Ragged:
    """Return the geometric mean of Model 1's two directions, for each word type and source word."""
    table = tables(context)
    return Ragged(np.sqrt(table.cells.tokens * table.backward), table.cells.offsets)


@shared
def _affinities(context: Context) -> Ragged:
    """Return the weight of a link for each word type and source word, wherever the two stand."""
    mutual = mutual_probabilities(context)
    unknown = Ragged(source_predictions(context).orders == 0, context.source.offsets)
    least = np.where(unknown.take(same_word(context).first.rows).tokens, _UNKNOWN_WEIGHT, _LEAST_WEIGHT)
    weights = mutual.tokens + _SPELLING_WEIGHT * all_similarities(context).tokens ** 2 + least
    return Ragged(weights.astype(np.float32), mutual.offsets)


@inline
def _weigh_links(affinities: np.ndarray, pull: float, pulls: np.ndarray, weights: np.ndarray) -> float:
    """Write one word's `weights` for the source words, and return their sum with that of no link.

    A word's pull is e to the power of `_DIAGONAL_PULL` times its relative position. So the smaller ratio of
    two pulls falls exponentially with the distance, and no pair needs an exponential of its own.
    """
    total, inverse = _UNLINKED_WEIGHT, 1 / pull
    for j in range(len(affinities)):
        weights[j] = affinities[j] * min(pulls[0, j] * inverse, pulls[1, j] * pull)
        total += weights[j]
    return total


@partial(kernel, reorders_sums=True)
def _link(
    start: int,
    stop: int,
    types: Rows,
    affinities: Rows,
    values: np.ndarray,
    offsets: np.ndarray,
    scratch: np.ndarray,
    best_words: np.ndarray,
    out: np.ndarray,
) -> None:
    """Share each word out among the source words.

    A column of `out` gets its shares' sum, the best share times its weight, and the sums of the `values`.
    """
    weights, pulls = scratch[0], scratch[1:]
    pulled_size = 0  # the length of the source that `pulls` is for
    for h in range(start, stop):
        words, first_word, first_row = row_of(types, h), types[1][h], offsets[h]
        size = offsets[h + 1] - first_row
        for j in range(size if size != pulled_size else 0):
            pulls[0, j] = np.exp(_DIAGONAL_PULL * (j + 0.5) / size)
            pulls[1, j] = 1 / pulls[0, j]
        pulled_size = size
        coverage, strength, best = out[0][first_row:], out[1][first_row:], best_words[first_row:]
        for i in range(len(words)):
            pull = np.exp(_DIAGONAL_PULL * (i + 0.5) / len(words))
            scale = 1 / _weigh_links(row_of(affinities, words[i]), pull, pulls, weights)
            for j in range(size):
                coverage[j] += scale * weights[j]
                is_best = scale * weights[j] * weights[j] > strength[j]
                strength[j] = max(strength[j], scale * weights[j] * weights[j])
                best[j] = first_word + i if is_best else best[j]
            for k in range(len(values)):
                sums, value = out[2 + k][first_row:], scale * values[k, first_word + i]
                for j in range(size if value else 0):
                    sums[j] += value * weights[j]


@dataclass(frozen=True, eq=False)
class Links:
    """A soft alignment by Model 1, spelling and position, in which each word is shared among source words."""

    coverage: np.ndarray  # for each row, the sum of its shares: how many words it is expected to give
    strength: np.ndarray  # the share of its best word, times the weight of that link
    best_words: np.ndarray  # that word's index in the batch, or -1 if the hypothesis is empty
    means: np.ndarray  # [values, rows]: the means of the values asked for, weighted by the shares

    def of_best(self, values: np.ndarray, default: float) -> np.ndarray:
        """Turn a value for each word into that of each row's best word, or `default` where it has none."""
        return np.append(values, np.array(default, values.dtype))[self.best_words]


def link(context: Context, *values: np.ndarray) -> Links:
    """Align softly, and average each of `values`, which have a number for each word, for each source word."""
    rows, types, affinities = source_rows(context), same_word(context).ids, _affinities(context)
    by_word = np.array(values, np.float32).reshape(len(values), len(types.tokens))
    best_words, out = np.full(len(rows.tokens), -1), np.zeros((2 + len(values), len(rows.tokens)))

    def part(start: int, stop: int) -> None:
        scratch = np.empty((3, context.source.lengths.max()))
        _link(start, stop, types.arrays, affinities.arrays, by_word, rows.offsets, scratch, best_words, out)

    in_parallel(part, types.lengths * rows.lengths)
    return Links(out[0], out[1], best_words, out[2:] / np.maximum(out[0], 1e-12))


@shared
def links(context: Context) -> Links:
    """Return the soft alignment alone."""
    return link(context)
