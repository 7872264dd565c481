"""IBM Model 1 by expectation maximisation (Brown et al., 1993).

A cell of the table is a pair of a target word and a source word that occur in the same sentence pair.
The work is divided by target word. All its occurrences read one row of the table, P(target word | ·),
and add to that row's counts alone. So threads share nothing, and the result does not depend on their number.
Memory holds only the table and the corpus' word ids, and nothing for each pair of words in a sentence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cemt.errors import InputError
from cemt.ops.hashing import Index, pair, unpair
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

TOLERANCE = 1e-5  # EM has converged once a round changes no probability by this much.
MAX_ROUNDS = 1000
_PREFETCHED = 32  # sentences that are fetched from memory together


@dataclass(frozen=True, eq=False)
class TranslationTable:
    """P(target word | source word) for the pairs that were seen together."""

    cells: Ragged  # row t holds the source words seen with target word t
    probabilities: np.ndarray  # one for each cell

    @classmethod
    def of(cls, targets: np.ndarray, sources: np.ndarray, values: np.ndarray) -> "TranslationTable":
        """Build a table from cells in any order. Repeated cells are summed, and cells of 0 are left out."""
        keys, cells = np.unique(pair(targets, sources)[values > 0], return_inverse=True)
        rows, words = unpair(keys)
        sums = np.bincount(cells, values[values > 0]).astype(np.float64)
        return cls(Ragged(words, offsets_of(np.bincount(rows))), sums)

    @cached_property
    def index(self) -> Index:
        """A hash index from `pair(target, source)` to the cell."""
        return Index(pair(self.cells.rows, self.cells.tokens))

    def lookup(self, targets: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """Return P(target | source) for each pair of ids, or 0 for a pair never seen or an id of -1."""
        cells = self.index.find(pair(targets, sources))
        if not len(self.probabilities):
            return np.zeros(len(cells))
        return np.where(cells >= 0, self.probabilities[cells], 0.0)

    @cached_property
    def transposed(self) -> "TranslationTable":
        """The same probabilities with a row for each source word, which holds its target words."""
        by_source = Ragged.grouping(self.cells.tokens, int(self.cells.tokens.max(initial=0)) + 1)
        targets = self.cells.spread(np.arange(len(self.cells), dtype=np.int32))
        return TranslationTable(
            by_source.map_ids(targets), self.probabilities.astype(np.float32)[by_source.tokens]
        )

    def pruned(self, floor: float) -> "TranslationTable":
        """Return the table without the cells whose probability is under `floor`."""
        mask = self.probabilities >= floor
        return TranslationTable(self.cells.filter(mask), self.probabilities[mask])


@inline
def share(probabilities: np.ndarray, cells: np.ndarray) -> float:
    """Run the E-step for one target token: return 1 / the sum of its candidates' probabilities.

    `cells` indexes the candidates, which are the words of the source sentence. Each one's expected count is
    its probability times this share. The probability is the same in every sentence, so callers add up shares
    and multiply once.
    """
    total = 0.0
    for i in range(len(cells)):
        total += probabilities[np.uint32(cells[i])]
    return 1.0 / total if total > 0.0 else 0.0


@inline
def _prefetch(source: Rows, sentences: np.ndarray, occurrence: int, sink: np.ndarray) -> None:
    """Prefetch: every so often, read both ends of the next sentences, so that the waits for memory overlap.

    In a corpus larger than the cache this halves a pass. The sum is stored only so that the reads are kept.
    """
    words, offsets = source
    total = 0
    if occurrence % _PREFETCHED == 0 and len(words):
        for sentence in sentences[occurrence : occurrence + _PREFETCHED]:
            start, stop = offsets[np.uint32(sentence)], offsets[np.uint32(sentence + 1)]
            total += words[np.uint64(min(start, len(words) - 1))] + words[np.uint64(max(stop - 1, 0))]
        sink[-1] = total


@kernel
def _tally(target: Rows, source_lengths: np.ndarray, counts: np.ndarray, cost: np.ndarray) -> None:
    """Count each target word's occurrences, and in `cost` the total length of their source sentences."""
    for sentence in range(len(source_lengths)):
        for word in row_of(target, sentence):
            counts[word] += 1
            cost[word] += source_lengths[sentence]


@kernel
def _invert(target: Rows, next_index: np.ndarray, positions: bool, out: np.ndarray) -> None:
    """Write each occurrence's sentence, or its position in that sentence, grouped by target word."""
    for sentence in range(len(target[1]) - 1):
        for position, word in enumerate(row_of(target, sentence)):
            out[next_index[word]] = position if positions else sentence
            next_index[word] += 1


@kernel
def _collect(
    source: Rows, occurrences: Rows, sizes: np.ndarray, last_target: np.ndarray, out: np.ndarray
) -> int:
    """Write the distinct source words that each target word is seen with, and return their total number.

    Every word is written, but the count advances only for a new one, which avoids a branch.
    """
    count = 0
    for target in range(len(sizes)):
        before = count
        for occurrence in range(occurrences[1][target], occurrences[1][target + 1]):
            _prefetch(source, occurrences[0], occurrence, last_target)
            for word in row_of(source, occurrences[0][occurrence]):
                out[np.uint64(count)] = word
                count += last_target[np.uint32(word)] != target
                last_target[np.uint32(word)] = target
        sizes[target] = count - before
    return count


def _cells(source: Ragged, occurrences: Ragged, words: int, cost: np.ndarray) -> Ragged:
    """Return the distinct source words that each target word is seen with."""
    sizes = np.empty(len(occurrences), np.int64)

    def part(start: int, stop: int) -> np.ndarray:
        out = np.empty(np.minimum(cost[start:stop], words).sum() + 1, np.int32)
        part_occurrences = occurrences.tokens, occurrences.offsets[start:]
        last_target = np.full(words + 1, -1, np.int32)
        return out[: _collect(source.arrays, part_occurrences, sizes[start:stop], last_target, out)]

    return Ragged(np.concatenate(in_parallel(part, cost)), offsets_of(sizes))


def check_bitext(source: Ragged, target: Ragged, empty_word: int | None) -> None:
    """Raise an InputError unless both sides have the same number of sentences and no negative id."""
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
    occurrences: Ragged  # row t holds the sentences that contain target word t, once for each occurrence
    cells: Ragged  # as in TranslationTable
    words: int  # the highest source id plus 1
    cost: np.ndarray  # the steps that a pass takes for each target word

    @classmethod
    def of(cls, source: Ragged, target: Ragged, empty_word: int | None = None) -> "Pairs":
        """Index sentence pairs, first adding `empty_word`, if there is one, to each source sentence."""
        check_bitext(source, target, empty_word)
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
        """The position of each occurrence in its sentence."""
        positions = np.empty_like(self.target.tokens)
        _invert(self.target.arrays, self.occurrences.offsets.copy(), True, positions)
        return positions

    def sweep(self, visit: Callable[..., None], table: np.ndarray, *arguments: object) -> None:
        """Run a kernel over all target words, in parallel.

        Each call gets two scratch arrays, with an entry for each source id and one more.
        """

        def part(start: int, stop: int) -> None:
            rows = self.source.arrays, self.occurrences.arrays, self.cells.arrays
            visit(start, stop, *rows, table, *np.empty((2, self.words + 1)), *arguments)

        in_parallel(part, self.cost)


@inline
def open_row(words: np.ndarray, probabilities: np.ndarray, row: np.ndarray, shares: np.ndarray) -> None:
    """Scatter one target word's probabilities into `row`, indexed by source word, and zero their shares."""
    for i in range(len(words)):
        row[words[i]] = probabilities[i]
        shares[words[i]] = 0.0


@inline
def close_row(words: np.ndarray, probabilities: np.ndarray, shares: np.ndarray) -> None:
    """Turn one target word's probabilities into expected counts, multiplying them by their summed shares."""
    for i in range(len(words)):
        probabilities[i] *= shares[words[i]]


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
    share_log: np.ndarray,
) -> None:
    """Replace the probabilities in `table` by expected counts. `share_log`, unless empty, gets each share."""
    for target in range(start, stop):
        words, probabilities = row_of(cells, target), row_of((table, cells[1]), target)
        open_row(words, probabilities, row, shares)
        for occurrence in range(occurrences[1][target], occurrences[1][target + 1]):
            _prefetch(source, occurrences[0], occurrence, row)
            sentence = row_of(source, occurrences[0][occurrence])
            word_share = share(row, sentence)
            if len(share_log):
                share_log[occurrence] = word_share
            for word in sentence:
                shares[np.uint32(word)] += word_share
        close_row(words, probabilities, shares)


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
    """Multiply each cell by the number of times that its two words occur together."""
    for target in range(start, stop):
        words, counts = row_of(cells, target), row_of((table, cells[1]), target)
        open_row(words, counts, row, shares)
        for sentence in row_of(occurrences, target):
            for word in row_of(source, sentence):
                shares[np.uint32(word)] += 1.0
        close_row(words, counts, shares)


@kernel
def _maximise(table: np.ndarray, sources: np.ndarray, totals: np.ndarray) -> None:
    """Scale each source word's counts to sum to 1. `totals` must hold zeros on entry."""
    for cell in range(len(table)):
        totals[np.uint32(sources[cell])] += table[cell]
    for cell in range(len(table)):
        table[cell] /= totals[np.uint32(sources[cell])]


def count_cooccurrences(pairs: Pairs) -> np.ndarray:
    """Count for each cell how many pairs of a source and a target token in one sentence pair match it."""
    counts = np.ones(len(pairs.cells.tokens))
    pairs.sweep(_count, counts)
    return counts


def log_likelihood(pairs: Pairs, probabilities: np.ndarray) -> float:
    """Return ln P(targets | sources) given their lengths, from a probability for each cell.

    A pair whose source has no word, not even the empty one, is left out, as EM leaves it out.
    """
    shares = np.empty(len(pairs.target.tokens))
    source_lengths = pairs.source.lengths[pairs.occurrences.tokens]
    pairs.sweep(_expect, probabilities.copy(), shares)
    inverses = (shares * source_lengths)[source_lengths > 0]
    return 0.0 - float(np.log(inverses).sum()) if inverses.all() else -np.inf


def run_em(run_rounds: Callable[[int], None], probabilities: np.ndarray, iterations: int | None) -> None:
    """Run EM for some iterations or, with None, until it converges.

    `run_rounds(n)` must update `probabilities` in place n times.
    """
    if iterations is not None:
        if iterations < 0:
            raise InputError(f"EM cannot run {iterations} times. Give a number of iterations from 0 up.")
        run_rounds(iterations)
        return
    for _ in range(MAX_ROUNDS):
        changes = probabilities.copy()
        run_rounds(1)
        changes -= probabilities
        if np.abs(changes, out=changes).max(initial=0) < TOLERANCE:
            return


def _run_rounds(pairs: Pairs, probabilities: np.ndarray, count: int) -> None:
    for _ in range(count):
        pairs.sweep(_expect, probabilities, np.empty(0))
        _maximise(probabilities, pairs.cells.tokens, np.zeros(pairs.words))


def fit_model1(pairs: Pairs, iterations: int | None, empty_word: bool) -> TranslationTable:
    """Train Model 1 on the CPU, on pairs that are already indexed. See `cemt.ops.train_model1`."""
    targets = max(int(np.count_nonzero(pairs.occurrences.lengths)), 1)
    table = TranslationTable(pairs.cells, np.full(len(pairs.cells.tokens), 1 / targets))
    if not empty_word:
        _maximise(table.probabilities, pairs.cells.tokens, np.zeros(pairs.words))
    run_em(partial(_run_rounds, pairs, table.probabilities), table.probabilities, iterations)
    return table
