"""How much of an N-best list agrees with each word (Ueffing et al., 2003)."""

from dataclasses import dataclass

import numpy as np

from cemt.corpus import Batch
from cemt.features.context import Context, required, shared
from cemt.ops.caching import cached_attribute
from cemt.ops.hashing import number, pair
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, row_of


@dataclass(frozen=True, eq=False)
class Types:
    """Groups of words that count as the same within their list. The groups are numbered through the batch."""

    ids: Ragged  # shaped as the hypotheses
    first: Ragged  # for each list, the word at which each of its types first stands

    @classmethod
    def of(cls, batch: Batch, keys: np.ndarray) -> "Types":
        """Group the words of each list that have equal keys."""
        return cls.within(batch.hypotheses, batch.lists, keys)

    @classmethod
    def within(cls, hypotheses: Ragged, lists: Ragged, keys: np.ndarray) -> "Types":
        """Group units of any kind, such as phrases, that have equal keys."""
        groups = hypotheses.offsets[lists.offsets]
        ids, first = number(keys, groups)
        ids += first.offsets[:-1].astype(np.int32).repeat(groups[1:] - groups[:-1])
        return cls(Ragged(ids, hypotheses.offsets), first)

    def __len__(self) -> int:
        return len(self.first.tokens)

    @cached_attribute
    def counts(self) -> np.ndarray:
        """How often each type occurs."""
        return np.bincount(self.ids.tokens, minlength=len(self))

    def gather(self, values: np.ndarray) -> np.ndarray:
        """Turn a value for each type into one for each word."""
        return self.ids.gather(values)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Turn a value for each type into the mean over each hypothesis."""
        return self.ids.mean(self.gather(values))

    def support(self, weights: np.ndarray) -> np.ndarray:
        """Return for each word the summed weights of the hypotheses that have its type."""
        mass = np.zeros(len(self))
        _weigh(self.ids.arrays, weights, np.full(len(self), -1), mass)
        return self.gather(mass)


@kernel
def _weigh(types: Rows, weights: np.ndarray, counted: np.ndarray, mass: np.ndarray) -> None:
    for hypothesis in range(len(weights)):
        for type_id in row_of(types, hypothesis):
            mass[np.uint32(type_id)] += weights[hypothesis] * (counted[np.uint32(type_id)] != hypothesis)
            counted[np.uint32(type_id)] = hypothesis


@shared
def same_word(context: Context) -> Types:
    """Group equal words."""
    return Types.of(context.batch, context.batch.hypotheses.tokens)


@shared
def same_position(context: Context) -> Types:
    """Group equal words at the same position."""
    words = context.batch.hypotheses
    return Types.of(context.batch, pair(words.tokens, words.positions))


@shared
def same_bigram(context: Context) -> Types:
    """Group equal words that follow the same word, or start their hypotheses."""
    words = context.batch.hypotheses
    return Types.of(context.batch, pair(words.tokens, words.previous(words.tokens + 1, 0)))


@shared
def same_trigram(context: Context) -> Types:
    """Group equal words that follow the same two words."""
    words, bigrams = context.batch.hypotheses, same_bigram(context).ids.tokens
    return Types.of(context.batch, pair(words.tokens, words.previous(bigrams + 1, 0)))


@shared
def frequency_weights(context: Context) -> np.ndarray:
    """Weigh each of a list's N hypotheses by 1 / N."""
    lists = context.batch.lists
    return lists.spread(1 / lists.lengths)


@shared
def rank_weights(context: Context) -> np.ndarray:
    """Weigh hypotheses by rank, falling in equal steps and summing to 1 in each list."""
    lists = context.batch.lists
    size = lists.spread(lists.lengths)
    return 2 * (size - lists.positions) / (size * (size + 1))


@shared
def competing(context: Context) -> np.ndarray:
    """Return a mask of the hypotheses that share the posterior: those with words, or all if none has any."""
    lists, has_words = context.batch.lists, context.batch.hypotheses.lengths > 0
    return has_words | lists.spread(lists.sum(has_words) == 0)


@shared
def gaps(context: Context) -> np.ndarray:
    """Return how far each total is below the best of those that compete in its list."""
    totals, lists = required(context.batch.totals), context.batch.lists
    best = lists.max(np.where(competing(context), totals, totals.min(initial=0)))
    return np.maximum(lists.spread(best) - totals, 0)


@shared
def spreads(context: Context) -> np.ndarray:
    """Return the standard deviation of the totals that compete in each hypothesis' list."""
    lists, mask = context.batch.lists, competing(context)

    def mean(values: np.ndarray) -> np.ndarray:
        return lists.spread(lists.sum(values * mask) / lists.sum(mask))

    return np.sqrt(mean((gaps(context) - mean(gaps(context))) ** 2))


def posteriors(context: Context, scale: float, *, relative: bool = False) -> np.ndarray:
    """Return softmax(scale × total) in each list. If `relative`, totals are divided by their spread."""
    lists = context.batch.lists
    weights = np.exp(-scale * gaps(context) / (np.maximum(spreads(context), 1e-9) if relative else 1))
    weights *= competing(context)
    return weights / lists.spread(lists.sum(weights))


@shared
def word_frequencies(context: Context) -> np.ndarray:
    """Return for each word the share of its list that has it."""
    return same_word(context).support(frequency_weights(context))


@shared
def position_frequencies(context: Context) -> np.ndarray:
    """Return for each word the share of its list that has it at the same position."""
    return same_position(context).support(frequency_weights(context))


@shared
def bigram_frequencies(context: Context) -> np.ndarray:
    """Return for each word the share of its list that has it after the same word."""
    return same_bigram(context).support(frequency_weights(context))
