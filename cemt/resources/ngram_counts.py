"""How often each n-gram occurs in a text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cemt.corpus.text import Text
from cemt.corpus.vocabulary import Vocabulary
from cemt.files.arrays import Arrays
from cemt.ops.hashing import pair
from cemt.ops.ngrams import Ngrams, count_ngrams
from cemt.ops.ragged import Ragged

ORDER = 3


def _quartiles(counts: np.ndarray) -> np.ndarray:
    """Return the counts at which the rarest n-grams add up to 25% and 75% of all occurrences.

    Quartiles of the distinct n-grams would all be 1, as most occur only once.
    """
    mass = np.bincount(counts, counts, minlength=1).cumsum()
    return np.searchsorted(mass, mass[-1] * np.array([0.25, 0.75]))


@dataclass(frozen=True, eq=False, repr=False)
class NgramCounts:
    """The n-grams of a text as a trie, and the count of each."""

    vocabulary: Vocabulary
    ngrams: Ngrams
    counts: np.ndarray  # for each node

    @classmethod
    def fit(cls, text: Text, order: int = ORDER) -> Self:
        """Count the text's n-grams, up to this order."""
        ngrams, counts, _ = count_ngrams(text.sentences, len(text.vocabulary), order)
        return cls(text.vocabulary, ngrams, counts.astype(np.int32))

    @cached_property
    def quartiles(self) -> list[np.ndarray]:
        """The first and third quartile of the counts, for each order."""
        return [_quartiles(self.counts[self.ngrams.nodes(n + 1)]) for n in range(self.ngrams.order)]

    def nodes(self, text: Text) -> list[np.ndarray]:
        """For each order, return the trie node of the n-gram that starts at each token, or -1.

        An n-gram may run past the end of its sentence.
        """
        words = text.vocabulary.cached(self.vocabulary.lookup)[text.sentences.tokens]
        nodes = [words]
        for n in range(1, self.ngrams.order):
            longer = self.ngrams.find(pair(nodes[-1] + 1, np.roll(words, -n)))
            nodes.append(np.where(nodes[-1] < 0, -1, longer))
        return nodes

    def lookup(self, text: Text) -> list[Ragged]:
        """For each order, return the counts of each sentence's n-grams."""
        words, nodes = text.sentences, np.stack(self.nodes(text))
        counts = np.zeros_like(nodes)
        counts[nodes >= 0] = self.counts[nodes[nodes >= 0]]
        return [
            Ragged(order_counts, words.offsets).filter(words.remaining > n)
            for n, order_counts in enumerate(counts)
        ]

    def to_arrays(self) -> Arrays:
        """Return the counts as named arrays, for saving."""
        return {
            "words": self.vocabulary.to_arrow(),
            "keys": self.ngrams.keys,
            "orders": self.ngrams.orders,
            "counts": self.counts,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Rebuild the counts from the result of `to_arrays`."""
        vocabulary = Vocabulary.from_arrow(arrays["words"])
        ngrams = Ngrams(arrays["keys"], arrays["orders"])
        return cls(vocabulary, ngrams, arrays["counts"])
