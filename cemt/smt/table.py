"""The phrase table: source phrases in a trie, each with its best translations."""

from dataclasses import dataclass

import numpy as np

from cemt.corpus.vocabulary import Vocabulary
from cemt.files.arrays import Arrays, prefixed, unprefixed
from cemt.ops.hashing import pair
from cemt.ops.ngrams import Ngrams
from cemt.ops.ragged import Ragged, offsets_of, ranges
from cemt.smt.options import Options, Phrases


@dataclass(frozen=True, eq=False, repr=False)
class PhraseTable:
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
        phrases: Phrases,
        merits: np.ndarray,
        most: int,
    ) -> "PhraseTable":
        """Each phrase translates a node. Every node keeps the `most` of greatest merit, if that is finite."""
        order = np.lexsort((-merits, nodes))
        ranked = Ragged(order, offsets_of(np.bincount(nodes, minlength=len(sources.keys))))
        kept = ranked.filter((ranked.positions < most) & np.isfinite(merits[order]))
        return cls(vocabulary, sources, kept.offsets, phrases.take(kept.tokens))

    @classmethod
    def of_words(
        cls, vocabulary: Vocabulary, words: np.ndarray, phrases: Phrases, merits: np.ndarray, most: int
    ) -> "PhraseTable":
        """As `of`, where each phrase translates one word."""
        sources = Ngrams(np.arange(len(vocabulary)), offsets_of([len(vocabulary)]))
        return cls.of(vocabulary, sources, words, phrases, merits, most)

    def options(self, sentences: Ragged) -> Options:
        """The translations of every span of the sentences. A word of id -1 is in none."""
        words, room = sentences.tokens, sentences.room
        starts, nodes, spans = np.arange(len(words)), words, []
        for length in range(1, self.sources.order + 1):
            starts, nodes = starts[nodes >= 0], nodes[nodes >= 0]
            spans.append(np.stack([starts, np.full(len(starts), length), nodes]))
            starts, nodes = starts[room[starts] > length], nodes[room[starts] > length]
            nodes = self.sources.find(pair(nodes + 1, words[starts + length]))
        starts, lengths, nodes = np.concatenate(spans, axis=1)
        sizes = self.offsets[nodes + 1] - self.offsets[nodes]
        phrases = self.phrases.take(ranges(self.offsets[nodes], sizes))
        return Options(np.repeat(starts, sizes), np.repeat(lengths, sizes), phrases)

    def to_arrays(self) -> Arrays:
        own = {"words": self.vocabulary.to_arrow(), "keys": self.sources.keys, "orders": self.sources.orders}
        return prefixed({"source": own | {"offsets": self.offsets}, "target": self.phrases.to_arrays()})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PhraseTable":
        own, phrases = unprefixed(arrays, "source"), Phrases.from_arrays(unprefixed(arrays, "target"))
        return cls(
            Vocabulary.from_arrow(own["words"]), Ngrams(own["keys"], own["orders"]), own["offsets"], phrases
        )
