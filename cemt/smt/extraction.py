"""Extracting and scoring phrase pairs from word alignments (Koehn, Och and Marcu, 2003).

An instance is one occurrence of a phrase pair in the corpus.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from cemt.ops.hashing import distinct, pair
from cemt.ops.ngrams import Ngrams, count_ngrams
from cemt.ops.ragged import Ragged, offsets_of, ranges
from cemt.smt.options import Phrases
from cemt.smt.scores import JUMP, MONOTONE, PHRASE_SCORES, SWAP

_DISCOUNT = 0.75  # taken from each pair's count
_ORIENTATION_PRIOR = 1.5  # the weight, in instances, of the whole corpus' distribution of orientations
_BLOCK = 1 << 16  # pairs that are written out at once


@dataclass(frozen=True, eq=False)
class Side:
    """One language of an aligned bitext. Word positions run on through all the sentences."""

    sentences: Ragged
    vocabulary_size: int
    linked: np.ndarray  # the position of each link's word on this side

    @cached_property
    def link_counts(self) -> np.ndarray:
        """How many links each word has."""
        return np.bincount(self.linked, minlength=len(self.sentences.tokens))

    def link_range(self, other: "Side") -> tuple[np.ndarray, np.ndarray]:
        """Return the first and last position that each word is linked to. If it has no link, first > last."""
        first, last = (
            np.full(len(self.link_counts), len(other.link_counts)),
            np.full(len(self.link_counts), -2),
        )
        np.minimum.at(first, self.linked, other.linked)
        np.maximum.at(last, self.linked, other.linked)
        return first, last

    def lexical_logprobs(self, other: "Side") -> np.ndarray:
        """Return the log of each word's mean probability given its linked words, or given the empty word."""
        words, other_words = self.sentences.tokens[self.linked], other.sentences.tokens[other.linked]
        pairs, _ = distinct(pair(words, other_words))
        totals = np.bincount(other.sentences.tokens, np.maximum(other.link_counts, 1))
        sums = np.bincount(
            self.linked, np.bincount(pairs)[pairs] / totals[other_words], len(self.link_counts)
        )
        unlinked = self.sentences.tokens[self.link_counts == 0]
        sums = sums.astype(float) / np.maximum(self.link_counts, 1)
        sums[self.link_counts == 0] = np.bincount(unlinked)[unlinked] / max(len(unlinked), 1)
        return np.log(sums)


@dataclass(frozen=True, eq=False)
class _Spans:
    """Ranges of words on one side."""

    starts: np.ndarray
    lengths: np.ndarray

    def take(self, rows: np.ndarray) -> "_Spans":
        return _Spans(self.starts[rows], self.lengths[rows])

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Sum the words' values over each span."""
        sums = np.append(0, np.cumsum(values))
        return sums[self.starts + self.lengths] - sums[self.starts]

    def nodes(self, side: Side, longest: int) -> tuple[Ngrams, np.ndarray]:
        """Return a trie of the side's phrases, and the node of each span."""
        ngrams, _, nodes = count_ngrams(side.sentences, side.vocabulary_size, longest)
        return ngrams, np.stack(nodes)[self.lengths - 1, self.starts]


def consistent_pairs(source: Side, target: Side, longest: int) -> Iterator[np.ndarray]:
    """Yield the span pairs that are consistent with the alignment: they have links, and none leaves them.

    Each array is [4, pairs]: source start, source length, target start and target length. The shortest target
    span that holds all links of a source span has no other links if both spans have equally many. It may then
    grow over unlinked words.
    """
    first, last = source.link_range(target)
    links_before = offsets_of(target.link_counts)
    starts = np.arange(len(first))
    low, high = first, last  # the target positions that each source span is linked to
    links = np.zeros(len(first), np.int64)
    for length in range(1, longest + 1):
        fits = source.sentences.remaining[starts] >= length
        starts = starts[fits]
        word = starts + length - 1
        low, high = np.minimum(low[fits], first[word]), np.maximum(high[fits], last[word])
        links = links[fits] + source.link_counts[word]
        rows = np.flatnonzero((links > 0) & (high - low < longest))
        for left, right in product(range(longest), repeat=2):
            pairs = rows[high[rows] - low[rows] + left + right < longest]
            pairs = pairs[
                (target.sentences.positions[low[pairs]] >= left)
                & (target.sentences.remaining[high[pairs]] > right)
            ]
            pairs = pairs[
                links_before[high[pairs] + right + 1] - links_before[low[pairs] - left] == links[pairs]
            ]
            width = high[pairs] - low[pairs] + left + right + 1
            yield np.stack(
                [starts[pairs], np.full(len(pairs), length), low[pairs] - left, width], dtype=np.int32
            )


def _instances(source: Side, target: Side, longest: int) -> tuple[_Spans, _Spans]:
    """Return the source spans and the target spans of all instances.

    A word that is never a phrase by itself is paired with each word it is linked to, so that the decoder need
    not copy it as unknown.
    """
    spans = np.concatenate(list(consistent_pairs(source, target, longest)), axis=1)
    is_phrase = np.zeros(source.vocabulary_size, bool)
    is_phrase[source.sentences.tokens[spans[0, spans[1] == 1]]] = True
    extra_links = np.flatnonzero(~is_phrase[source.sentences.tokens[source.linked]])
    ones = np.ones_like(extra_links)
    spans = np.concatenate(
        [spans, [source.linked[extra_links], ones, target.linked[extra_links], ones]], 1, dtype=np.int32
    )
    return _Spans(*spans[:2]), _Spans(*spans[2:])


def _orientations(
    source: Side,
    target: Side,
    sources: _Spans,
    targets: _Spans,
    pairs: np.ndarray,
    link_range: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """Return each pair's log-probabilities of orientation, as an array of [pairs, ORIENTATION_SCORES].

    An instance's orientations follow from the links of the target words just before and after it.
    """
    first, last = (np.append(ends, -2).astype(np.int32) for ends in link_range)
    before, after = targets.starts - 1, targets.starts + targets.lengths
    stop = sources.starts + sources.lengths
    starts_sentence = target.sentences.positions[targets.starts] == 0
    ends_sentence = target.sentences.remaining[after - 1] == 1
    directions = (
        (
            starts_sentence,
            source.sentences.positions[sources.starts] == 0,
            last[before] == sources.starts - 1,
            first[before] == stop,
        ),
        (
            ends_sentence,
            source.sentences.remaining[stop - 1] == 1,
            first[after] == stop,
            last[after] == sources.starts - 1,
        ),
    )
    counts = np.bincount(pairs)
    logprobs = np.empty((len(counts), 2, 3), np.float32)
    for side, (at_edge, at_source_edge, follows, precedes) in enumerate(directions):
        cases = [at_edge & at_source_edge, at_edge, follows, precedes]
        orientations = np.select(cases, np.array([MONOTONE, JUMP, MONOTONE, SWAP], np.int8), JUMP)
        for orientation in MONOTONE, SWAP, JUMP:
            observed = np.bincount(pairs[orientations == orientation], minlength=len(counts))
            prior = _ORIENTATION_PRIOR * (observed.sum() + 1) / (len(pairs) + 3)
            logprobs[:, side, orientation] = np.log((observed + prior) / (counts + _ORIENTATION_PRIOR))
    return logprobs.reshape(-1, 6)


def _conditional(counts: np.ndarray, phrases: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    """Return each pair's log P(phrase | condition), with Kneser-Ney smoothing (Foster et al., 2006)."""
    backoff = (
        _DISCOUNT * np.bincount(conditions)[conditions] * np.bincount(phrases)[phrases] / max(len(phrases), 1)
    )
    return np.log((counts - _DISCOUNT + backoff) / np.bincount(conditions, counts)[conditions])


def _best_instances(pairs: np.ndarray, first: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the instance of each pair that has the highest score."""
    best = np.full(len(first), -np.inf)
    np.maximum.at(best, pairs, scores)
    winners = np.flatnonzero(scores == best[pairs])
    chosen = first.astype(np.int32)
    chosen[pairs[winners]] = winners
    return chosen


def _target_phrases(
    target: Side, sources: _Spans, targets: _Spans, first_links: np.ndarray
) -> tuple[Ragged, np.ndarray]:
    """Return the target phrases, and the position in its source phrase of each word's first link, or -1."""
    offsets = offsets_of(targets.lengths)
    tokens, links = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int16)
    for start in range(0, len(sources.starts), _BLOCK):
        rows = slice(start, start + _BLOCK)
        lengths = targets.lengths[rows]
        out = slice(offsets[start], offsets[start : start + _BLOCK + 1][-1])
        positions = ranges(targets.starts[rows], lengths)
        within = (first_links[positions] - sources.starts[rows].repeat(lengths)).clip(
            0, sources.lengths[rows].repeat(lengths) - 1
        )
        tokens[out] = target.sentences.tokens[positions]
        links[out] = np.where(target.link_counts[positions], within, -1)
    return Ragged(tokens, offsets), links


def extract(source: Side, target: Side, longest: int) -> tuple[Ngrams, np.ndarray, Phrases]:
    """Extract the distinct phrase pairs. Return a trie of source phrases, and each pair's node and target.

    A pair has the links of its instance with the best lexical scores. Arrays of all pairs are most of the
    memory of training, so their types are small, and each score is stored as soon as it is known.
    """
    source_spans, target_spans = _instances(source, target, longest)
    ngrams, sources = source_spans.nodes(source, longest)
    _, targets = target_spans.nodes(target, longest)
    pairs, chosen = distinct(pair(sources, targets))
    backward, forward = source.lexical_logprobs(target), target.lexical_logprobs(source)
    link_range = target.link_range(source)
    chosen = _best_instances(pairs, chosen, source_spans.sum(backward) + target_spans.sum(forward))
    orientations = _orientations(source, target, source_spans, target_spans, pairs, link_range)
    counts = np.bincount(pairs)
    source_spans, target_spans = source_spans.take(chosen), target_spans.take(chosen)
    sources, targets = sources[chosen], targets[chosen]
    phrases = Phrases.of(*_target_phrases(target, source_spans, target_spans, link_range[0]), orientations)
    score = dict(zip(PHRASE_SCORES, phrases.scores.T, strict=True))
    score["source_given_target"][:] = _conditional(counts, sources, targets)
    score["target_given_source"][:] = _conditional(counts, targets, sources)
    score["lexical_source_given_target"][:] = source_spans.sum(backward)
    score["lexical_target_given_source"][:] = target_spans.sum(forward)
    score["rare"][:] = 1 / counts
    score["unlinked_source"][:] = source_spans.sum(source.link_counts == 0)
    score["unlinked_target"][:] = target_spans.sum(target.link_counts == 0)
    return ngrams, sources, phrases
