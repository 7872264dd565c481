"""Tags of source words, 1 for a word that the hypothesis translates."""

import numpy as np

from cemt.corpus import Label
from cemt.errors import InputError
from cemt.labels.comparison import Comparison
from cemt.labels.word import WordMeasure, bag_matches
from cemt.levels import SOURCE_WORD
from cemt.ops import Ragged, align


def source_tags(comparison: Comparison) -> np.ndarray:
    """Return the tags that people gave the source words, or zeros if the batch has none."""
    batch = comparison.batch
    if batch.source_tags is None:
        return np.zeros(len(SOURCE_WORD.rows(batch).tokens), np.int8)
    return batch.source_tags


def source_aligned(comparison: Comparison) -> np.ndarray:
    """Tag a source word as wrong if the hypothesis lacks a reference word that is aligned to it.

    WMT derives its source tags from post-edits in this way. A source word with no aligned word is correct.
    Each hypothesis is compared with the reference at the least edit distance, the first on a tie.
    """
    batch = comparison.batch
    if batch.source is None:
        raise InputError("The measure source_aligned tags the words of the source. Give the source too.")
    source_words = SOURCE_WORD.rows(batch)
    tags = np.ones(len(source_words.tokens), np.int8)
    if batch.references is None:
        return tags
    assert comparison.aligner, "the comparison was made without an aligner"
    nearest = np.argmin([alignment.distance for alignment in comparison.alignments], axis=0)
    chosen = comparison.choices[nearest, batch.lists.tokens]
    references, reference_words = batch.references.take_with_indices(chosen)
    links = comparison.aligner().link(batch)[reference_words]
    lacking = (links >= 0) & ~_in_hypothesis(comparison, references)
    tags[references.spread(source_words.offsets[:-1])[lacking] + links[lacking]] = 0
    return tags


def _in_hypothesis(comparison: Comparison, references: Ragged) -> np.ndarray:
    """Return a mask of the reference words that their hypothesis has, given one reference a hypothesis.

    Words are matched in order first, so that the right occurrence of a repeated word is the missing one.
    The rest are then matched in any order, because a word that has moved was not left out.
    """
    hypotheses, pairs = comparison.batch.hypotheses, comparison.batch.lists.tokens.astype(np.int64)
    matched = align(references, hypotheses, device=comparison.device).matched.tokens > 0
    vocabulary_size = len(comparison.batch.vocabulary)
    used, _ = bag_matches(hypotheses, references.filter(matched), pairs, vocabulary_size)
    matched[~matched], _ = bag_matches(
        references.filter(~matched), hypotheses.filter(used == 0), pairs, vocabulary_size
    )
    return matched


SOURCE_WORD_MEASURES = {
    "source_aligned": WordMeasure(
        source_aligned, "the translation has the reference's words that are aligned to it", aligns=True
    ),
    "source_tags": WordMeasure(source_tags, "it is tagged OK", Label.SOURCE_TAGS),
}
