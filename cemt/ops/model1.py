"""IBM Model 1 by expectation maximisation (Brown et al., 1993).

The work goes by target word. All its occurrences read one row of the table, P(target word | ·), and add
to that row's counts alone. So threads share nothing, the result does not depend on their number, and
the memory is that of the table and the corpus.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemt.errors import InputError
from cemt.ops.hashing import Index, pair
from cemt.ops.launch import in_parallel, inline, kernel, resolve_device
from cemt.ops.ragged import Ragged, Rows, offsets_of, reduce_rows, row_of


@dataclass(frozen=True, eq=False)
class TranslationTable:
    """P(target word | source word) for the pairs that were seen together."""

    cells: Ragged  # row t holds the source words seen with target word t
    probabilities: np.ndarray  # one for each cell

    @cached_property
    def index(self) -> Index:
        return Index(pair(self.cells.rows, self.cells.tokens))

    def lookup(self, targets: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """P(target | source) for each pair of ids; 0 for a pair never seen, or an id of -1."""
        found = self.index.find(pair(targets, sources))
        if not len(self.probabilities):
            return np.zeros(len(found))
        return np.where(found >= 0, self.probabilities[found], 0.0)

    def pruned(self, floor: float) -> "TranslationTable":
        """Without the cells under `floor`."""
        kept = self.probabilities >= floor
        return TranslationTable(self.cells.filter(kept), self.probabilities[kept])


@inline
def share(probabilities: np.ndarray, cells: np.ndarray) -> float:
    """The E-step for one target word, whose sentence offers it these cells.

    Each cell's expected count is its probability times this share. The probability is the same in every
    sentence, so callers add up shares and multiply once.
    """
    total = 0.0
    for i in range(len(cells)):
        total += probabilities[np.uint32(cells[i])]
    return 1.0 / total if total > 0.0 else 0.0


@kernel
def _invert(target: Rows, filled: np.ndarray, sentences: np.ndarray) -> None:
    for sentence in range(len(target[1]) - 1):
        for word in row_of(target, sentence):
            sentences[filled[word]] = sentence
            filled[word] += 1


def _occurrences(target: Ragged) -> Ragged:
    """The sentences that each target word stands in, once for each time."""
    occurrences = Ragged(np.empty_like(target.tokens), offsets_of(np.bincount(target.tokens)))
    _invert(target.arrays, occurrences.offsets.copy(), occurrences.tokens)
    return occurrences


@kernel
def _collect(
    source: Rows, occurrences: Rows, sizes: np.ndarray, last_target: np.ndarray, found: np.ndarray
) -> int:
    count = 0
    for target in range(len(sizes)):
        before = count
        for sentence in row_of(occurrences, target):
            for word in row_of(source, sentence):
                found[np.uint64(count)] = word
                count += last_target[np.uint32(word)] != target
                last_target[np.uint32(word)] = target
        sizes[target] = count - before
    return count


def _cells(source: Ragged, occurrences: Ragged, words: int, cost: np.ndarray) -> Ragged:
    """The distinct source words that each target word is seen with."""
    sizes = np.empty(len(occurrences), np.int64)

    def part(start: int, stop: int) -> np.ndarray:
        found = np.empty(np.minimum(cost[start:stop], words).sum() + 1, np.int32)
        own = occurrences.tokens, occurrences.offsets[start:]
        return found[: _collect(source.arrays, own, sizes[start:stop], np.full(words, -1, np.int32), found)]

    return Ragged(np.concatenate(in_parallel(part, cost)), offsets_of(sizes))


@kernel
def _expect(
    start: int,
    stop: int,
    source: Rows,
    occurrences: Rows,
    cells: Rows,
    table: np.ndarray,
    row: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Replace the probabilities in `table` by expected counts, spreading each row out by source word."""
    for target in range(start, stop):
        words, own = row_of(cells, target), row_of((table, cells[1]), target)
        for i in range(len(words)):
            row[words[i]], shares[words[i]] = own[i], 0.0
        for sentence in row_of(occurrences, target):
            offered = row_of(source, sentence)
            part = share(row, offered)
            for word in offered:
                shares[np.uint32(word)] += part
        for i in range(len(words)):
            own[i] *= shares[words[i]]


@kernel
def _maximise(table: np.ndarray, sources: np.ndarray, totals: np.ndarray) -> None:
    """Scale each source word's counts to sum to 1. `totals` comes as zeros."""
    for cell in range(len(table)):
        totals[np.uint32(sources[cell])] += table[cell]
    for cell in range(len(table)):
        table[cell] /= totals[np.uint32(sources[cell])]


def train_model1(
    source: Ragged, target: Ragged, iterations: int = 5, *, empty_word: int | None = None, device: str = "cpu"
) -> TranslationTable:
    """Estimate P(target word | source word) from sentence pairs, in O(Σ mn) an iteration.

    With `empty_word`, that id is added to every source sentence and EM starts uniform over all target
    words, as in Brown et al. Without, it starts uniform over those that each source word is seen with.
    """
    if len(source) != len(target):
        raise InputError(
            f"Model 1 needs sentence pairs, not {len(source)} sources and {len(target)} targets."
        )
    if iterations < 0 or min(source.tokens.min(initial=0), target.tokens.min(initial=0), empty_word or 0) < 0:
        raise InputError("Model 1 takes no negative word ids, and no negative number of iterations.")
    if empty_word is not None:
        source = Ragged(
            np.insert(source.tokens, source.offsets[:-1], empty_word), offsets_of(source.lengths + 1)
        )
    words = int(source.tokens.max(initial=0)) + 1
    occurrences = _occurrences(target)
    cost = reduce_rows(np.add, source.lengths[occurrences.tokens], occurrences.offsets).astype(np.int64)
    cells = _cells(source, occurrences, words, cost)
    probabilities = np.full(len(cells.tokens), 1 / max(int(np.count_nonzero(occurrences.lengths)), 1))
    if empty_word is None:
        _maximise(probabilities, cells.tokens, np.zeros(words))
    table = TranslationTable(cells, probabilities)

    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        cuda.train_model1(source, target, table, words, iterations)
        return table

    def part(start: int, stop: int) -> None:
        scratch = np.empty(words), np.empty(words)
        _expect(start, stop, source.arrays, occurrences.arrays, cells.arrays, probabilities, *scratch)

    for _ in range(iterations):
        in_parallel(part, cost + 5 * cells.lengths)
        _maximise(probabilities, cells.tokens, np.zeros(words))
    return table
