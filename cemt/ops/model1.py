"""IBM Model 1 by expectation maximisation (Brown et al., 1993).

The work goes by target word. All its occurrences read one row of the table, P(target word | ·), and add
to that row's counts alone. So threads share nothing, the result does not depend on their number, and
the memory is that of the table and of the corpus' word ids, with nothing for a pair of words in a sentence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cemt.errors import InputError
from cemt.ops.devices import resolve_device
from cemt.ops.hashing import Index, pair, unpair
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

STILL = 1e-5  # Nothing moves once a round changes no probability by this much.
MOST_ROUNDS = 1000
_AHEAD = 32  # sentences that are fetched from memory together


@dataclass(frozen=True, eq=False)
class TranslationTable:
    """P(target word | source word) for the pairs that were seen together."""

    cells: Ragged  # row t holds the source words seen with target word t
    probabilities: np.ndarray  # one for each cell

    @classmethod
    def of(cls, targets: np.ndarray, sources: np.ndarray, values: np.ndarray) -> "TranslationTable":
        """From cells in any order. The values of a repeated cell add up, and cells of 0 are left out."""
        keys, cells = np.unique(pair(targets, sources)[values > 0], return_inverse=True)
        rows, words = unpair(keys)
        sums = np.bincount(cells, values[values > 0]).astype(np.float64)
        return cls(Ragged(words, offsets_of(np.bincount(rows))), sums)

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


@inline
def _fetch_ahead(source: Rows, sentences: np.ndarray, occurrence: int, sink: np.ndarray) -> None:
    """Every so often, read both ends of the next sentences, so that the waits for memory overlap.

    In a corpus larger than the cache this halves a pass. The sum is stored only so that the reads are kept.
    """
    (words, offsets), total = source, 0
    if occurrence % _AHEAD == 0 and len(words):
        for sentence in sentences[occurrence : occurrence + _AHEAD]:
            start, stop = offsets[np.uint32(sentence)], offsets[np.uint32(sentence + 1)]
            total += words[np.uint64(min(start, len(words) - 1))] + words[np.uint64(max(stop - 1, 0))]
        sink[-1] = total


@kernel
def _tally(target: Rows, offered: np.ndarray, counts: np.ndarray, cost: np.ndarray) -> None:
    """How often each target word stands, and how many source words it is offered in all."""
    for sentence in range(len(offered)):
        for word in row_of(target, sentence):
            counts[word] += 1
            cost[word] += offered[sentence]


@kernel
def _invert(target: Rows, filled: np.ndarray, positions: bool, out: np.ndarray) -> None:
    """Write each occurrence's sentence, or its position there."""
    for sentence in range(len(target[1]) - 1):
        for position, word in enumerate(row_of(target, sentence)):
            out[filled[word]] = position if positions else sentence
            filled[word] += 1


@kernel
def _collect(
    source: Rows, occurrences: Rows, sizes: np.ndarray, last_target: np.ndarray, found: np.ndarray
) -> int:
    count = 0
    for target in range(len(sizes)):
        before = count
        for occurrence in range(occurrences[1][target], occurrences[1][target + 1]):
            _fetch_ahead(source, occurrences[0], occurrence, last_target)
            for word in row_of(source, occurrences[0][occurrence]):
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
        own, last_target = (occurrences.tokens, occurrences.offsets[start:]), np.full(words + 1, -1, np.int32)
        return found[: _collect(source.arrays, own, sizes[start:stop], last_target, found)]

    return Ragged(np.concatenate(in_parallel(part, cost)), offsets_of(sizes))


def _check(source: Ragged, target: Ragged, empty_word: int | None) -> None:
    if len(source) != len(target):
        raise InputError(
            f"Model 1 needs sentence pairs, not {len(source)} sources and {len(target)} targets."
        )
    if min(source.tokens.min(initial=0), target.tokens.min(initial=0), empty_word or 0) < 0:
        raise InputError("Model 1 takes no negative word ids.")


@dataclass(frozen=True, eq=False)
class Pairs:
    """Sentence pairs, indexed by target word."""

    source: Ragged  # with the empty word first in each sentence, if there is one
    target: Ragged
    occurrences: Ragged  # row t holds the sentences that target word t stands in, once for each time
    cells: Ragged  # as in TranslationTable
    words: int  # above every source id
    cost: np.ndarray  # the steps that a pass takes for each target word

    @classmethod
    def of(cls, source: Ragged, target: Ragged, empty_word: int | None = None) -> "Pairs":
        _check(source, target, empty_word)
        if empty_word is not None:
            source = Ragged(
                np.insert(source.tokens, source.offsets[:-1], empty_word), offsets_of(source.lengths + 1)
            )
        counts, cost = np.zeros((2, int(target.tokens.max(initial=-1)) + 1), np.int64)
        _tally(target.arrays, source.lengths, counts, cost)
        occurrences = Ragged(np.empty_like(target.tokens), offsets_of(counts))
        _invert(target.arrays, occurrences.offsets.copy(), False, occurrences.tokens)
        cells = _cells(source, occurrences, words := int(source.tokens.max(initial=0)) + 1, cost)
        return cls(source, target, occurrences, cells, words, cost + 5 * cells.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """Where in its sentence each occurrence stands."""
        positions = np.empty_like(self.target.tokens)
        _invert(self.target.arrays, self.occurrences.offsets.copy(), True, positions)
        return positions

    def sweep(self, visit: Callable[..., None], table: np.ndarray, *arguments: object) -> None:
        """Run a kernel over all target words. A thread gets two arrays, one longer than the source ids."""

        def part(start: int, stop: int) -> None:
            rows = self.source.arrays, self.occurrences.arrays, self.cells.arrays
            visit(start, stop, *rows, table, *np.empty((2, self.words + 1)), *arguments)

        in_parallel(part, self.cost)


@inline
def open_row(words: np.ndarray, own: np.ndarray, row: np.ndarray, shares: np.ndarray) -> None:
    """Spread a target word's probabilities out by source word, and clear their shares."""
    for i in range(len(words)):
        row[words[i]], shares[words[i]] = own[i], 0.0


@inline
def close_row(words: np.ndarray, own: np.ndarray, shares: np.ndarray) -> None:
    """Turn a target word's probabilities into expected counts."""
    for i in range(len(words)):
        own[i] *= shares[words[i]]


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
    parts: np.ndarray,
) -> None:
    """Replace the probabilities in `table` by expected counts. `parts`, unless empty, gets each share."""
    for target in range(start, stop):
        words, own = row_of(cells, target), row_of((table, cells[1]), target)
        open_row(words, own, row, shares)
        for occurrence in range(occurrences[1][target], occurrences[1][target + 1]):
            _fetch_ahead(source, occurrences[0], occurrence, row)
            offered = row_of(source, occurrences[0][occurrence])
            part = share(row, offered)
            if len(parts):
                parts[occurrence] = part
            for word in offered:
                shares[np.uint32(word)] += part
        close_row(words, own, shares)


@kernel
def _count(
    start: int,
    stop: int,
    source: Rows,
    occurrences: Rows,
    cells: Rows,
    table: np.ndarray,
    row: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Multiply each cell by the number of times that its two words meet."""
    for target in range(start, stop):
        words, own = row_of(cells, target), row_of((table, cells[1]), target)
        open_row(words, own, row, shares)
        for sentence in row_of(occurrences, target):
            for word in row_of(source, sentence):
                shares[np.uint32(word)] += 1.0
        close_row(words, own, shares)


@kernel
def _maximise(table: np.ndarray, sources: np.ndarray, totals: np.ndarray) -> None:
    """Scale each source word's counts to sum to 1. `totals` comes as zeros."""
    for cell in range(len(table)):
        totals[np.uint32(sources[cell])] += table[cell]
    for cell in range(len(table)):
        table[cell] /= totals[np.uint32(sources[cell])]


def count_cooccurrences(pairs: Pairs) -> np.ndarray:
    """For each cell, how many pairs of a source and a target position in one sentence pair hold its words."""
    counts = np.ones(len(pairs.cells.tokens))
    pairs.sweep(_count, counts)
    return counts


def log_likelihood(pairs: Pairs, probabilities: np.ndarray) -> float:
    """ln P(targets | sources) given their lengths, from a probability for each cell.

    A pair whose source offers no word, not even the empty one, is left out, as EM leaves it out.
    """
    parts, offered = np.empty(len(pairs.target.tokens)), pairs.source.lengths[pairs.occurrences.tokens]
    pairs.sweep(_expect, probabilities.copy(), parts)
    inverses = (parts * offered)[offered > 0]
    return 0.0 - float(np.log(inverses).sum()) if inverses.all() else -np.inf


def run_em(rounds: Callable[[int], None], probabilities: np.ndarray, iterations: int | None) -> None:
    """Have `rounds` improve the probabilities so many times or, for None, until nothing moves."""
    if iterations is not None:
        if iterations < 0:
            raise InputError(f"EM cannot run {iterations} times. Give a number of iterations from 0 up.")
        rounds(iterations)
        return
    for _ in range(MOST_ROUNDS):
        moves = probabilities.copy()
        rounds(1)
        moves -= probabilities
        if np.abs(moves, out=moves).max(initial=0) < STILL:
            return


def _rounds(pairs: Pairs, probabilities: np.ndarray, count: int) -> None:
    for _ in range(count):
        pairs.sweep(_expect, probabilities, np.empty(0))
        _maximise(probabilities, pairs.cells.tokens, np.zeros(pairs.words))


def fit_model1(pairs: Pairs, iterations: int | None, empty_word: bool) -> TranslationTable:
    """As `train_model1`, on pairs that are already indexed."""
    targets = max(int(np.count_nonzero(pairs.occurrences.lengths)), 1)
    table = TranslationTable(pairs.cells, np.full(len(pairs.cells.tokens), 1 / targets))
    if not empty_word:
        _maximise(table.probabilities, pairs.cells.tokens, np.zeros(pairs.words))
    run_em(partial(_rounds, pairs, table.probabilities), table.probabilities, iterations)
    return table


def train_model1(
    source: Ragged,
    target: Ragged,
    iterations: int | None = 5,
    *,
    empty_word: int | None = None,
    device: str = "cpu",
) -> TranslationTable:
    """Estimate P(target word | source word) from sentence pairs, in O(Σ mn) an iteration.

    With `empty_word`, that id is added to every source sentence and EM starts uniform over all target
    words, as in Brown et al. Without, it starts uniform over those that each source word is seen with.
    With `iterations=None` it runs until nothing moves, or for MOST_ROUNDS.
    """
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        _check(source, target, empty_word)
        return cuda.train_model1(source, target, iterations, empty_word)
    return fit_model1(Pairs.of(source, target, empty_word), iterations, empty_word is not None)
