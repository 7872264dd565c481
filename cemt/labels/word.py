"""Word tags, 1 for correct. Each measure uses the reference that is nearest under it, the first on a tie."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cemt.corpus import Label
from cemt.labels.comparison import Comparison
from cemt.ops.launch import in_parallel, kernel
from cemt.ops.ragged import Ragged, Rows, row_of

TagsAndDistances = tuple[np.ndarray, np.ndarray]  # a tag for each word, and a distance for each sentence


@kernel
def _match(
    start: int,
    stop: int,
    hypotheses: Rows,
    references: Rows,
    choice: np.ndarray,
    anywhere: bool,
    unused: np.ndarray,
    tags: Rows,
    distances: np.ndarray,
) -> None:
    """Tag the words that the chosen reference has, `anywhere` or at the same position.

    `unused` counts the reference's words that no hypothesis word has claimed yet, and is left as zeros.
    """
    for h in range(start, stop):
        words, reference, correct = row_of(hypotheses, h), row_of(references, choice[h]), row_of(tags, h)
        if anywhere:
            for word in reference:
                unused[np.uint32(word)] += 1
            for i in range(len(words)):
                correct[i] = unused[np.uint32(words[i])] > 0
                unused[np.uint32(words[i])] -= correct[i]
            for word in reference:
                unused[np.uint32(word)] = 0
        else:
            for i in range(min(len(words), len(reference))):
                correct[i] = words[i] == reference[i]
        distance = max(len(words), len(reference))
        for i in range(len(correct)):
            distance -= correct[i]
        distances[h] = distance


def bag_matches(
    sentences: Ragged, others: Ragged, choice: np.ndarray, vocabulary_size: int, anywhere: bool = True
) -> TagsAndDistances:
    """Tag the words of sentence n that `others[choice[n]]` has too, counting occurrences from the left.

    With `anywhere=False` a word must stand at the same position.
    """
    tags, distances = np.zeros(len(sentences.tokens), np.int8), np.empty(len(sentences), np.int64)
    sides, tag_rows = (sentences.arrays, others.arrays), (tags, sentences.offsets)

    def part(start: int, stop: int) -> None:
        unused = np.zeros(vocabulary_size, np.int32)
        _match(start, stop, *sides, choice, anywhere, unused, tag_rows, distances)

    in_parallel(part, 3 * sentences.lengths)
    return tags, distances


def _nearest(comparison: Comparison, candidates: list[TagsAndDistances]) -> np.ndarray:
    """Return each hypothesis' tags against the reference at the least distance."""
    tags, least = candidates[0]
    for other, distances in candidates[1:]:
        tags = np.where(comparison.batch.hypotheses.spread(distances < least), other, tags)
        least = np.minimum(least, distances)
    return tags


def _matched(comparison: Comparison, anywhere: bool) -> np.ndarray:
    batch = comparison.batch
    candidates = [
        bag_matches(batch.hypotheses, comparison.references, choice, len(batch.vocabulary), anywhere)
        for choice in comparison.choices
    ]
    return _nearest(comparison, candidates)


def pos(comparison: Comparison) -> np.ndarray:
    """Tag the words that stand at the same position in the reference."""
    return _matched(comparison, anywhere=False)


def wer(comparison: Comparison) -> np.ndarray:
    """Tag the words that a least-cost alignment with the reference matches."""
    return _nearest(comparison, [(a.matched.tokens, a.distance) for a in comparison.alignments])


def per(comparison: Comparison) -> np.ndarray:
    """Tag the words that are anywhere in the reference, counting occurrences."""
    return _matched(comparison, anywhere=True)


def tags(comparison: Comparison) -> np.ndarray:
    """Return the tags that people gave the words, or zeros if the batch has none."""
    batch = comparison.batch
    return np.zeros(len(batch.hypotheses.tokens), np.int8) if batch.tags is None else batch.tags


@dataclass(frozen=True)
class WordMeasure:
    """A way to tag the words of a hypothesis, or those of its source."""

    tag: Callable[[Comparison], np.ndarray]
    definition: str  # completes "A word is correct if …"
    needs: Label = Label.REFERENCE
    aligns: bool = False  # whether it uses `Comparison.aligner`, whose dictionaries a model must then save

    @property
    def function(self) -> Callable[[Comparison], np.ndarray]:
        """The code that makes its labels."""
        return self.tag


WORD_MEASURES = {
    "pos": WordMeasure(pos, "it stands at the same position in the reference (Pos)"),
    "wer": WordMeasure(wer, "it is aligned to itself in the reference (WER)"),
    "per": WordMeasure(per, "it is in the reference, counting occurrences (PER)"),
    "tags": WordMeasure(tags, "it is tagged OK", Label.TAGS),
}
DEFAULT_WORD_MEASURES = "pos", "wer", "per"  # those that a reference gives
