"""Phrase pairs from word alignments, with their scores (Koehn, Och and Marcu, 2003)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from cemt.ops.hashing import distinct, pair
from cemt.ops.ngrams import Ngrams, count_ngrams
from cemt.ops.ragged import Ragged, offsets_of, ranges
from cemt.smt.options import Phrases
from cemt.smt.scores import JUMP, MONOTONE, OF_PHRASES, SWAP

_DISCOUNT = 0.75  # of each pair's count
_ORIENTATION_PRIOR = 1.5  # pairs' worth of the corpus' own shares
_BLOCK = 1 << 16  # pairs that are written out at once


@dataclass(frozen=True, eq=False)
class Side:
    """One language of an aligned bitext. Words are counted through all the sentences."""

    sentences: Ragged
    words: int  # in its vocabulary
    linked: np.ndarray  # each link's word on this side

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.linked, minlength=len(self.sentences.tokens))

    def reach(self, other: "Side") -> tuple[np.ndarray, np.ndarray]:
        """The first and last word that each is linked to. For an unlinked one, the first is the greater."""
        first, last = np.full(len(self.degrees), len(other.degrees)), np.full(len(self.degrees), -2)
        np.minimum.at(first, self.linked, other.linked)
        np.maximum.at(last, self.linked, other.linked)
        return first, last

    def lexical(self, other: "Side") -> np.ndarray:
        """The log of each word's mean probability given those it is linked to, or given no word."""
        own, given = self.sentences.tokens[self.linked], other.sentences.tokens[other.linked]
        pairs, _ = distinct(pair(own, given))
        totals = np.bincount(other.sentences.tokens, np.maximum(other.degrees, 1))
        sums = np.bincount(self.linked, np.bincount(pairs)[pairs] / totals[given], len(self.degrees))
        free = self.sentences.tokens[self.degrees == 0]
        sums = sums.astype(float) / np.maximum(self.degrees, 1)
        sums[self.degrees == 0] = np.bincount(free)[free] / max(len(free), 1)
        return np.log(sums)


@dataclass(frozen=True, eq=False)
class _Spans:
    starts: np.ndarray
    lengths: np.ndarray

    def take(self, rows: np.ndarray) -> "_Spans":
        return _Spans(self.starts[rows], self.lengths[rows])

    def sum(self, values: np.ndarray) -> np.ndarray:
        sums = np.append(0, np.cumsum(values))
        return sums[self.starts + self.lengths] - sums[self.starts]

    def nodes(self, side: Side, longest: int) -> tuple[Ngrams, np.ndarray]:
        """A trie of the side's phrases, and the node of each span."""
        ngrams, _, nodes = count_ngrams(side.sentences, side.words, longest)
        return ngrams, np.stack(nodes)[self.lengths - 1, self.starts]


def consistent_pairs(source: Side, target: Side, longest: int) -> Iterator[np.ndarray]:
    """Rows of source start and length, target start and length, for spans that no link leaves.

    The least target span holds all links of the source span, so it has no others if both have as many.
    It may then grow over unlinked words.
    """
    (first, last), before = source.reach(target), offsets_of(target.degrees)
    starts, low, high, links = np.arange(len(first)), first, last, np.zeros(len(first), np.int64)
    for length in range(1, longest + 1):
        fits = source.sentences.room[starts] >= length
        starts, word = starts[fits], starts[fits] + length - 1
        low, high = np.minimum(low[fits], first[word]), np.maximum(high[fits], last[word])
        links = links[fits] + source.degrees[word]
        rows = np.flatnonzero((links > 0) & (high - low < longest))
        for left, right in product(range(longest), repeat=2):
            own = rows[high[rows] - low[rows] + left + right < longest]
            own = own[
                (target.sentences.positions[low[own]] >= left) & (target.sentences.room[high[own]] > right)
            ]
            own = own[before[high[own] + right + 1] - before[low[own] - left] == links[own]]
            width = high[own] - low[own] + left + right + 1
            yield np.stack([starts[own], np.full(len(own), length), low[own] - left, width], dtype=np.int32)


def _instances(source: Side, target: Side, longest: int) -> tuple[_Spans, _Spans]:
    """A word that is never a phrase by itself gets those that it is linked to, so that it is not copied."""
    found = np.concatenate(list(consistent_pairs(source, target, longest)), axis=1)
    alone = np.zeros(source.words, bool)
    alone[source.sentences.tokens[found[0, found[1] == 1]]] = True
    lone = np.flatnonzero(~alone[source.sentences.tokens[source.linked]])
    ones = np.ones_like(lone)
    found = np.concatenate([found, [source.linked[lone], ones, target.linked[lone], ones]], 1, dtype=np.int32)
    return _Spans(*found[:2]), _Spans(*found[2:])


def _orientations(
    source: Side,
    target: Side,
    own: _Spans,
    theirs: _Spans,
    pairs: np.ndarray,
    reach: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """[pairs, 6]: from the links of the target words just before and after each instance."""
    first, last = (np.append(ends, -2).astype(np.int32) for ends in reach)
    before, after, stop = theirs.starts - 1, theirs.starts + theirs.lengths, own.starts + own.lengths
    opens, closes = target.sentences.positions[theirs.starts] == 0, target.sentences.room[after - 1] == 1
    tests = (
        (
            opens,
            source.sentences.positions[own.starts] == 0,
            last[before] == own.starts - 1,
            first[before] == stop,
        ),
        (closes, source.sentences.room[stop - 1] == 1, first[after] == stop, last[after] == own.starts - 1),
    )
    counts = np.bincount(pairs)
    shares = np.empty((len(counts), 2, 3), np.float32)
    for side, (edge, source_edge, follows, precedes) in enumerate(tests):
        cases = [edge & source_edge, edge, follows, precedes]
        ways = np.select(cases, np.array([MONOTONE, JUMP, MONOTONE, SWAP], np.int8), JUMP)
        for way in MONOTONE, SWAP, JUMP:
            seen = np.bincount(pairs[ways == way], minlength=len(counts))
            prior = _ORIENTATION_PRIOR * (seen.sum() + 1) / (len(pairs) + 3)
            shares[:, side, way] = np.log((seen + prior) / (counts + _ORIENTATION_PRIOR))
    return shares.reshape(-1, 6)


def _conditional(counts: np.ndarray, own: np.ndarray, given: np.ndarray) -> np.ndarray:
    """log P(own | given), with Kneser-Ney smoothing (Foster, Kuhn and Johnson, 2006)."""
    spare = _DISCOUNT * np.bincount(given)[given] * np.bincount(own)[own] / max(len(own), 1)
    return np.log((counts - _DISCOUNT + spare) / np.bincount(given, counts)[given])


def _best_instances(pairs: np.ndarray, first: np.ndarray, scores: np.ndarray) -> np.ndarray:
    best = np.full(len(first), -np.inf)
    np.maximum.at(best, pairs, scores)
    winners, chosen = np.flatnonzero(scores == best[pairs]), first.astype(np.int32)
    chosen[pairs[winners]] = winners
    return chosen


def _words(target: Side, own: _Spans, theirs: _Spans, first: np.ndarray) -> tuple[Ragged, np.ndarray]:
    """The target phrases, and the place of each word's first link in its source phrase, or -1."""
    offsets = offsets_of(theirs.lengths)
    tokens, links = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.int16)
    for start in range(0, len(own.starts), _BLOCK):
        rows = slice(start, start + _BLOCK)
        lengths, out = theirs.lengths[rows], slice(offsets[start], offsets[start : start + _BLOCK + 1][-1])
        places = ranges(theirs.starts[rows], lengths)
        within = (first[places] - own.starts[rows].repeat(lengths)).clip(
            0, own.lengths[rows].repeat(lengths) - 1
        )
        tokens[out], links[out] = (
            target.sentences.tokens[places],
            np.where(target.degrees[places], within, -1),
        )
    return Ragged(tokens, offsets), links


def extract(source: Side, target: Side, longest: int) -> tuple[Ngrams, np.ndarray, Phrases]:
    """A trie of source phrases, and the distinct pairs: each one's source node and its target phrase.

    A pair has the links of the instance with the best lexical scores. Arrays of all pairs are most of
    the memory of training, so they are narrow, and each score is written as soon as it is known.
    """
    own, theirs = _instances(source, target, longest)
    (ngrams, sources), (_, targets) = own.nodes(source, longest), theirs.nodes(target, longest)
    pairs, chosen = distinct(pair(sources, targets))
    backward, forward, reach = source.lexical(target), target.lexical(source), target.reach(source)
    chosen = _best_instances(pairs, chosen, own.sum(backward) + theirs.sum(forward))
    orientations, counts = _orientations(source, target, own, theirs, pairs, reach), np.bincount(pairs)
    own, theirs, sources, targets = own.take(chosen), theirs.take(chosen), sources[chosen], targets[chosen]
    phrases = Phrases.of(*_words(target, own, theirs, reach[0]), orientations)
    score = dict(zip(OF_PHRASES, phrases.scores.T, strict=True))
    score["source_given_target"][:] = _conditional(counts, sources, targets)
    score["target_given_source"][:] = _conditional(counts, targets, sources)
    score["lexical_source_given_target"][:] = own.sum(backward)
    score["lexical_target_given_source"][:] = theirs.sum(forward)
    score["rare"][:] = 1 / counts
    score["unlinked_source"][:] = own.sum(source.degrees == 0)
    score["unlinked_target"][:] = theirs.sum(target.degrees == 0)
    return ngrams, sources, phrases
