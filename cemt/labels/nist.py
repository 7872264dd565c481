"""The NIST score of single sentences (Doddington, 2002), as `mteval-v13a` computes it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cemt.corpus import Batch, Text
from cemt.ops.matching import clipped_matches
from cemt.resources.ngram_counts import NgramCounts

ORDER = 5
_BETA = np.log(2) / np.log(1.5) ** 2  # Two thirds of the reference's length halves the score.


@dataclass(frozen=True, eq=False, repr=False)
class NistWeights(NgramCounts):
    """The n-gram counts of all references of a data set, which say how informative each n-gram is."""

    other_words: int = 0  # occurrences of counted words that have no node

    @classmethod
    def count(cls, references: Text) -> "NistWeights":
        return cls.fit(references, ORDER)

    @property
    def words(self) -> int:
        return int(self.counts[self.ngrams.nodes(1)].sum()) + self.other_words

    def plus(self, earlier: "NistWeights", references: Text) -> "NistWeights":
        """For the `references` that these count, the weights of both data sets together."""
        own, theirs = (np.concatenate(weights.nodes(references)) for weights in (self, earlier))
        added, shared = np.zeros_like(self.counts), (own >= 0) & (theirs >= 0)
        added[own[shared]] = earlier.counts[theirs[shared]]
        unshared = earlier.words - int(added[self.ngrams.nodes(1)].sum())
        return replace(self, counts=self.counts + added, other_words=unshared)

    @cached_property
    def information(self) -> np.ndarray:
        """log2 of how much rarer each n-gram is than its context."""
        contexts = np.append(self.counts, self.words)[self.ngrams.parents]
        return np.log2(np.maximum(contexts, 1) / np.maximum(self.counts, 1))

    def score(self, batch: Batch, mean_length: np.ndarray) -> np.ndarray:
        """Each hypothesis' score, given its references' mean length. They must be among those counted."""
        assert batch.references is not None and batch.reference_offsets is not None
        weights = self.information[np.stack(self.nodes(Text(batch.vocabulary, batch.references)), axis=1)]
        sums = clipped_matches(
            batch.hypotheses, batch.list_offsets, batch.references, batch.reference_offsets, ORDER, weights
        )
        lengths = batch.hypotheses.lengths
        shortfall = np.log(np.maximum(mean_length / np.maximum(lengths, 1), 1))
        return (sums / np.maximum(lengths[:, None] - np.arange(ORDER), 1)).sum(1) * np.exp(
            -_BETA * shortfall**2
        )
