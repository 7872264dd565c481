"""Best word alignments, by Model 1 with a preference for the diagonal (Dyer et al., 2013).

Target word j of m comes from the empty word with probability EMPTY. Otherwise it comes from source word
i of n in proportion to exp(-tension · |i/n - j/m|), counting from 1. That weight is the lesser of two
products of e^(±tension · i/n) and e^(∓tension · j/m), so one short table for each sentence length serves
every pair, and no exponential is taken for a pair of words.
"""

from dataclasses import dataclass

import numpy as np

from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.model1 import Pairs, close_row, fit_model1, open_row, run_em
from cemt.ops.ragged import Ragged, Rows, row_of

EMPTY = 0.08
PRIOR = 0.01  # The Dirichlet prior on translations. It keeps a rare word from explaining its whole sentence.
TENSION = 4.0  # at the start; EM fits it
MIN_TENSION, MAX_TENSION = 0.1, 10.0  # Above that, swapped neighbours lose their links.

# A table with a row (i/n, e^(tension · i/n), e^(-tension · i/n)) for each position i of each sentence
# length n that occurs, and for each n the index of its first row.
Ramps = tuple[np.ndarray, np.ndarray]


def _ramps(pairs: Pairs, tension: float) -> Ramps:
    used = np.bincount(np.concatenate([pairs.source.lengths - 1, pairs.target.lengths])) > 0
    lengths = Ragged.numbering(used * np.arange(len(used)))
    relative = (lengths.positions + 1) / lengths.rows
    return np.stack(
        [relative, np.exp(tension * relative), np.exp(-tension * relative)], axis=1
    ), lengths.offsets


@inline
def _nearness(ramps: np.ndarray, i: int, j: int) -> tuple[float, float]:
    """Return the distance from the diagonal and its weight, for two positions given as rows of the ramps."""
    a, b = np.uint64(i), np.uint64(j)
    return abs(ramps[a, 0] - ramps[b, 0]), min(ramps[a, 1] * ramps[b, 2], ramps[a, 2] * ramps[b, 1])


@inline
def _expect_occurrence(
    sentence: np.ndarray, row: np.ndarray, shares: np.ndarray, ramps: Ramps, j: int
) -> tuple[float, float]:
    """Run the E-step for one occurrence of a target word, adding to `shares` for each source word.

    Return the slope and the curvature of the log-likelihood with respect to the tension.
    """
    empty = sentence[0]
    words = sentence[1:]
    first = ramps[1][len(sentence) - 1]
    if not len(words):
        shares[empty] += 1.0 / row[empty]
        return 0.0, 0.0
    weights = distances = squares = total = weighted_distance = 0.0
    for i in range(len(words)):
        distance, weight = _nearness(ramps[0], first + i, j)
        joint = weight * row[np.uint32(words[i])]
        weights = weights + weight
        distances = distances + weight * distance
        squares = squares + weight * distance**2
        total += joint
        weighted_distance += joint * distance
    odds = weights * (EMPTY / (1 - EMPTY))
    scale = 1.0 / (total + odds * row[empty])
    mean = distances / weights
    shares[empty] += scale * odds
    for i in range(len(words)):
        shares[np.uint32(words[i])] += scale * _nearness(ramps[0], first + i, j)[1]
    return scale * (total * mean - weighted_distance), scale * total * (squares / weights - mean**2)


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
    ramps: Ramps,
    ramp_rows: np.ndarray,
    derivatives: np.ndarray,
) -> None:
    """Replace the probabilities in `table` by expected counts. `ramp_rows` has a row for each occurrence."""
    for target in range(start, stop):
        words, probabilities = row_of(cells, target), row_of((table, cells[1]), target)
        open_row(words, probabilities, row, shares)
        for occurrence in range(occurrences[1][target], occurrences[1][target + 1]):
            sentence = row_of(source, occurrences[0][occurrence])
            slope, curvature = _expect_occurrence(sentence, row, shares, ramps, ramp_rows[occurrence])
            derivatives[target, 0] += slope
            derivatives[target, 1] += curvature
        close_row(words, probabilities, shares)


@inline
def _exp_digamma(x: float) -> float:
    """Return e^ψ(x) to seven digits: four steps of ψ(x) = ψ(x + 1) - 1/x as one fraction, then a series."""
    u, z = x * (x + 3.0), x + 3.5
    w = 1.0 / (z * z)
    series = z * (1.0 + w * (1 / 24 - w * (37 / 5760 - w * (10313 / 2903040))))
    return series * np.exp(-(2.0 * x + 3.0) * (2.0 * u + 2.0) / (u * (u + 2.0)))


@kernel
def _source_scales(counts: np.ndarray, sources: np.ndarray, scales: np.ndarray) -> None:
    """Write 1 / e^ψ(total count) for each source word into `scales`, which must hold zeros on entry."""
    for cell in range(len(counts)):
        scales[np.uint32(sources[cell])] += counts[cell] + PRIOR
    for word in range(len(scales)):
        scales[word] = 1.0 / _exp_digamma(max(scales[word], PRIOR))


@kernel
def _maximise(table: np.ndarray, sources: np.ndarray, scales: np.ndarray) -> None:
    """Run the M-step of variational Bayes, which takes about a half from each count."""
    for cell in range(len(table)):
        table[cell] = _exp_digamma(table[cell] + PRIOR) * scales[np.uint32(sources[cell])]


@inline
def _best_position(sentence: np.ndarray, row: np.ndarray, ramps: Ramps, j: int, diagonal: bool) -> int:
    """Return the likeliest source position, or -1. Ties go to the nearest to the diagonal, then the first."""
    words = sentence[1:]
    first = ramps[1][len(sentence) - 1]
    best, best_joint, nearest, weights = -1, 0.0, 0.0, 0.0
    for i in range(len(words)):
        distance, weight = _nearness(ramps[0], first + i, j)
        joint = weight * row[np.uint32(words[i])]
        weights += weight
        if joint > best_joint or (joint == best_joint and distance < nearest):
            best, best_joint, nearest = i, joint, distance
    odds = weights * (EMPTY / (1 - EMPTY)) if diagonal else 1.0
    return best if best_joint >= odds * row[sentence[0]] else -1


@kernel
def _choose(
    start: int,
    stop: int,
    source: Rows,
    occurrences: Rows,
    cells: Rows,
    table: np.ndarray,
    row: np.ndarray,
    shares: np.ndarray,
    ramps: Ramps,
    ramp_rows: np.ndarray,
    diagonal: bool,
    chosen: np.ndarray,
) -> None:
    """Write the likeliest source position of each occurrence of the target words `start:stop` to `chosen`."""
    for target in range(start, stop):
        open_row(row_of(cells, target), row_of((table, cells[1]), target), row, shares)
        for occurrence in range(occurrences[1][target], occurrences[1][target + 1]):
            sentence = row_of(source, occurrences[0][occurrence])
            chosen[occurrence] = _best_position(sentence, row, ramps, ramp_rows[occurrence], diagonal)


@dataclass(eq=False)
class DiagonalModel:
    """Translation probabilities and a tension, for sentence pairs that have an empty word."""

    pairs: Pairs
    probabilities: np.ndarray  # one for each cell
    tension: float = TENSION

    @classmethod
    def fit(cls, pairs: Pairs, iterations: int | None) -> "DiagonalModel":
        """Train a model by EM from a uniform start, for some iterations or, with None, until it converges."""
        model = cls(pairs, np.ones(len(pairs.cells.tokens)))
        run_em(model.improve, model.probabilities, iterations)
        return model

    def improve(self, rounds: int) -> None:
        """Run some rounds of EM. Each also moves the tension by one step of Newton's method."""
        ramp_rows = _ramp_rows(self.pairs)
        for _ in range(rounds):
            derivatives = np.zeros((len(self.pairs.cells), 2))
            self.pairs.sweep(
                _expect, self.probabilities, _ramps(self.pairs, self.tension), ramp_rows, derivatives
            )
            self._maximise()
            slope, curvature = derivatives.sum(axis=0)
            if curvature > 1e-9:
                self.tension = float(np.clip(self.tension + slope / curvature, MIN_TENSION, MAX_TENSION))

    def _maximise(self) -> None:
        cells = self.pairs.cells
        scales = np.zeros(self.pairs.words)
        _source_scales(self.probabilities, cells.tokens, scales)

        def part(start: int, stop: int) -> None:
            cell_range = slice(cells.offsets[start], cells.offsets[stop])
            _maximise(self.probabilities[cell_range], cells.tokens[cell_range], scales)

        in_parallel(part, 10 * cells.lengths)


def _ramp_rows(pairs: Pairs) -> np.ndarray:
    """Return each occurrence's row in the ramps."""
    return _ramps(pairs, 0.0)[1][pairs.target.lengths][pairs.occurrences.tokens] + pairs.positions


def best_alignment(
    source: Ragged, target: Ragged, iterations: int | None = 5, diagonal: bool = True
) -> Ragged:
    """Return each target word's source position, or -1 for the empty word. An iteration takes O(Σ mn).

    Without `diagonal` the model is plain Model 1.
    """
    pairs = Pairs.of(source, target, int(source.tokens.max(initial=0)) + 1)
    if diagonal:
        model = DiagonalModel.fit(pairs, iterations)
    else:
        model = DiagonalModel(pairs, fit_model1(pairs, iterations, empty_word=True).probabilities, 0.0)
    chosen, positions = np.empty_like(target.tokens), np.empty_like(target.tokens)
    pairs.sweep(
        _choose, model.probabilities, _ramps(pairs, model.tension), _ramp_rows(pairs), diagonal, chosen
    )
    positions[target.offsets[pairs.occurrences.tokens] + pairs.positions] = chosen
    return Ragged(positions, target.offsets)
