"""How much of an N-best list agrees with each word (Ueffing et al., 2003)."""

from dataclasses import dataclass

import numpy as np

from cemt.corpus import Batch
from cemt.features.context import Context, required, shared
from cemt.ops.hashing import number, pair
from cemt.ops.launch import kernel, lazy
from cemt.ops.ragged import Ragged, Rows, row_of


@dataclass(frozen=True, eq=False)
class Types:
    """Words that count as the same within their list, numbered through the batch."""

    ids: Ragged  # shaped as the hypotheses
    first: Ragged  # for each list, the word at which each of its types first stands

    @classmethod
    def of(cls, batch: Batch, keys: np.ndarray) -> "Types":
        return cls.within(batch.hypotheses, batch.lists, keys)

    @classmethod
    def within(cls, hypotheses: Ragged, lists: Ragged, keys: np.ndarray) -> "Types":
        """For hypotheses of any unit, such as phrases, with a key for each."""
        groups = hypotheses.offsets[lists.offsets]
        ids, first = number(keys, groups)
        ids += first.offsets[:-1].astype(np.int32).repeat(groups[1:] - groups[:-1])
        return cls(Ragged(ids, hypotheses.offsets), first)

    def __len__(self) -> int:
        return len(self.first.tokens)

    @lazy
    def counts(self) -> np.ndarray:
        """How often each type occurs."""
        return np.bincount(self.ids.tokens, minlength=len(self))

    def each(self, values: np.ndarray) -> np.ndarray:
        """From a value for each type to one for each word."""
        return self.ids.each(values)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """From a value for each type to the mean over each hypothesis."""
        return self.ids.mean(self.each(values))

    def support(self, weights: np.ndarray) -> np.ndarray:
        """For each word, the weight of the hypotheses that have its type."""
        mass = np.zeros(len(self))
        _weigh(self.ids.arrays, weights, np.full(len(self), -1), mass)
        return self.each(mass)


@kernel
def _weigh(types: Rows, weights: np.ndarray, counted: np.ndarray, mass: np.ndarray) -> None:
    for hypothesis in range(len(weights)):
        for own in row_of(types, hypothesis):
            mass[np.uint32(own)] += weights[hypothesis] * (counted[np.uint32(own)] != hypothesis)
            counted[np.uint32(own)] = hypothesis


@shared
def same_word(context: Context) -> Types:
    return Types.of(context.batch, context.batch.hypotheses.tokens)


@shared
def same_position(context: Context) -> Types:
    words = context.batch.hypotheses
    return Types.of(context.batch, pair(words.tokens, words.positions))


@shared
def same_bigram(context: Context) -> Types:
    """The same word after the same word, or at the start."""
    words = context.batch.hypotheses
    return Types.of(context.batch, pair(words.tokens, words.previous(words.tokens + 1, 0)))


@shared
def same_trigram(context: Context) -> Types:
    words, bigrams = context.batch.hypotheses, same_bigram(context).ids.tokens
    return Types.of(context.batch, pair(words.tokens, words.previous(bigrams + 1, 0)))


@shared
def frequency_weights(context: Context) -> np.ndarray:
    lists = context.batch.lists
    return lists.spread(1 / lists.lengths)


@shared
def rank_weights(context: Context) -> np.ndarray:
    lists = context.batch.lists
    size = lists.spread(lists.lengths)
    return 2 * (size - lists.positions) / (size * (size + 1))


@shared
def competing(context: Context) -> np.ndarray:
    """Which hypotheses share their list's posterior: those with words, or all if none has any."""
    lists, has_words = context.batch.lists, context.batch.hypotheses.lengths > 0
    return has_words | lists.spread(lists.sum(has_words) == 0)


@shared
def gaps(context: Context) -> np.ndarray:
    """How far each total is below the best of those that compete in its list."""
    totals, lists = required(context.batch.totals), context.batch.lists
    best = lists.max(np.where(competing(context), totals, totals.min(initial=0)))
    return np.maximum(lists.spread(best) - totals, 0)


@shared
def spreads(context: Context) -> np.ndarray:
    """The standard deviation of the totals that compete in each hypothesis' list."""
    lists, mask = context.batch.lists, competing(context)

    def mean(values: np.ndarray) -> np.ndarray:
        return lists.spread(lists.sum(values * mask) / lists.sum(mask))

    return np.sqrt(mean((gaps(context) - mean(gaps(context))) ** 2))


def posteriors(context: Context, scale: float, *, relative: bool = False) -> np.ndarray:
    """softmax(scale × total) within each list. If `relative`, totals are measured in the list's spread."""
    lists = context.batch.lists
    weights = np.exp(-scale * gaps(context) / (np.maximum(spreads(context), 1e-9) if relative else 1))
    weights *= competing(context)
    return weights / lists.spread(lists.sum(weights))


@shared
def word_frequencies(context: Context) -> np.ndarray:
    return same_word(context).support(frequency_weights(context))


@shared
def position_frequencies(context: Context) -> np.ndarray:
    return same_position(context).support(frequency_weights(context))


@shared
def bigram_frequencies(context: Context) -> np.ndarray:
    return same_bigram(context).support(frequency_weights(context))
