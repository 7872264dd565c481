"""Running the search on many sentences, and collecting the words and scores of the best translations."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemt.errors import InputError
from cemt.ops.hashing import pair
from cemt.ops.launch import in_parallel, kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of
from cemt.resources import LanguageModel
from cemt.resources.kneser_ney import END, UNKNOWN
from cemt.smt.options import Options, Phrases
from cemt.smt.paths import best_paths
from cemt.smt.scores import ORIENTATION_SCORES, PHRASE_SCORES, SCORE_NAMES, Weights, weight_vector
from cemt.smt.search import EDGE, MAX_WINDOW, STATISTICS, Choices, search

MAX_BEAM = 100_000
MAX_EDGES = 10_000_000  # of one sentence's lattice, and of its paths
_LN10 = np.log(10)


@dataclass(frozen=True)
class Search:
    """The settings of the search.

    Attributes:
        beam: how many partial translations are scored for each number of source words covered.
        window: a phrase may skip source words only if it ends within so many words of the first one
            skipped. 0 keeps the source's order.
    """

    beam: int = 100
    window: int = 6

    def __post_init__(self) -> None:
        are_integers = isinstance(self.beam, int) and isinstance(self.window, int)
        if not are_integers or not 1 <= self.beam <= MAX_BEAM or not 0 <= self.window <= MAX_WINDOW:
            raise InputError(
                f"Give whole numbers: a beam from 1 to {MAX_BEAM:,}, and a window from 0 to {MAX_WINDOW}."
            )

    def max_words(self, count: int) -> int:
        """Return the most words that a sentence may have, for N-best lists of `count` hypotheses."""
        return MAX_EDGES // max(self.beam, count)


@dataclass(frozen=True, eq=False)
class Derivations:
    """The best translations of some sentences, each as the sequence of options that produced it.

    The last step of a translation is the option for the end of the sentence.
    """

    options: Options  # those that `decode` was given, then an end for each sentence
    lists: Ragged  # each sentence's hypotheses
    steps: Ragged  # each hypothesis' options
    edges: np.ndarray  # the lattice edge of each step
    totals: np.ndarray  # each hypothesis' weighted score
    search_counts: np.ndarray  # [sentences, STATISTICS]
    option_scores: Mapping[str, np.ndarray]  # the further scores that `decode` was given

    @cached_property
    def phrases(self) -> Ragged:
        """Each hypothesis' options, without the end."""
        return self.steps.filter(self.steps.tokens < len(self.options) - len(self.lists))

    @cached_property
    def word_indices(self) -> Ragged:
        """Each hypothesis' words, as indices into the words of all the options."""
        words, indices = self.options.phrases.words.take_with_indices(self.phrases.tokens)
        return Ragged(indices, words.offsets[self.phrases.offsets])

    @cached_property
    def words(self) -> Ragged:
        """Each hypothesis' word ids."""
        return self.word_indices.map_ids(self.options.phrases.words.tokens)

    def scores(self) -> dict[str, np.ndarray]:
        """Return the hypotheses' unweighted scores, by name."""
        phrases = self.options.phrases
        steps = self.steps.tokens
        orientations = self.edges["orientation"]
        scores = np.zeros((len(self.steps), len(SCORE_NAMES)))
        _sum_phrase_scores(self.steps.arrays, phrases.scores, scores)
        # A first step follows another hypothesis' end, whose orientation scores are all 0.
        previous_steps = np.roll(steps, 1)
        for column, options, orientation in (0, steps, orientations), (3, previous_steps, orientations + 3):
            cells = self.steps.rows * 3 + orientations
            sums = np.bincount(cells, phrases.orientations[options, orientation], 3 * len(scores))
            scores[:, len(PHRASE_SCORES) + column :][:, :3] = sums.reshape(-1, 3)
        scores[:, SCORE_NAMES.index("distortion")] = self.steps.sum(self.edges["jump"])
        scores[:, SCORE_NAMES.index("lm")] = _LN10 * self.steps.sum(self.edges["lm"])
        further = {
            name: self.phrases.sum(values[self.phrases.tokens]) for name, values in self.option_scores.items()
        }
        return dict(zip(SCORE_NAMES, scores.T, strict=True)) | further

    def statistics(self) -> dict[str, np.ndarray]:
        """Return, for each hypothesis, the counts of its sentence's search and its greatest lag.

        The lag is how far a partial translation was behind the best of its stack, and so how near to pruning.
        """
        counts = {
            name: self.lists.spread(column)
            for name, column in zip(STATISTICS, self.search_counts.T, strict=True)
        }
        return counts | {"lag": -self.steps.min(-self.edges["lag"]) + 0.0}


@kernel
def _sum_phrase_scores(steps: Rows, scores: np.ndarray, sums: np.ndarray) -> None:
    """Add the scores of each hypothesis' options to its row of `sums`."""
    for hypothesis in range(len(sums)):
        for option in row_of(steps, hypothesis):
            for column in range(scores.shape[1]):
                sums[hypothesis, column] += scores[option, column]


def _lm_words(words: Ragged, lm: LanguageModel) -> Rows:
    """Return the words with `UNKNOWN` in place of each id that the language model lacks."""
    return np.where(words.tokens < len(lm.vocabulary), words.tokens, np.int32(UNKNOWN)), words.offsets


def estimates(phrases: Phrases, lm: LanguageModel, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    """Return each phrase's weighted score, without and with its language model score out of context."""
    scores = np.einsum("ij,j", phrases.scores, weight_vector(weights, PHRASE_SCORES))
    logprobs = lm.phrase_logprobs(Ragged(*_lm_words(phrases.words, lm)))
    return scores, scores + weights.get("lm", 0.0) * _LN10 * logprobs


def _choices(
    options: Options, starts: np.ndarray, lm: LanguageModel, weights: Weights, bonuses: np.ndarray
) -> tuple[Choices, np.ndarray]:
    """Weight the options and sort them by span, best first. Also return the original index of each.

    `starts` are the options' first source words, where the end of each sentence counts as a word.
    `bonuses` are added to the options' scores.
    """
    scores, estimated = (values + bonuses for values in estimates(options.phrases, lm, weights))
    keys = pair(starts, options.lengths)
    order = np.lexsort((-estimated, keys))
    span_starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    words = options.phrases.words.take(order)
    return Choices(
        offsets_of(np.bincount(starts[order[span_starts]])),
        options.lengths[order[span_starts]],
        np.append(span_starts, len(order)),
        _lm_words(words, lm),
        words.tokens,
        scores[order],
        estimated[order],
        options.phrases.orientations.take(order, 0) * weight_vector(weights, ORIENTATION_SCORES),
        weights.get("lm", 0.0) * _LN10,
        float(weights.get("distortion", 0.0)),
    ), order


def decode(
    offsets: np.ndarray,
    options: Options,
    lm: LanguageModel,
    weights: Weights,
    settings: Search,
    count: int = 1,
    option_scores: Mapping[str, np.ndarray] | None = None,
) -> Derivations:
    """Return up to `count` distinct translations of each sentence, best first.

    `offsets` divide the source words into sentences. Each source word must have a one-word option, or lie in
    a span that no other overlaps. Target words are the language model's ids, or higher for words it lacks.
    `option_scores` are further scores, by name, with a value for each option.
    """
    sentences = len(offsets) - 1
    lengths = np.diff(offsets) + 1  # with the end of the sentence
    end_marks = Ragged(np.full(sentences, END, np.int32), np.arange(sentences + 1))
    ends = Options(offsets[1:], np.ones(sentences, np.int64), Phrases.of(end_marks, words=0, phrases=0))
    bounds = offsets_of(lengths)
    earlier_ends = np.searchsorted(offsets, options.starts, "right") - 1
    starts = np.append(options.starts + earlier_ends, bounds[1:] - 1)
    bonuses = np.zeros(len(starts))
    for name, values in (option_scores or {}).items():
        bonuses[: len(options)] += weights.get(name, 0.0) * values
    options = Options.join([options, ends])
    choices, order = _choices(options, starts, lm, weights, bonuses)
    model = lm.automaton

    def decode_one(sentence: int) -> tuple[np.ndarray, ...]:
        spans = choices.spans[bounds[sentence] : bounds[sentence + 1] + 1]
        lattice = search(choices, model, spans, settings.beam, settings.window)
        return *best_paths(lattice, (choices.identities, choices.words[1]), count), lattice.statistics

    parts = in_parallel(
        lambda *part: list(map(decode_one, range(*part))), 500 * (settings.beam + count) * lengths
    )
    edges, steps, totals, counts = zip(*(result for part in parts for result in part), strict=True)
    joined = np.concatenate([sentence_edges.view(np.uint8) for sentence_edges in edges]).view(EDGE)
    return Derivations(
        options,
        Ragged.numbering(list(map(len, totals))),
        Ragged(order[joined["option"]], offsets_of(np.concatenate(steps))),
        joined,
        np.concatenate(totals),
        np.stack(counts),
        option_scores or {},
    )
