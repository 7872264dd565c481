"""How often each n-gram stands in a text."""

from dataclasses import dataclass

import numpy as np

from cemt.corpus.text import Text
from cemt.corpus.vocabulary import Vocabulary
from cemt.files import Arrays
from cemt.ops.hashing import pair
from cemt.ops.ngrams import Ngrams, count_ngrams
from cemt.ops.ragged import Ragged

ORDER = 3


def _quartiles(counts: np.ndarray) -> np.ndarray:
    """The counts at which the rarest n-grams reach a quarter and three quarters of all occurrences.

    Quartiles of the distinct n-grams would all be 1, as most stand only once.
    """
    mass = np.bincount(counts, counts, minlength=1).cumsum()
    return np.searchsorted(mass, mass[-1] * np.array([0.25, 0.75]))


@dataclass(frozen=True, eq=False, repr=False)
class NgramCounts:
    vocabulary: Vocabulary
    ngrams: Ngrams
    counts: np.ndarray  # for each node, and a last 0 for what is unseen
    quartiles: np.ndarray  # [order, 2]: the first and the third

    @classmethod
    def fit(cls, text: Text) -> "NgramCounts":
        ngrams, counts, _ = count_ngrams(text.sentences, len(text.vocabulary), ORDER)
        quartiles = np.array([_quartiles(counts[ngrams.nodes(n + 1)]) for n in range(ORDER)])
        return cls(text.vocabulary, ngrams, np.append(counts, 0).astype(np.int32), quartiles)

    def lookup(self, text: Text) -> list[Ragged]:
        """For each order, the counts of each sentence's n-grams."""
        words = text.sentences.renamed(self.vocabulary.lookup(text.vocabulary))
        nodes = [words.tokens]
        for _ in range(1, ORDER):
            parents = words.previous(nodes[-1], -1)
            nodes.append(np.where(parents < 0, -1, self.ngrams.find(pair(parents + 1, words.tokens))))
        return [
            Ragged(self.counts[own], words.offsets).filter(words.positions >= n)
            for n, own in enumerate(nodes)
        ]

    def to_arrays(self) -> Arrays:
        return {
            "words": self.vocabulary.to_arrow(),
            "keys": self.ngrams.keys,
            "orders": self.ngrams.orders,
            "counts": self.counts,
            "quartiles": self.quartiles.ravel(),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "NgramCounts":
        vocabulary, ngrams = Vocabulary.from_arrow(arrays["words"]), Ngrams(arrays["keys"], arrays["orders"])
        return cls(vocabulary, ngrams, arrays["counts"], arrays["quartiles"].reshape(-1, 2))
