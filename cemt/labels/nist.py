"""The NIST score of single sentences (Doddington, 2002), as `mteval-v13a` computes it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemt.corpus import Batch, Text, Vocabulary
from cemt.files import Arrays
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ngrams import Ngrams, Trie, child, count_ngrams
from cemt.ops.ragged import Rows, reduce_rows, row_of

ORDER = 5
_BETA = np.log(2) / np.log(1.5) ** 2  # Two thirds of the reference's length halves the score.
_LIST, _ALLOWED, _SENTENCE, _USED = range(4)


@inline
def _use(marks: np.ndarray, node: int, sentence: int) -> int:
    """Count one more occurrence of an n-gram in this sentence."""
    marks[node, _USED] = marks[node, _USED] + 1 if marks[node, _SENTENCE] == sentence else 1
    marks[node, _SENTENCE] = sentence
    return marks[node, _USED]


@kernel
def _information(
    start: int,
    stop: int,
    hypotheses: Rows,
    references: Rows,
    lists: Rows,
    trie: Trie,
    weights: np.ndarray,
    marks: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add up each hypothesis' information by order, clipping counts by the highest in any reference.

    `marks[node]` says which list and sentence its counts belong to, so it never needs clearing.
    """
    for n in range(start, stop):
        for r in range(lists[1][n], lists[1][n + 1]):
            words = row_of(references, r)
            for i in range(len(words)):
                node = words[i]
                for order in range(min(ORDER, len(words) - i)):
                    node = child(trie, node, words[i + order]) if order else node
                    if node < 0:
                        break
                    allowed = marks[node, _ALLOWED] if marks[node, _LIST] == n + 1 else 0
                    marks[node, _LIST], marks[node, _ALLOWED] = n + 1, max(allowed, _use(marks, node, -r - 1))
        for h in range(lists[0][n], lists[0][n + 1]):
            words = row_of(hypotheses, h)
            for i in range(len(words)):
                node = words[i]
                for order in range(min(ORDER, len(words) - i)):
                    node = child(trie, node, words[i + order]) if order else node
                    if node < 0 or marks[node, _LIST] != n + 1:
                        break
                    if _use(marks, node, h + 1) <= marks[node, _ALLOWED]:
                        out[h, order] += weights[node]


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

    def score(self, batch: Batch) -> np.ndarray:
        """Each hypothesis' NIST score. The batch's references must be among those counted."""
        assert batch.references is not None and batch.reference_offsets is not None
        ids = self.vocabulary.lookup(batch.vocabulary)
        sentences = batch.hypotheses.renamed(ids).arrays, batch.references.renamed(ids).arrays
        lists, trie, weights = (
            (batch.list_offsets, batch.reference_offsets),
            self.ngrams.trie,
            self.information,
        )
        sums = np.zeros((len(batch.hypotheses), ORDER))

        def part(start: int, stop: int) -> None:
            _information(
                start, stop, *sentences, lists, trie, weights, np.zeros((len(weights), 4), np.int32), sums
            )

        in_parallel(part, 20 * batch.list_words.lengths)
        lengths = batch.hypotheses.lengths
        mean = reduce_rows(np.add, batch.references.lengths, batch.reference_offsets) / np.diff(
            batch.reference_offsets
        )
        shortfall = np.log(np.maximum(batch.lists.spread(mean) / np.maximum(lengths, 1), 1))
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
