"""Aligning references with their sources, so that a missing reference word points to a source word."""

from dataclasses import dataclass

import numpy as np

from cemt.corpus import Batch, Vocabulary
from cemt.errors import InputError
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged
from cemt.resources import Dictionary, Resources

# A pair's score is the geometric mean of its two translation probabilities, or at least one of these.
_SAME_SPELLING = 1.0
_BOTH_UNKNOWN = 0.05
_ONE_UNKNOWN = 0.005
_DIAGONAL_PULL = 4.0  # how fast the score falls with the distance between the relative positions
_LEAST_SCORE = 0.002  # of a link
_SECOND_LINK = 0.05  # the least score of a link to a source word that has one already
_PAIRS_AT_ONCE = 2_000_000  # of words, which bounds the memory


@kernel
def _link_greedily(
    reference_words: np.ndarray,
    source_words: np.ndarray,
    source_is_linked: np.ndarray,
    links: np.ndarray,
) -> None:
    """Go through candidate pairs, best first, and link each pair of which neither word has a link yet."""
    for pair in range(len(reference_words)):
        reference_word, source_word = reference_words[pair], source_words[pair]
        if links[reference_word] < 0 and not source_is_linked[source_word]:
            links[reference_word] = source_word
            source_is_linked[source_word] = True


@dataclass(frozen=True, eq=False)
class Aligner:
    """Competitive linking (Melamed, 2000) with two fixed dictionaries.

    A sentence's links depend on that sentence and the dictionaries alone. Words that the dictionaries lack
    are linked by their spelling, or else to what is left over near the diagonal.
    """

    forward: Dictionary  # P(target word | source word)
    backward: Dictionary  # P(source word | target word)

    @classmethod
    def of(cls, resources: Resources) -> "Aligner":
        """Take the dictionaries of a model's resources."""
        if resources.forward is None or resources.backward is None:
            raise InputError(
                "Source words get their labels through a dictionary, and there is none. "
                "Give the source and the references of the training data, or a bitext."
            )
        return cls(resources.forward, resources.backward)

    def link(self, batch: Batch) -> np.ndarray:
        """Return the source position of each word of the batch's references, or -1 where it has none."""
        assert batch.source is not None and batch.references is not None
        assert batch.reference_offsets is not None
        sources = batch.source.take(Ragged.numbering(np.diff(batch.reference_offsets)).rows)
        parts = np.cumsum(batch.references.lengths * sources.lengths) // _PAIRS_AT_ONCE
        groups = np.split(np.arange(len(sources)), np.flatnonzero(np.diff(parts)) + 1)
        return np.concatenate(
            [self._link(batch.vocabulary, batch.references.take(rows), sources.take(rows)) for rows in groups]
        )

    def _link(self, vocabulary: Vocabulary, references: Ragged, sources: Ragged) -> np.ndarray:
        candidates = Ragged.numbering(sources.lengths).take(references.rows)  # for each reference word
        scores = self._scores(vocabulary, references, sources, candidates)
        order = np.flatnonzero(scores >= _LEAST_SCORE)
        order = order[np.argsort(-scores[order], kind="stable")]
        reference_words, source_words = candidates.rows[order], candidates.tokens[order]
        links = np.full(len(references.tokens), -1, np.int32)
        _link_greedily(reference_words, source_words, np.zeros(len(sources.tokens), bool), links)
        # One source word may need several target words, so a word that is left over joins its best.
        left_over = np.flatnonzero((links[reference_words] < 0) & (scores[order] >= _SECOND_LINK))
        words, best = np.unique(reference_words[left_over], return_index=True)
        links[words] = source_words[left_over[best]]
        return np.where(links < 0, -1, links - references.spread(sources.offsets[:-1]))

    def _scores(
        self, vocabulary: Vocabulary, references: Ragged, sources: Ragged, candidates: Ragged
    ) -> np.ndarray:
        """Score each pair of a reference word and a word of its source."""
        target_words, source_words = candidates.spread(references.tokens), sources.tokens[candidates.tokens]
        # Both dictionaries come from one bitext, so one's source ids are the other's target ids.
        target_ids = self.forward.target.lookup(vocabulary)[target_words]
        source_ids = self.forward.source.lookup(vocabulary)[source_words]
        scores = np.sqrt(
            self.forward.table.lookup(target_ids, source_ids)
            * self.backward.table.lookup(source_ids, target_ids)
        )
        least = np.select(
            [
                target_words == source_words,
                (target_ids < 0) & (source_ids < 0),
                (target_ids < 0) | (source_ids < 0),
            ],
            [_SAME_SPELLING, _BOTH_UNKNOWN, _ONE_UNKNOWN],
        )
        distances = candidates.spread(_relative_positions(references))
        distances -= _relative_positions(sources)[candidates.tokens]
        return np.maximum(scores, least) * np.exp(-_DIAGONAL_PULL * np.abs(distances))


def _relative_positions(sentences: Ragged) -> np.ndarray:
    return (sentences.positions + 0.5) / sentences.spread(sentences.lengths)
