"""The NIST score of single sentences (Doddington, 2002), as `mteval-v13a` computes it."""

from functools import cached_property

import numpy as np

from cemt.corpus import Batch, Text, Vocabulary
from cemt.ops.hashing import distinct, pair
from cemt.ops.matching import clipped_matches
from cemt.ops.ragged import Ragged
from cemt.resources.ngram_counts import NgramCounts

ORDER = 5
_BETA = np.log(2) / np.log(1.5) ** 2  # Two thirds of the reference's length halves the score.


class NistWeights(NgramCounts):
    """The n-gram counts of all references of a data set, which say how informative each n-gram is."""

    @classmethod
    def count(cls, references: Text) -> "NistWeights":
        """Count the n-grams of a data set's references."""
        return cls.fit(references, ORDER)

    @cached_property
    def words(self) -> int:
        """How many words the references have in all."""
        return int(self.counts[self.ngrams.nodes(1)].sum())

    def _occurrences(self, text: Text) -> np.ndarray:
        """Return the count of each n-gram that starts at a token, as [tokens, orders]."""
        nodes = np.stack(self.nodes(text), axis=1)
        return np.where(nodes >= 0, self.counts.take(nodes, mode="clip") if len(self.counts) else 0, 0)

    def information(self, references: Text, lists: np.ndarray) -> np.ndarray:
        """Return log2 of how much rarer each n-gram is than its context, as [tokens, orders].

        `lists` has each token's N-best list. The references of a list that were not counted are added for
        that list alone. So a sentence has the same score in any file, and a new one is scored as if it had
        been in the data set.
        """
        sentences = references.sentences
        counts, words = self._occurrences(references), np.full(len(lists), self.words)
        unknown = ((counts == 0) & (sentences.remaining[:, None] > np.arange(ORDER))).any(1)
        if (new := np.isin(lists, lists[unknown])).any():
            ids, first = distinct(pair(lists, sentences.tokens))  # Each list gets words of its own.
            apart = Text(Vocabulary(map(str, range(len(first)))), Ragged(ids, sentences.offsets))
            counts = counts + new[:, None] * NistWeights.count(apart)._occurrences(apart)
            words = words + new * np.bincount(lists)[lists]
        contexts = np.column_stack([words, counts[:, :-1]])
        return np.log2(np.maximum(contexts, 1) / np.maximum(counts, 1))

    def score(self, batch: Batch, mean_length: np.ndarray) -> np.ndarray:
        """Return each hypothesis' NIST score, given its references' mean length."""
        assert batch.references is not None and batch.reference_offsets is not None
        lists = Ragged(batch.references.tokens, batch.references.offsets[batch.reference_offsets]).rows
        weights = self.information(Text(batch.vocabulary, batch.references), lists)
        sums = clipped_matches(
            batch.hypotheses, batch.list_offsets, batch.references, batch.reference_offsets, ORDER, weights
        )
        lengths = batch.hypotheses.lengths
        shortfall = np.log(np.maximum(mean_length / np.maximum(lengths, 1), 1))
        return (sums / np.maximum(lengths[:, None] - np.arange(ORDER), 1)).sum(1) * np.exp(
            -_BETA * shortfall**2
        )
