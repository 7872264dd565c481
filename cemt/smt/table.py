"""The phrase table: source phrases in a trie, each with its best translations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cemt.corpus.vocabulary import Vocabulary
from cemt.files.arrays import Arrays, prefixed, unprefixed
from cemt.ops.caching import cached_attribute
from cemt.ops.hashing import pair
from cemt.ops.ngrams import Ngrams
from cemt.ops.ragged import Ragged, offsets_of, ranges
from cemt.smt.options import Options, Phrases
from cemt.smt.scores import PHRASE_SCORES

_OFTEN_UNLINKED = 0.075  # of a word's occurrences; chosen on validation sentences
_UNSEEN_OCCURRENCES = 200  # that are added as linked ones, so that a rare word never counts as often unlinked


@dataclass(frozen=True, eq=False, repr=False)
class PhraseTable:
    """The target phrases that may translate each source phrase."""

    vocabulary: Vocabulary  # of the source
    sources: Ngrams
    offsets: np.ndarray  # into the phrases, for each node of the trie
    phrases: Phrases

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        sources: Ngrams,
        nodes: np.ndarray,
        phrases: Callable[[np.ndarray], Phrases],
        estimated_scores: np.ndarray,
        top: int,
    ) -> "PhraseTable":
        """Make a table in which phrase i translates the source phrase `nodes[i]` of the trie.

        A source phrase keeps its `top` translations by `estimated_scores`, but none whose score is -inf.
        `phrases` gives the phrases at some indices.
        """
        best = _best_of_each(nodes, len(sources.keys), estimated_scores, top)
        return cls(vocabulary, sources, best.offsets, phrases(best.tokens))

    @classmethod
    def of_words(
        cls,
        vocabulary: Vocabulary,
        words: np.ndarray,
        phrases: Phrases,
        estimated_scores: np.ndarray,
        top: int,
    ) -> "PhraseTable":
        """Make a table as `of` does, in which `phrases[i]` translates the single word `words[i]`."""
        sources = Ngrams(np.arange(len(vocabulary)), offsets_of([len(vocabulary)]))
        return cls.of(vocabulary, sources, words, phrases.take, estimated_scores, top)

    def options(self, sentences: Ragged) -> Options:
        """Return the translations of every span of the sentences. A word of id -1 is in no span."""
        words, words_left = sentences.tokens, sentences.remaining
        starts, nodes = np.arange(len(words)), words
        spans = []
        for length in range(1, self.sources.order + 1):
            starts, nodes = starts[nodes >= 0], nodes[nodes >= 0]
            spans.append(np.stack([starts, np.full(len(starts), length), nodes]))
            starts, nodes = starts[words_left[starts] > length], nodes[words_left[starts] > length]
            nodes = self.sources.find(pair(nodes + 1, words[starts + length]))
        starts, lengths, nodes = np.concatenate(spans, axis=1)
        sizes = self.offsets[nodes + 1] - self.offsets[nodes]
        phrases = self.phrases.take(ranges(self.offsets[nodes], sizes))
        return Options(np.repeat(starts, sizes), np.repeat(lengths, sizes), phrases)

    @cached_attribute
    def function_words(self) -> np.ndarray:
        """The ids of the source words that the training text often leaves untranslated, such as French `de`.

        That is estimated from the links of the two-word phrases.
        """
        if self.sources.order < 2:
            return np.empty(0, np.int64)
        nodes = self.sources.nodes(2)
        offsets = self.offsets[nodes.start : nodes.stop + 1]
        phrases = self.phrases.take(np.arange(offsets[0], offsets[-1]))
        score = dict(zip(PHRASE_SCORES, phrases.scores.T, strict=True))
        unlinked, seen = np.zeros((2, len(self.vocabulary)))
        for position, words in enumerate([self.sources.parents, self.sources.last_words]):
            words = words[nodes].repeat(np.diff(offsets))
            is_unlinked = (phrases.words.sum(phrases.links == position) == 0) & (score["unlinked_source"] > 0)
            unlinked += np.bincount(words, is_unlinked / score["rare"], len(seen))
            seen += np.bincount(words, 1 / score["rare"], len(seen))
        return np.flatnonzero(unlinked > _OFTEN_UNLINKED * (seen + _UNSEEN_OCCURRENCES))

    def to_arrays(self) -> Arrays:
        """Return the table as named arrays, for saving."""
        source = {
            "words": self.vocabulary.to_arrow(),
            "keys": self.sources.keys,
            "orders": self.sources.orders,
        }
        return prefixed({"source": source | {"offsets": self.offsets}, "target": self.phrases.to_arrays()})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PhraseTable":
        """Rebuild a table from the result of `to_arrays`."""
        source = unprefixed(arrays, "source")
        phrases = Phrases.from_arrays(unprefixed(arrays, "target"))
        return cls(
            Vocabulary.from_arrow(source["words"]),
            Ngrams(source["keys"], source["orders"]),
            source["offsets"],
            phrases,
        )


def _best_of_each(groups: np.ndarray, count: int, scores: np.ndarray, top: int) -> Ragged:
    """Return for each of `count` groups the indices of its `top` finite scores, best first."""
    order = np.lexsort((-scores, groups)).astype(np.int32)
    ranked = Ragged(order, offsets_of(np.bincount(groups, minlength=count)))
    return ranked.filter((ranked.positions < top) & np.isfinite(scores[order]))
