"""The NIST score of single sentences (Doddington, 2002), as `mteval-v13a` computes it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemt.corpus import Batch, Text, Vocabulary
from cemt.files import Arrays
from cemt.ops.hashing import pair
from cemt.ops.matching import clipped_matches
from cemt.ops.ngrams import Ngrams, count_ngrams

ORDER = 5
_BETA = np.log(2) / np.log(1.5) ** 2  # Two thirds of the reference's length halves the score.


@dataclass(frozen=True, eq=False)
class NistWeights:
    """The n-gram counts of all references of a data set, which say how informative each n-gram is."""

    vocabulary: Vocabulary
    ngrams: Ngrams
    counts: np.ndarray

    @classmethod
    def count(cls, references: Text) -> "NistWeights":
        ngrams, counts, _ = count_ngrams(references.sentences, len(references.vocabulary), ORDER)
        return cls(references.vocabulary, ngrams, counts)

    @cached_property
    def information(self) -> np.ndarray:
        """log2 of how much rarer each n-gram is than its context."""
        contexts = np.append(self.counts, self.counts[self.ngrams.nodes(1)].sum())[self.ngrams.parents]
        return np.log2(np.maximum(contexts, 1) / np.maximum(self.counts, 1))

    def _weights(self, words: np.ndarray) -> np.ndarray:
        """[words, orders]: the information of each n-gram. Those that run past a sentence mean nothing."""
        nodes = [words]
        for n in range(1, ORDER):
            nodes.append(self.ngrams.find(pair(nodes[-1] + 1, np.roll(words, -n))))
        return self.information[np.stack(nodes, axis=1)]

    def score(self, batch: Batch, mean_length: np.ndarray) -> np.ndarray:
        """Each hypothesis' score, given its references' mean length. They must be among those counted."""
        assert batch.references is not None and batch.reference_offsets is not None
        weights = self._weights(self.vocabulary.lookup(batch.vocabulary)[batch.references.tokens])
        sums = clipped_matches(
            batch.hypotheses, batch.list_offsets, batch.references, batch.reference_offsets, ORDER, weights
        )
        lengths = batch.hypotheses.lengths
        shortfall = np.log(np.maximum(mean_length / np.maximum(lengths, 1), 1))
        return (sums / np.maximum(lengths[:, None] - np.arange(ORDER), 1)).sum(1) * np.exp(
            -_BETA * shortfall**2
        )

    def to_arrays(self) -> Arrays:
        return {
            "words": self.vocabulary.to_arrow(),
            "keys": self.ngrams.keys,
            "orders": self.ngrams.orders,
            "counts": self.counts,
        }
