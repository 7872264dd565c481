"""Extracting and scoring phrase pairs from word alignments (Koehn, Och and Marcu, 2003).

An instance is one occurrence of a phrase pair in the corpus.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from cemt.ops.hashing import distinct, pair
from cemt.ops.ngrams import Ngrams, build_ngrams, count_ngrams
from cemt.ops.ragged import Ragged, group_sizes, offsets_of, ranges
from cemt.smt.options import Phrases
from cemt.smt.scores import JUMP, MONOTONE, PHRASE_SCORES, SWAP

_DISCOUNT = 0.75  # taken from each pair's count
_ORIENTATION_PRIOR = 1.5  # the weight, in instances, of the whole corpus' distribution of orientations
LARGE_TEXT = 1_000_000  # source words. From so many on, a long source phrase must occur more than once.
BLOCK = 1 << 16  # pairs that are written out at once


@dataclass(frozen=True, eq=False)
class Side:
    """One language of an aligned bitext. Word positions run on through all the sentences."""

    sentences: Ragged
    vocabulary_size: int
    linked: np.ndarray  # int32: the position of each link's word on this side

    @cached_property
    def link_counts(self) -> np.ndarray:
        """How many links each word has."""
        return group_sizes(self.linked, len(self.sentences.tokens))

    @cached_property
    def positions(self) -> np.ndarray:
        """Each word's position in its sentence, as `Ragged.positions` but in 16 bits."""
        return replace(self.sentences).positions.astype(np.int16)

    @cached_property
    def remaining(self) -> np.ndarray:
        """How many words remain in the sentence at each, as `Ragged.remaining` but in 16 bits."""
        return replace(self.sentences).remaining.astype(np.int16)

    def link_range(self, other: "Side") -> tuple[np.ndarray, np.ndarray]:
        """Return the first and last position that each word is linked to. If it has no link, first > last."""
        first, last = (
            np.full(len(self.link_counts), len(other.link_counts), np.int32),
            np.full(len(self.link_counts), -2, np.int32),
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

    def sum(self, running_sums: np.ndarray) -> np.ndarray:
        """Sum the words' values over each span, given the sum of those before each word."""
        return running_sums[self.starts + self.lengths] - running_sums[self.starts]

    def nodes(self, nodes: Sequence[np.ndarray]) -> np.ndarray:
        """Return each span's node in a trie, given by length the node of the phrase at each word."""
        found = np.empty(len(self.starts), np.int32)
        for length, nodes_of_length in enumerate(nodes, 1):
            rows = self.lengths == length
            found[rows] = nodes_of_length[self.starts[rows]]
        return found


def consistent_pairs(source: Side, target: Side, longest: int) -> Iterator[np.ndarray]:
    """Yield the span pairs that are consistent with the alignment: they have links, and none leaves them.

    Each array is [4, pairs]: source start, source length, target start and target length. The shortest target
    span that holds all links of a source span has no other links if both spans have equally many. It may then
    grow over unlinked words.
    """
    first, last = source.link_range(target)
    links_before = offsets_of(target.link_counts)
    starts = np.arange(len(first), dtype=np.int32)
    low, high = first, last  # the target positions that each source span is linked to
    links = np.zeros(len(first), np.int32)
    for length in range(1, longest + 1):
        fits = source.remaining[starts] >= length
        starts = starts[fits]
        word = starts + length - 1
        low, high = np.minimum(low[fits], first[word]), np.maximum(high[fits], last[word])
        links = links[fits] + source.link_counts[word]
        rows = np.flatnonzero((links > 0) & (high - low < longest))
        for left, right in product(range(longest), repeat=2):
            pairs = rows[high[rows] - low[rows] + left + right < longest]
            pairs = pairs[(target.positions[low[pairs]] >= left) & (target.remaining[high[pairs]] > right)]
            pairs = pairs[
                links_before[high[pairs] + right + 1] - links_before[low[pairs] - left] == links[pairs]
            ]
            width = high[pairs] - low[pairs] + left + right + 1
            yield np.stack(
                [starts[pairs], np.full(len(pairs), length), low[pairs] - left, width], dtype=np.int32
            )


def _source_phrases(source: Side, longest: int) -> tuple[Ngrams, list[np.ndarray]]:
    """Return the trie of the source phrases that may be extracted, and by length the node at each word or -1.

    In a large text, phrases of three words or more that occur once are left out. They would be most of the
    table, and their shorter parts translate as well (Johnson et al., 2007).
    """
    words = source.sentences
    max_lengths = np.minimum(source.remaining, longest)
    if len(words.tokens) >= LARGE_TEXT:
        _, counts, nodes = count_ngrams(words, source.vocabulary_size, longest)
        for length in range(3, longest + 1):
            max_lengths[(counts[nodes[length - 1]] == 1) & (max_lengths >= length)] = length - 1
    starts = np.arange(len(words.tokens), dtype=np.int32)
    ngrams, _, nodes = build_ngrams(source.vocabulary_size, words.tokens, starts, max_lengths, longest)
    return ngrams, nodes


def _instances(source: Side, target: Side, longest: int) -> tuple[Ngrams, np.ndarray, _Spans, _Spans]:
    """Return the trie of source phrases, and each instance's node in it, source span and target span.

    A word that is never a phrase by itself is paired with each word it is linked to, so that the decoder need
    not copy it as unknown.
    """
    ngrams, nodes = _source_phrases(source, longest)
    parts = [
        pairs[:, nodes[pairs[1, 0] - 1][pairs[0]] >= 0]
        for pairs in consistent_pairs(source, target, longest)
        if pairs.size
    ]
    is_phrase = np.zeros(source.vocabulary_size, bool)
    for starts, lengths, _, _ in parts:
        is_phrase[source.sentences.tokens[starts[lengths == 1]]] = True
    extra_links = np.flatnonzero(~is_phrase[source.sentences.tokens[source.linked]])
    ones = np.ones_like(extra_links)
    parts.append(np.stack([source.linked[extra_links], ones, target.linked[extra_links], ones]))
    columns = [
        np.concatenate([part[row] for part in parts], dtype=dtype)
        for row, dtype in enumerate([np.int32, np.int8] * 2)
    ]
    sources = _Spans(*columns[:2])
    return ngrams, sources.nodes(nodes), sources, _Spans(*columns[2:])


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
    first, last = (np.append(ends, np.int32(-2)) for ends in link_range)
    before, after = targets.starts - 1, targets.starts + targets.lengths
    stop = sources.starts + sources.lengths
    starts_sentence = target.positions[targets.starts] == 0
    ends_sentence = target.remaining[after - 1] == 1
    directions = (
        (
            starts_sentence,
            source.positions[sources.starts] == 0,
            last[before] == sources.starts - 1,
            first[before] == stop,
        ),
        (
            ends_sentence,
            source.remaining[stop - 1] == 1,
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
            observed = group_sizes(pairs[orientations == orientation], len(counts))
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


@dataclass(frozen=True, eq=False)
class PhrasePairs:
    """The distinct phrase pairs of a corpus, each as one of its instances.

    That takes half the memory of their words and scores, which `phrases` writes out for those that are kept.
    """

    ngrams: Ngrams  # the trie of source phrases
    nodes: np.ndarray  # each pair's in that trie
    sources: _Spans
    targets: _Spans
    orientations: np.ndarray
    scores: Mapping[str, np.ndarray]  # of each pair
    running_sums: Mapping[str, tuple[str, np.ndarray]]  # of scores that sum over the words of one side
    target_words: np.ndarray  # of the corpus
    first_links: np.ndarray  # each target word's first source position, or -1

    def __len__(self) -> int:
        return len(self.nodes)

    def phrases(self, rows: np.ndarray) -> Phrases:
        """Return the target phrases of some pairs, with their links and scores."""
        offsets = offsets_of(self.targets.lengths[rows])
        words, links = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int16)
        scores = np.empty((len(rows), len(PHRASE_SCORES)), np.float32)
        for start in range(0, len(rows), BLOCK):
            block = self._block(rows[start : start + BLOCK])
            out = slice(offsets[start], offsets[start + len(block)])
            words[out], links[out], scores[start : start + BLOCK] = (
                block.words.tokens,
                block.links,
                block.scores,
            )
        return Phrases(Ragged(words, offsets), links, scores, self.orientations[rows])

    def _block(self, rows: np.ndarray) -> Phrases:
        spans = {"source": self.sources.take(rows), "target": self.targets.take(rows)}
        sources, targets = spans.values()
        positions = ranges(targets.starts, targets.lengths)
        words = Ragged(self.target_words[positions], offsets_of(targets.lengths))
        within = (self.first_links[positions] - words.spread(sources.starts)).clip(
            0, words.spread(sources.lengths) - 1
        )
        scores = {name: values[rows] for name, values in self.scores.items()}
        scores |= {name: spans[side].sum(sums) for name, (side, sums) in self.running_sums.items()}
        return Phrases.of(words, np.where(self.first_links[positions] >= 0, within, -1), 0.0, **scores)


def extract(source: Side, target: Side, longest: int) -> PhrasePairs:
    """Extract the distinct phrase pairs. Each has the links of its instance with the best lexical scores."""
    ngrams, sources, source_spans, target_spans = _instances(source, target, longest)
    targets = target_spans.nodes(count_ngrams(target.sentences, target.vocabulary_size, longest)[2])
    pairs, chosen = distinct(pair(sources, targets))
    sources, targets = sources[chosen], targets[chosen]
    link_range = target.link_range(source)
    orientations = _orientations(source, target, source_spans, target_spans, pairs, link_range)
    backward, forward = (
        np.append(0, np.cumsum(side.lexical_logprobs(other)))
        for side, other in [(source, target), (target, source)]
    )
    chosen = _best_instances(pairs, chosen, source_spans.sum(backward) + target_spans.sum(forward))
    counts = group_sizes(pairs, len(chosen))
    scores = {
        "source_given_target": _conditional(counts, sources, targets).astype(np.float32),
        "target_given_source": _conditional(counts, targets, sources).astype(np.float32),
        "rare": (1 / counts).astype(np.float32),
    }
    running_sums = {
        "lexical_source_given_target": ("source", backward),
        "lexical_target_given_source": ("target", forward),
        "unlinked_source": ("source", offsets_of(source.link_counts == 0).astype(np.int32)),
        "unlinked_target": ("target", offsets_of(target.link_counts == 0).astype(np.int32)),
    }
    spans = source_spans.take(chosen), target_spans.take(chosen)
    first_links = np.where(target.link_counts, link_range[0], np.int32(-1))
    return PhrasePairs(
        ngrams, sources, *spans, orientations, scores, running_sums, target.sentences.tokens, first_links
    )
